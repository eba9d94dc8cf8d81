"""Finding values in a framework's files, changing them, and remembering which were changed."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from plansync.core.blocks import fenced_lines
from plansync.core.text import pattern, split_lines
from plansync.frameworks.files import Files, Value

# Finding values in the frameworks' markdown, with their places in the text.

BOX_LADDER = (" ", "x")
_BOX_RANKS = {" ": 0, "x": 1, "X": 1}

_FRONT_MATTER = pattern(r"---[ \t]*\r?\n.*?^---", re.DOTALL | re.MULTILINE)
_CELL = pattern(r"\|[ \t]*(?P<text>(?:[^|\\\r\n]|\\.)*?)[ \t]*(?=\|)")


class Line(Struct, frozen=True):
    start: int
    text: str  # Without its ending.

    def field(self, name: str, match: re.Match[str], rank: int | None) -> Value:
        """From a match on this line that has a group called `value`."""
        return Value(name, self.start + match.start("value"), match["value"], rank)

    def box(self, name: str, match: re.Match[str]) -> Value:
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


def front_matter_value(text: str, key: str, *, indented: bool = False) -> Value | None:
    """A value on one line, without its quotes and comment. Its rank is left to the caller."""
    end = end_of_front_matter(text)
    if key not in text[:end]:
        return None
    indent = r"[ \t]+" if indented else ""
    line = rf"""^{indent}{key}:[ \t]*["']?(?P<value>[^"'#\r\n]*?)["']?[ \t]*(?:#.*)?\r?$"""
    match = re.compile(line, re.MULTILINE).search(text, 0, end)
    if match is None:
        return None
    return Value(key, match.start("value"), match["value"], rank=None)


class MarkdownTables:
    """Reads the rows of markdown tables, when it is given each line in turn."""

    def __init__(self) -> None:
        self._columns: list[str] | None = None

    def row_on(self, line: Line) -> dict[str, Value]:
        """The cells, by their columns' lower-case names. Empty unless the line is a body row."""
        if not line.text.lstrip().startswith("|"):
            self._columns = None
            return {}
        cells = list(_CELL().finditer(line.text))
        if self._columns is None:
            self._columns = [cell["text"].strip("*").lower() for cell in cells]
            return {}
        return {
            column: Value(column, line.start + cell.start("text"), cell["text"], rank=None)
            for column, cell in zip(self._columns, cells, strict=False)
        }


# Changing values in a framework's files, and remembering which of them were plansync's.
#
# A value that is further along than the plans is taken back only if plansync wrote it.


class Memo(Struct, frozen=True):
    """That plansync changed a value."""

    file: str
    field: str
    wrote: str
    was: str
    rank_was: int


class WorkedTask(Struct, frozen=True):
    """What the plan and the records know of a task. All text is safe in markdown."""

    name: str
    title: str
    outcome: str  # Such as "done 2026-03-04" or "skipped".
    evidence: str


class PlanWork(Struct, frozen=True):
    tasks: list[WorkedTask]
    files: list[str]  # As they are, and so not safe in markdown.
    duration_ms: int | None
    day: str  # On which it was finished.


class Sources(Protocol):
    """What a framework may ask for while it updates its files."""

    def memo_for(self, file: str, field: str, value: str) -> Memo | None: ...

    def work_on(self, plan_path: str) -> PlanWork: ...


class CompanionEdits:
    """Collects the changes of one update. Nothing here writes."""

    def __init__(self, files: Files, sources: Sources, now: datetime) -> None:
        self.files = files
        self.now = now
        self.work_on = sources.work_on
        self._sources = sources
        self._values: dict[str, dict[Value, str]] = {}  # By path.
        self.whole_files: dict[str, str | None] = {}  # None removes a file.
        self.new_memos: set[Memo] = set()
        self.spent_memos: set[Memo] = set()
        self.left_alone: dict[str, str] = {}  # A problem for each path.

    def fields(self, path: str, name: str) -> list[Value]:
        return self.files.fields(path).get(name, [])

    def put(self, path: str, field: Value, value: str) -> None:
        """For a plain fact, such as a count, which is right whoever wrote the last one."""
        if field.rank is None:
            self.leave(path, f'plansync does not know the form of "{field.value}" ({field.name})')
        elif value != field.value:
            self._values.setdefault(path, {})[field] = value

    def move(self, path: str, name: str, rank: int, ladder: Sequence[str]) -> None:
        """Bring a status to `rank`. `ladder` has the value to write for each rank."""
        for field in self.fields(path, name):
            if field.rank is None and not rank:
                continue
            present = self._taken_back_to(rank, path, field)
            if present.rank is not None and present.rank < rank:
                self.replace(path, field, ladder[rank], instead_of=present)
            else:
                self.put(path, field, present.value)

    def replace(self, path: str, field: Value, value: str, instead_of: Value | None = None) -> None:
        """Like `put`, but so that `take_back` can undo it."""
        before = instead_of or field
        if before.rank is not None and value != before.value:
            self.new_memos.add(Memo(path, field.name, value, before.value, before.rank))
        self.put(path, field, value)

    def take_back(self, path: str, field: Value) -> None:
        self.put(path, field, self._before(path, field).value)

    def _taken_back_to(self, rank: int, path: str, field: Value) -> Value:
        while field.rank is not None and field.rank > rank:
            earlier = self._before(path, field)
            if earlier.rank is None or earlier.rank >= field.rank:
                break
            field = earlier
        return field

    def _before(self, path: str, field: Value) -> Value:
        """The field as it was, if plansync wrote its value."""
        memo = self._sources.memo_for(path, field.name, field.value)
        if memo is None:
            return field
        self.spent_memos.add(memo)
        return replace(field, value=memo.was, rank=memo.rank_was)

    def leave(self, path: str, problem: str) -> None:
        self.left_alone.setdefault(path, problem)

    def has_changed(self, path: str) -> bool:
        return path in self._values

    def new_texts(self) -> dict[str, str | None]:
        texts = dict(self.whole_files)
        for path, values in self._values.items():
            texts[path] = with_values(self.files.text(path) or "", values)
        return texts


def with_values(text: str, values: dict[Value, str]) -> str:
    for field in sorted(values, key=lambda field: field.start, reverse=True):
        text = text[: field.start] + values[field] + text[field.end :]
    return text
