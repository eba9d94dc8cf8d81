"""Which tasks are done, and which count towards progress."""

from collections.abc import Iterable

from plansync.plans.model import ASIDE, OPTIONAL, Task


def settle(tasks: list[Task]) -> list[Task]:
    """Work out `done` and `counted` from the boxes. Parents come before their children."""
    # Ticked or optional boxes and all below them: their open boxes can wait.
    excused: set[int | None] = set()
    owner: dict[int | None, int | None] = {}
    has_ticks: set[int | None] = set()
    has_open: set[int | None] = set()
    for index, task in enumerate(tasks):
        if task.box and task.kind in ("box", "step"):
            if task.box.ticked or OPTIONAL in task.flags or task.parent in excused:
                excused.add(index)
            if task.kind == "step":
                owner[index] = heading = owner.get(task.parent, task.parent)
                if task.box.ticked:
                    has_ticks.add(heading)
                elif index not in excused:
                    has_open.add(heading)
    settled = []
    for index, task in enumerate(tasks):
        done = bool(task.box and task.box.ticked)
        if task.kind == "heading":
            done = (done or index in has_ticks) and index not in has_open
        counted = task.kind != "step" and ASIDE not in task.flags and (done or index not in excused)
        same = done == task.done and counted == task.counted
        settled.append(task if same else task._replace(done=done, counted=counted))
    return settled


def tally(tasks: Iterable[Task]) -> list[tuple[str | None, int, int]]:
    """Done and total for each phase, in order of appearance."""
    phases: dict[str | None, list[int]] = {}
    for task in tasks:
        if task.counted:
            counts = phases.setdefault(task.phase, [0, 0])
            counts[0] += task.done
            counts[1] += 1
    return [(phase, done, total) for phase, (done, total) in phases.items()]
