"""A plan's text, read far enough for the shapes to find their tasks in it."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

from msgspec import Struct

from plansync.core.errors import InvalidInput
from plansync.core.settings import Words
from plansync.core.text import pattern, readable
from plansync.plans import markdown
from plansync.plans.markdown import Heading, ListItem
from plansync.plans.marks import list_spans
from plansync.plans.tables import Table, tables_in

# The few facts that plansync takes from a plan's front matter.

_OPENS_WITH_A_KEY = re.compile(
    r"""
    (?: [ \t]*+ (?: \# .*+ )? \n )*+  # Blank lines and comments.
    ["']? [\w.$-]++ ["']? :
    (?: \s | $ )
    """,
    re.VERBOSE,
)
_BOX_OUTSIDE_A_KEY = re.compile(
    r"""
    ^ (?: \# .*+ | [A-Z] .*+ | [ \t]*+ ) \n  # A heading, a sentence or a blank line,
    [-*+] [ ] \[ .? \] [ ]                   # and then a box.
    """,
    re.VERBOSE | re.MULTILINE,
)
_VALUE = r"""
    (?P<first_line> .*+ ) \n
    (?: [ \t\-\]] .*+ \n )*+  # Indented lines, list items and a closing bracket go on with it.
"""
_WAVE = re.compile(r"[0-9]{1,9}")

_MAX_FIELD_SIZE = 100_000


class FrontMatter(Struct, frozen=True):
    length: int  # In lines, with both of its `---`.
    phase: str | None
    wave: int | None
    depends_on: list[str]
    status: str = ""  # In lower case.
    requirements: Sequence[str] = ()


def read_front_matter(lines: list[str]) -> FrontMatter:
    closing_line = _closing_line(lines)
    if closing_line is None:
        return _no_front_matter()
    body = lines[1:closing_line]
    text = "".join(line.rstrip("\r\n") + "\n" for line in body)
    if not _is_front_matter(text):
        return _no_front_matter()
    return FrontMatter(
        length=closing_line + 1,
        phase=_phase(text),
        wave=_wave(text),
        depends_on=_names(text, "depends[_-]on"),
        status=_status(text),
        requirements=_names(text, "requirements"),
    )


def _no_front_matter() -> FrontMatter:
    return FrontMatter(length=0, phase=None, wave=None, depends_on=[])


def _closing_line(lines: list[str]) -> int | None:
    if not lines or lines[0].rstrip() != "---":
        return None
    for number in range(1, len(lines)):
        if lines[number].rstrip() in ("---", "..."):
            return number
    return None


def _is_front_matter(text: str) -> bool:
    """A plan may also open with a `---` rule, and have another one further down."""
    if not _OPENS_WITH_A_KEY.match(text):
        return False
    return not _BOX_OUTSIDE_A_KEY.search(text)


def _phase(text: str) -> str | None:
    phase = _field(text, "phase")
    if isinstance(phase, str):
        return readable(str(phase))
    return None


def _wave(text: str) -> int | None:
    wave = _field(text, "wave")
    if isinstance(wave, str) and _WAVE.fullmatch(wave):
        return int(wave)
    return None


def _status(text: str) -> str:
    status = _field(text, "status")
    return status.strip().lower() if isinstance(status, str) else ""


def _names(text: str, key_pattern: str) -> list[str]:
    value = _field(text, key_pattern)
    if isinstance(value, str):
        if value.lower() == "none":
            return []
        value = value.split(",")
    if not isinstance(value, list | dict):
        return []
    names = [name.strip() for name in value if isinstance(name, str)]
    return [name for name in names if name]


def _field(text: str, key_pattern: str) -> object:
    """One field's value, parsed alone, since the front matter as a whole is often invalid YAML."""
    field_pattern = f"^ {key_pattern} : {_VALUE}"
    field = re.search(field_pattern, text, re.VERBOSE | re.MULTILINE)
    if field is None:
        return None
    from plansync.core.yaml import is_null, read_yaml

    try:
        mapping = read_yaml(readable(field.group()), max_size=_MAX_FIELD_SIZE).value
    except InvalidInput:
        return field["first_line"].strip(" []")
    if not isinstance(mapping, dict):
        return None
    value = next(iter(mapping.values()))
    if is_null(value):
        return None
    return value


# A plan's text, read far enough for the shapes to find their tasks in it.

_LOOKS_LIKE_A_TASK = pattern(
    r"""
    [\s>]*+
    (?: (?: [-*+] | \d{1,9} [.)] ) \s++ \[ .? \] \s | \#{1,6} \s++ task \s | <task [\s>] )
    """,
    re.VERBOSE | re.IGNORECASE,
)


class PlanText:
    """`headings`, `items` and `visible_lines` hold only what may be a task.

    They leave out front matter, code fences, comments and the list that plansync appends.
    """

    def __init__(self, path: str, lines: list[str], words: Words) -> None:
        self.path = path
        self.words = words
        self.lines = lines  # With their endings.
        self.front_matter = read_front_matter(lines)

        structure = markdown.scan(path, lines, body_start=self.front_matter.length)
        self.unclosed = structure.unclosed
        self.plain_items = structure.plain_items
        self.task_lists = list_spans(lines, structure.comment_lines)
        self._hidden = [range(self.front_matter.length), *structure.hidden, *self.task_lists]

        listed = _lines_in(self.task_lists)
        self.list_entries: list[ListItem] = []
        self.items: list[ListItem] = []
        for item in structure.items:
            if item.box.line in listed:
                self.list_entries.append(item)
            else:
                self.items.append(item)

        self.headings: list[Heading] = []
        for heading in structure.headings:
            if heading.line not in listed:
                self.headings.append(heading)
        top_headings = [heading.text for heading in self.headings if heading.level == 1]
        self.top_heading = top_headings[0] if top_headings else ""

    @cached_property
    def tables(self) -> list[Table]:
        return list(tables_in(self.visible_lines))

    def section_of(self, heading: Heading) -> range:
        return range(heading.line, self._outline[0][heading.line])

    def has_any_in_section(self, heading: Heading, lines: list[int]) -> bool:
        """`lines` are sorted. The heading's own does not count."""
        return markdown.has_any_in(self.section_of(heading)[1:], lines)

    def headings_around(self, line: int) -> list[Heading]:
        """Outermost first. A heading is within its own section."""
        index = bisect_right(self.headings, line, key=attrgetter("line"))
        return self._outline[1][index - 1] if index else []

    @cached_property
    def _outline(self) -> tuple[dict[int, int], list[list[Heading]]]:
        """Where each heading's section ends, and the headings around each."""
        ends = {heading.line: len(self.lines) for heading in self.headings}
        arounds: list[list[Heading]] = []
        around: list[Heading] = []
        for heading in self.headings:
            ends |= {outer.line: heading.line for outer in around if outer.level >= heading.level}
            around = [*(outer for outer in around if outer.level < heading.level), heading]
            arounds.append(around)
        return ends, arounds

    @property
    def unclosed_hides_tasks(self) -> bool:
        if self.unclosed is None:
            return False
        return any(_LOOKS_LIKE_A_TASK().match(line) for line in self.lines[self.unclosed :])

    @cached_property
    def visible_lines(self) -> list[str]:
        """`lines` without their endings. Hidden ones are empty, so the others keep their number."""
        visible = [line.rstrip("\r\n") for line in self.lines]
        for number in _lines_in(self._hidden):
            visible[number] = ""
        return visible


def _lines_in(spans: list[range]) -> set[int]:
    lines: set[int] = set()
    for span in spans:
        lines.update(span)
    return lines
