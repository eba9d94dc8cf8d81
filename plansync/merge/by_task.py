"""Checking a merged plan's ticks task by task. Lines alone cannot tell two tasks' identical steps apart."""

from plansync.errors import InvalidInput
from plansync.merge.ticks import Tick, merged_tick, tick_of, with_tick
from plansync.plans.model import Box
from plansync.plans.parse import parse
from plansync.text import split_lines


def ticks_by_task(merged: str, *versions: str) -> str:
    """`merged`, with the tick that base, ours and theirs give each box that all of them have."""
    try:
        boxes, *sides = map(_boxes, (merged, *versions))
    except (InvalidInput, UnicodeError):
        return merged
    lines = split_lines(merged)
    for name, (box, _) in boxes.items():
        ticks = [side[name][1] for side in sides if name in side]
        if len(ticks) == len(sides) and len({*ticks, boxes[name][1]}) > 1:
            mark, date = merged_tick(*ticks)
            for number in range(box.line, box.last + 1):
                own = tick_of(lines[number])
                wanted = Tick(
                    mark if number == box.line else own.mark, date if number == box.last else None
                )
                lines[number] = lines[number] if own == wanted else with_tick(lines[number], wanted)
    return "".join(lines)


def _boxes(text: str) -> dict[tuple[str, str], tuple[Box, Tick]]:
    """By title and parent. Boxes that share both are left out."""
    plan, seen = parse("", text.encode("utf-8", "surrogateescape")), set()
    found: dict[tuple[str, str], tuple[Box, Tick]] = {}
    for task in plan.tasks:
        if (name := (task.key, task.under)) in seen:
            found.pop(name, None)
        elif box := task.box:
            ticks = [tick_of(line) for line in plan.lines[box.line : box.last + 1]]
            found[name] = (
                box,
                Tick(ticks[0].mark, min((tick.date for tick in ticks if tick.date), default=None)),
            )
        seen.add(name)
    return found
