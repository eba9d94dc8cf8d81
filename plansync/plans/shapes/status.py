"""A `Status:` line beneath a heading task. It is that task's box."""

import re
from typing import TYPE_CHECKING

from plansync.core.text import pattern
from plansync.plans.marks import OPEN_MARK, Box
from plansync.plans.shapes.shape import Candidate, Kind, Shape, TaskLine, Tick
from plansync.plans.statuses import Status, mark_at, opposite_of, status_of

if TYPE_CHECKING:
    from plansync.plans.document import PlanText

_LABEL = pattern(
    r"""
    [\s>*_+-]*+ (?: status | estado | statut | 状态 | 상태 ) [*_]*+ [ ]? [:：]
    (?: [*_]++ (?= \s ) )?  # Emphasis that closes after the colon.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FILLING = " -—–"


class StatusShape(Shape):
    """A tick changes the status to another, and adds no date."""

    kind = Kind.STATUS

    def find(self, document: "PlanText") -> list[Candidate]:
        return []  # The heading is the task.

    def mark_on(self, line: str) -> re.Match[str] | None:
        label = _LABEL().match(line)
        return mark_at(line, label.end()) if label else None

    def read_line(self, line: str) -> TaskLine | None:
        mark = self.mark_on(line)
        if mark is None:
            return None
        return TaskLine(line[: mark.start("mark")] + line[mark.end() :], Tick(mark["mark"], None))

    def write_line(self, line: str, tick: Tick) -> str:
        mark = self.mark_on(line)
        if mark is None or tick.mark is None:
            return line
        written = "[ ]" if tick.mark == OPEN_MARK else tick.mark
        return line[: mark.start("mark")] + written + line[mark.end() :]

    def write_box(self, lines: list[str], box: Box, date: str | None, usual: list[str]) -> None:
        line = lines[box.line]
        old = mark_at(line, box.column)
        wanted = Status.DONE if box.ticked else Status.OPEN
        marks = [mark for mark in usual if status_of(mark) is wanted]
        mark = max(marks, key=marks.count, default=None)
        mark = mark or opposite_of(old["mark"] if old else "", done=box.ticked)
        if old:
            lines[box.line] = line[: old.start("mark")] + mark + line[old.end() :]
            return
        # An empty cell, or one with words that are not ours to drop.
        rest = line[box.column :].lstrip(_FILLING)
        gap = " " if rest.startswith("|") or not rest.strip() else " - "
        lines[box.line] = f"{line[: box.column]} {mark}{gap}{rest}"

    def read_box(self, lines: list[str], box: Box) -> str | None:
        line = lines[box.line]
        mark = mark_at(line, box.column)
        if (mark is not None and status_of(mark["mark"]) is Status.DONE) != box.ticked:
            return None
        rest = line[mark.end() :] if mark else line[box.column :]
        return line[: box.column] + rest.lstrip(_FILLING)

    def mark_of(self, lines: list[str], box: Box) -> str:
        mark = mark_at(lines[box.line], box.column)
        return mark["mark"] if mark else ""


def status_line_among(lines: list[str], numbers: range) -> Box | None:
    """The first before any heading. One that follows a colon is something else's status."""
    previous = ""
    for number in numbers:
        line = lines[number]
        if line.startswith("#"):
            break
        if label := _LABEL().match(line):
            mark = mark_at(line, label.end())
            if mark is None or previous.rstrip().endswith(":"):
                break
            is_done = status_of(mark["mark"]) is Status.DONE
            return Box(number, label.end(), number, is_done, Kind.STATUS.value)
        previous = line.strip() or previous
    return None
