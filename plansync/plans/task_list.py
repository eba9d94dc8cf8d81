"""The list of boxes that plansync appends for XML and heading tasks that have none."""

import re

from plansync.blocks import Markers
from plansync.plans.markdown import Item, Structure
from plansync.plans.model import Task
from plansync.plans.names import one_within_other, parse_name, title_key, words

MARKERS = Markers("<!-- plansync:tasks -->", "<!-- /plansync:tasks -->")
HEADING = "## Task progress"


def spans(lines: list[str], structure: Structure) -> list[range]:
    found, start = [], None
    for line in structure.comments:
        if lines[line].strip() == MARKERS.begin:
            start = line
        elif lines[line].strip() == MARKERS.end and start is not None:
            found.append(range(start, line))
            start = None
    return found


def label(task: Task) -> str:
    """The task's name as an entry. Outside code spans `<` is escaped, or it could open a tag or comment."""
    return re.sub(r"(`[^`]*+`)|(?<!\\)<", lambda m: m[1] or "\\<", task.name)


def pair(tasks: dict[int, Task], items: list[Item], *, follow_edits: bool) -> dict[int, Item]:
    """Give each task at most one of `items`: the one with its id and title.

    With `follow_edits`, a renumbered or lightly reworded task keeps its entry too.
    """
    if not tasks or not items:
        return {}
    names = [parse_name(item.text) for item in items]
    labels: list[tuple[str, ...]] = [
        ((name.id or "").lower(), title_key(name.title or name.text)) for name in names
    ]
    paired: dict[int, int] = {}
    for part in (slice(0, 2), slice(1, 2), slice(0, 1)) if follow_edits else (slice(0, 2),):
        free: dict[tuple[str, ...], list[int]] = {}
        for position in sorted(set(range(len(items))) - set(paired.values()), reverse=True):
            free.setdefault(labels[position][part], []).append(position)
        for index, task in tasks.items():
            own = parse_name(task.name)
            wanted: tuple[str, ...] = ((own.id or "").lower(), task.key)
            waiting = None if index in paired else free.get(wanted[part])
            if not waiting:
                continue
            if part.stop == 2 or (
                own.id and one_within_other(words(own.title), words(names[waiting[-1]].title))
            ):
                paired[index] = waiting.pop()
    return {index: items[position] for index, position in paired.items()}
