"""Separating a line's words from its tick and date, so that each can be merged on its own."""

from plansync.plans.shapes import SHAPES
from plansync.plans.shapes.box import BoxShape, date_on
from plansync.plans.shapes.shape import OPEN_MARK, Shape, TaskLine, Tick

_OPEN = Tick(OPEN_MARK, date=None)
_AFTER_ANY_DATE = "9"


def box_text(line: str) -> str | None:
    """The name on a task's first line, or None for any other line."""
    task_line = _read(line)
    if task_line is None:
        return None
    return task_line.name


def tick_of(line: str) -> Tick:
    task_line = _read(line)
    if task_line is None:
        # It may be the last line of an item that wraps, which has the date but no box.
        return Tick(mark=None, date=date_on(line))
    return task_line.tick


def with_tick(line: str, tick: Tick) -> str:
    return _shape_of(line).write_line(line, tick)


def words_of(line: str) -> str:
    """The line with its box open and undated."""
    return with_tick(line, _OPEN)


def merged_tick(base: Tick | None, ours: Tick, theirs: Tick) -> Tick:
    """The side that changed wins. If both did, the one that got further, or got there first."""
    if ours == base:
        return theirs
    if theirs == base:
        return ours
    if _has_only_lost_its_date(base, ours) and not theirs.is_done:
        return theirs
    if _has_only_lost_its_date(base, theirs) and not ours.is_done:
        return ours
    return min(ours, theirs, key=_precedence)


def _has_only_lost_its_date(base: Tick | None, side: Tick) -> bool:
    """A remark after the date makes that part of the words. It does not finish the task anew."""
    return base is not None and base.is_done and side.is_done and side.date is None


def _precedence(tick: Tick) -> list[bool | str]:
    return [
        not tick.is_done,
        tick.date or _AFTER_ANY_DATE,
        tick.mark == OPEN_MARK,  # A mark such as [~] says more than an empty box.
        tick.mark or "",  # So that it does not matter which side is ours.
    ]


def _read(line: str) -> TaskLine | None:
    for shape in SHAPES:
        if task_line := shape.read_line(line):
            return task_line
    return None


def _shape_of(line: str) -> Shape:
    for shape in SHAPES:
        if shape.read_line(line):
            return shape
    return BoxShape()  # Only its tasks have further lines, which may hold a date.
