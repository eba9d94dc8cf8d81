"""Finding values in the frameworks' markdown, with their places in the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from plansync.fences import fenced_lines
from plansync.frameworks.framework import Field
from plansync.text import pattern, split_lines

BOX_LADDER = (" ", "x")
_BOX_RANKS = {" ": 0, "x": 1, "X": 1}

_FRONT_MATTER = pattern(r"---[ \t]*\r?\n.*?^---", re.DOTALL | re.MULTILINE)
_CELL = pattern(r"\|[ \t]*(?P<text>(?:[^|\\\r\n]|\\.)*?)[ \t]*(?=\|)")


class Line(NamedTuple):
    start: int
    text: str  # Without its ending.

    def field(self, name: str, match: re.Match[str], rank: int | None) -> Field:
        """From a match on this line that has a group called `value`."""
        return Field(name, self.start + match.start("value"), match["value"], rank)

    def box(self, name: str, match: re.Match[str]) -> Field:
        return self.field(name, match, _BOX_RANKS.get(match["value"]))


def lines_of(text: str) -> Iterator[Line]:
    """Those outside code fences."""
    lines = split_lines(text)
    fenced = fenced_lines(lines) if "```" in text else set()
    start = 0
    for number, line in enumerate(lines):
        if number not in fenced:
            yield Line(start, line.rstrip("\r\n"))
        start += len(line)


def end_of_front_matter(text: str) -> int:
    """0 for a text that has none."""
    if not text.startswith("---"):
        return 0
    match = _FRONT_MATTER().match(text)
    return match.end() if match else 0


def front_matter_value(text: str, key: str, *, indented: bool = False) -> Field | None:
    """A value on one line, without its quotes and comment. Its rank is left to the caller."""
    end = end_of_front_matter(text)
    if key not in text[:end]:
        return None
    indent = r"[ \t]+" if indented else ""
    line = rf"""^{indent}{key}:[ \t]*["']?(?P<value>[^"'#\r\n]*?)["']?[ \t]*(?:#.*)?\r?$"""
    match = re.compile(line, re.MULTILINE).search(text, 0, end)
    if match is None:
        return None
    return Field(key, match.start("value"), match["value"], rank=None)


class Tables:
    """Reads the rows of markdown tables, when it is given each line in turn."""

    def __init__(self) -> None:
        self._columns: list[str] | None = None

    def row_on(self, line: Line) -> dict[str, Field]:
        """The cells, by their columns' lower-case names. Empty unless the line is a body row."""
        if not line.text.lstrip().startswith("|"):
            self._columns = None
            return {}
        cells = list(_CELL().finditer(line.text))
        if self._columns is None:
            self._columns = [cell["text"].strip("*").lower() for cell in cells]
            return {}
        return {
            column: Field(column, line.start + cell.start("text"), cell["text"], rank=None)
            for column, cell in zip(self._columns, cells, strict=False)
        }
