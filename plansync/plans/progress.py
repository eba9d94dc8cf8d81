"""Which tasks are done, and which count towards progress."""

from collections.abc import Callable, Iterable

from plansync.plans.model import PhaseProgress, Task


def settle(tasks: list[Task]) -> list[Task]:
    """Work out `done` and `counted` from the boxes. Parents come before their children."""
    # Ticked or optional boxes and all below them: their open boxes can wait.
    excused: set[int | None] = set()
    owner: dict[int | None, int | None] = {}
    has_ticks: set[int | None] = set()
    has_open: set[int | None] = set()
    for index, task in enumerate(tasks):
        if task.box and task.kind in ("box", "step"):
            if task.box.ticked or task.is_optional or task.parent_index in excused:
                excused.add(index)
            if task.kind == "step":
                owner[index] = heading = owner.get(task.parent_index, task.parent_index)
                if task.box.ticked:
                    has_ticks.add(heading)
                elif index not in excused:
                    has_open.add(heading)
    for index, task in enumerate(tasks):
        done = bool(task.box and task.box.ticked)
        if task.kind == "heading":
            done = (done or index in has_ticks) and index not in has_open
        counted = task.kind != "step" and not task.is_aside and (done or index not in excused)
        task.is_done = done
        task.is_counted = counted
    return tasks


def tally(
    tasks: Iterable[Task], is_done: Callable[[Task], bool] | None = None
) -> list[PhaseProgress]:
    """Done and total for each phase, in order of appearance."""
    phases: dict[str | None, list[int]] = {}
    for task in tasks:
        if task.is_counted:
            counts = phases.setdefault(task.phase, [0, 0])
            counts[0] += is_done(task) if is_done else task.is_done
            counts[1] += 1
    return [PhaseProgress(phase, done, total) for phase, (done, total) in phases.items()]
