"""Correcting a merged plan's ticks task by task.

Two tasks often have a step with the same words, such as "Run the tests". A line merge cannot tell
those apart, and may put a tick on the wrong one.
"""

from typing import NamedTuple

from plansync.errors import InvalidInput
from plansync.merge.conflicts import Versions
from plansync.merge.ticks import merged_tick, tick_of, with_tick
from plansync.plans.parse import parse
from plansync.plans.shapes.shape import Box, Tick
from plansync.text import split_lines


class _Place(NamedTuple):
    """What makes a task the same one in each version: its title, and what it is under."""

    key: str
    under: str


class _TickedBox(NamedTuple):
    box: Box
    tick: Tick


def ticks_by_task(merged: str, versions: Versions[str]) -> str:
    """`merged`, with the merged tick on each task that all three versions have."""
    try:
        boxes = _boxes(merged)
        base = _boxes(versions.base)
        ours = _boxes(versions.ours)
        theirs = _boxes(versions.theirs)
    except (InvalidInput, UnicodeError):
        return merged

    lines = split_lines(merged)
    in_all_versions = base.keys() & ours.keys() & theirs.keys()
    for place, present in boxes.items():
        if place not in in_all_versions:
            continue
        ticks = Versions(
            base=base[place].tick,
            ours=ours[place].tick,
            theirs=theirs[place].tick,
        )
        if any(tick != present.tick for tick in ticks):
            _write_tick(lines, present.box, merged_tick(*ticks))
    return "".join(lines)


def _boxes(text: str) -> dict[_Place, _TickedBox]:
    """Tasks that share a place are left out, since nothing says which is which."""
    plan = parse("", text.encode("utf-8", "surrogateescape"))
    boxes: dict[_Place, _TickedBox] = {}
    seen = set()
    for task in plan.tasks:
        place = _Place(task.key, task.under)
        if place in seen:
            boxes.pop(place, None)
        elif task.box:
            boxes[place] = _TickedBox(task.box, _read_tick(plan.lines, task.box))
        seen.add(place)
    return boxes


def _read_tick(lines: list[str], box: Box) -> Tick:
    """The mark on the first line, and the earliest date on any."""
    ticks = [tick_of(lines[number]) for number in box.line_numbers]
    dates = [tick.date for tick in ticks if tick.date]
    return Tick(ticks[0].mark, min(dates, default=None))


def _write_tick(lines: list[str], box: Box, tick: Tick) -> None:
    for number in box.line_numbers:
        present = tick_of(lines[number])
        wanted = Tick(present.mark, date=None)
        if number == box.line:
            wanted = wanted._replace(mark=tick.mark)
        if number == box.last:
            wanted = wanted._replace(date=tick.date)
        if wanted != present:
            lines[number] = with_tick(lines[number], wanted)
