"""The two things that a success writes on a line: the mark in its box, and the date."""

import re

from plansync.text import pattern

BOX = pattern(
    r"""
    \[
    (?P<mark>
        [^\S\r\n]{0,3}  # Open.
      | [-~/!]          # Open, with a meaning that other tools give it.
      | [ ]? [xX] [ ]?  # Ticked.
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
_DATE_WITH_WORDS_AFTER = pattern(r"(?<=\S) \(completed \d{4}-\d\d-\d\d\)(?=\s*+\S)")


def without_date(text: str) -> str:
    """`text` without any `(completed …)`."""
    if "ompleted" not in text:  # Most text has none, and so needs no pattern compiled.
        return text
    return COMPLETED().sub("", text)


def final_date(text: str) -> re.Match[str] | None:
    """The `(completed …)` that `text` ends in, which is where plansync puts its own."""
    if "ompleted" not in text:
        return None
    for match in COMPLETED().finditer(text):
        if match.end() == len(text):
            return match
    return None


def text_before_date(text: str) -> str | None:
    """What stands before a date of plansync's, if more words follow that date."""
    if " (completed " not in text:
        return None
    match = _DATE_WITH_WORDS_AFTER().search(text)
    if not match:
        return None
    return text[: match.start()]
