"""What a task shape must do, and the values that it exchanges with the rest of plansync."""

from abc import ABC, abstractmethod
from enum import StrEnum
from typing import TYPE_CHECKING

from msgspec import Struct

from plansync.core.text import pattern
from plansync.plans.marks import COMPLETED, DONE_MARK, OPEN_MARK, Box, is_done_mark, without_date
from plansync.plans.statuses import Status, status_of

if TYPE_CHECKING:
    from plansync.plans.document import PlanText


_ISO_DAY = pattern(r"\d{4}-\d\d-\d\d")


class Kind(StrEnum):
    """A task's `kind`, as users see it."""

    BOX = "box"
    HEADING = "heading"
    XML = "xml"
    ROW = "row"
    STATUS = "status"  # No task's kind: it only ticks a heading.
    STEP = "step"  # Not a shape: a task that is part of a heading task.


class Span(Struct, frozen=True):
    """A stretch of a plan's text, which may run over several lines."""

    line: int
    column: int
    last: int
    end: int  # The column after it, on the last line.


class Candidate(Struct, frozen=True):
    """A task as its shape finds it. The parser adds its phase, its parent and its ref."""

    name: str  # As typed, such as "Task 2: Add login".
    line: int
    end: int  # One past the last line of its text.
    box: Box | None = None
    default_id: str | None = None  # For a name that has no id in it.
    former_title: str = ""  # As in `Task`.
    parent_line: int | None = None  # The line of the task that it is nested in.
    nests_by_id: bool = False  # If its id is 2.1, it belongs to an earlier 2 in its section.
    is_optional: bool = False
    mark: str = ""  # What stands in its box.
    caption: str = ""  # As in `markdown.Item`.
    is_checkpoint: bool = False
    may_be_an_example: bool = False
    may_be_a_criterion: bool = False
    may_be_no_task: bool = False  # It is one only in a plan that has no others.
    status: Status | None = None


class Tick(Struct, frozen=True):
    """All that a success changes on a line."""

    mark: str | None  # As it would stand between brackets. None if the line has no mark.
    date: str | None

    @property
    def is_done(self) -> bool:
        if self.mark is None:
            return False
        if len(self.mark.strip()) <= 1 and self.mark.isascii():
            return is_done_mark(self.mark)
        return status_of(self.mark.strip()) is Status.DONE


class TaskLine(Struct, frozen=True):
    name: str
    tick: Tick


class CompletionDate(Struct, frozen=True):
    line: int
    text: str  # As typed, so it may not be a valid date.


class Shape(ABC):
    """One way to write a task.

    A shape whose tasks take one line needs only `kind`, `find`, `read_line` and `write_line`.
    Listing, ticking, dating, reopening, checking and merging all follow from those.
    """

    kind: Kind

    # A task is not offered until the one above it is done.
    waits_for_previous = False
    # A task is a heading, and the other shapes' tasks in its section are its steps.
    owns_steps = False
    # A task may lack a box. It then uses a list item with its name, which plansync adds if need be.
    links_to_a_box = False
    # A plan with a task of this shape has no tasks of any other.
    excludes_other_shapes = False

    @abstractmethod
    def find(self, document: "PlanText") -> list[Candidate]:
        """The plan's tasks of this shape."""

    @abstractmethod
    def read_line(self, line: str) -> TaskLine | None:
        """The name and tick on a line, or None if it does not hold a task of this shape.

        The line comes with its ending and without its plan, because merging works line by line.
        """

    @abstractmethod
    def write_line(self, line: str, tick: Tick) -> str:
        """`line` with this mark and date in place of its own, and nothing else changed."""

    def write_box(self, lines: list[str], box: Box, date: str | None, usual: list[str]) -> None:
        """Change `lines` so that the box is ticked or open, as `box` says, and has this date.

        `usual` are the marks of the plan's other boxes that are so.
        """
        tick = Tick(DONE_MARK if box.ticked else OPEN_MARK, date)
        lines[box.line] = self.write_line(lines[box.line], tick)

    def mark_of(self, lines: list[str], box: Box) -> str:
        task_line = self.read_line(lines[box.line])
        return (task_line and task_line.tick.mark) or ""

    def read_box(self, lines: list[str], box: Box) -> str | None:
        """The words that a tick must not change, or None if `lines` do not hold such a box."""
        task_line = self.read_line(lines[box.line])
        if task_line is None or task_line.tick.is_done != box.ticked:
            return None
        return without_date(task_line.name)

    def name_span(self, lines: list[str], task_lines: range) -> Span | None:
        """Where a task's name stands, if that is not beside its box. A skip strikes it out."""
        return None

    def box_span(self, lines: list[str], box: Box) -> Span | None:
        """Where the words beside a box stand. A shape that tells neither span cannot be skipped."""
        return None

    def completion_dates(self, lines: list[str], box: Box) -> list[CompletionDate]:
        """The dates in `(completed …)` on the box's lines, less those that are just prose."""
        dates = []
        for number in box.line_numbers:
            if "ompleted" not in lines[number]:  # Much faster than the pattern.
                continue
            for match in COMPLETED().finditer(lines[number]):
                is_at_the_end = number == box.last and not match.string[match.end() :].strip()
                if match["date"] and (is_at_the_end or _ISO_DAY().fullmatch(match["date"])):
                    dates.append(CompletionDate(number, match["date"].strip()))
        return dates


def completed_on(date: str) -> str:
    return f"(completed {date})"
