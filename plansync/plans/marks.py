"""What plansync writes on a task's line: the mark in its box, the date, and a skip."""

import re

from msgspec import Struct

from plansync.core.blocks import Markers
from plansync.core.text import pattern

OPEN_MARK = " "
DONE_MARK = "x"
_DONE_MARKS = frozenset("xX✓✔✅☑☒")
# Around the list of boxes that plansync appends.
MARKERS = Markers("<!-- plansync:tasks -->", "<!-- /plansync:tasks -->")

BOX = pattern(
    r"""
    \[
    (?P<mark>
        [^\S\r\n]{0,3}
      | [ ]? [xX] [ ]?
      | [o_]
      | [^\w\s\[\]\udc80-\udcff]  # One symbol, and whatever joins it to make one emoji.
        (?: [\ufe0e\ufe0f\U0001f3fb-\U0001f3ff] | \u200d \S ){0,4}
    )
    \]
    (?P<optional> \\? \* (?! \S ) )?  # "[ ]* Add tests". A formatter may escape the star.
    (?:
        (?! \S )
        # Text may touch a usual box, unless that makes it a link: "[x](url)", "[x]: url".
      | (?<= [ xX] \] ) (?= [^(\[:] )
    )
    """,
    re.VERBOSE,
)

_ENDS_THE_LINE = r"(?= \) [ \t]*+ (?: <!-- | [\r\n] | $ ) )"

# Matches " (completed 2026-03-04)", but not "(completed orders only)", which is part of a title.
COMPLETED = pattern(
    rf"""
    (?: (?<! [ \t] ) [ \t]++ | (?<! [ \t`] ) )  # All the space before it, if there is any.
    \(
    (?:
        [Cc]ompleted :? [ ] (?: on [ ] )?
        (?P<date>
            \d [\d\-/.:+TZ ]{{3,32}}+                                       # 2026-03-04
          | (?: \d{{1,2}} [ ] )? [A-Z][a-z]{{2,8}} \.? [ ] [\d, ]{{1,10}}+  # 4 March 2026
          | (?: today | yesterday | YYYY-MM-DD ) {_ENDS_THE_LINE}
        )
      | completed {_ENDS_THE_LINE}
    )
    \)
    (?! ` )  # In backticks it is an example.
    """,
    re.VERBOSE,
)
# A skip as plansync writes it. Its note has no tilde, unless an escaped one.
SKIP = pattern(
    r"""
    ~~ (?P<name> .+ ) ~~
    [ ] \( skipped [ ] \d{4}-\d\d-\d\d (?: : [ ] .* )? \)
    """,
    re.VERBOSE | re.DOTALL,
)

# Obsidian and its Tasks plugin read these only at the very end of a line.
_OBSIDIAN_FIELD = r"""
    [📅📆🗓⏳⌛🛫➕] \ufe0f? [ ]? \d{4}-\d\d-\d\d
  | [🔺⏫🔼🔽⏬] \ufe0f?
  | 🔁 \ufe0f? [ ]? every (?: [ ] [\w,]+ ){1,8}
"""
_OBSIDIAN_ENDING = pattern(
    rf"""
    (?<= \S )
    (?: [ ]++ (?: {_OBSIDIAN_FIELD} ) (?: [ ] \# [\w/-]+ )* )*
    (?: [ ]++ \^ [A-Za-z0-9-]+ )?  # A block id.
    $
    """,
    re.VERBOSE,
)
_LONGEST_OBSIDIAN_ENDING = 300

_OWN_DATE = pattern(r"(?:(?<![ \t])[ \t]++|^)\(completed \d{4}-\d\d-\d\d\)$")
_DATE_WITH_WORDS_AFTER = pattern(r"(?<=\S) \(completed \d{4}-\d\d-\d\d\)(?=\s*+\S)")


def without_date(text: str) -> str:
    """`text` without any `(completed …)`."""
    if "ompleted" not in text:  # Most text has none, and so needs no pattern compiled.
        return text
    return COMPLETED().sub("", text)


def final_date(text: str) -> re.Match[str] | None:
    """The date that `text` ends in, if it is just as plansync writes it."""
    return _OWN_DATE().search(text) if "(completed " in text else None


def text_before_date(text: str) -> str | None:
    """What stands before a date of plansync's, if more words follow that date."""
    if " (completed " not in text:
        return None
    match = _DATE_WITH_WORDS_AFTER().search(text)
    if not match:
        return None
    return text[: match.start()]


def without_skip(text: str) -> str:
    """`text` as it was before plansync struck it out."""
    if "~~ (skipped " not in text:
        return text
    skip = SKIP().match(text, text.index("~~"))
    if skip is None:
        return text
    return text[: skip.start()] + skip["name"] + text[skip.end() :]


def without_obsidian_ending(text: str) -> str:
    """`text` without a final `^block-id`, `📅 2026-03-04` or the like."""
    if text.isascii() and " ^" not in text:
        return text
    ending = _OBSIDIAN_ENDING().search(text, max(0, len(text) - _LONGEST_OBSIDIAN_ENDING))
    if ending is None:
        return text
    return text[: ending.start()]


class Box(Struct, frozen=True):
    """The place in a plan that says whether a task is done."""

    line: int
    column: int  # Where the mark starts: the opening bracket of `[ ]`.
    last: int  # The line that takes the date. It is a later one if the task's text wraps.
    ticked: bool
    kind: str = "box"  # Of the shape that reads and writes it.

    @property
    def line_numbers(self) -> range:
        return range(self.line, self.last + 1)

    @property
    def wraps(self) -> bool:
        return self.last > self.line


def is_done_mark(mark: str) -> bool:
    return not _DONE_MARKS.isdisjoint(mark)


def list_spans(lines: list[str], comment_lines: list[int]) -> list[range]:
    """The lines of each list, from its opening marker up to its closing one."""
    lists = []
    start = None
    for number in comment_lines:
        comment = lines[number].strip()
        if comment == MARKERS.begin:
            start = number
        elif comment == MARKERS.end and start is not None:
            lists.append(range(start, number))
            start = None
    return lists
