"""Which tasks are done, and which count towards progress."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from plansync.plans.model import PhaseProgress, Task


def settle(tasks: list[Task]) -> None:
    """Set `is_done` and `is_counted` from the boxes, for tasks that are not yet in a plan."""
    excused = _excused(tasks)
    for task in tasks:
        task.is_done = task.box is not None and task.box.ticked

    for heading, steps in _steps_by_heading(tasks).items():
        has_a_tick = heading.is_done or any(step.is_done for step in steps)
        heading.is_done = has_a_tick and excused.issuperset(steps)

    for task in tasks:
        if task.is_step or task.is_aside:
            task.is_counted = False
        else:
            task.is_counted = task.is_done or task not in excused


def tally(
    tasks: Iterable[Task],
    is_done: Callable[[Task], bool] | None = None,
) -> list[PhaseProgress]:
    """Each phase's progress, in order of appearance. `is_done` overrides what the boxes say."""
    if is_done is None:
        is_done = attrgetter("is_done")
    by_phase: dict[str | None, list[Task]] = {}
    for task in tasks:
        if task.is_counted:
            by_phase.setdefault(task.phase, []).append(task)

    phases = []
    for phase, counted in by_phase.items():
        done = list(filter(is_done, counted))
        phases.append(PhaseProgress(phase, len(done), len(counted)))
    return phases


def _excused(tasks: list[Task]) -> set[Task]:
    """The boxes that nothing waits for: the ticked, the optional, and all that are below those."""
    excused: set[Task] = set()
    for task in tasks:
        if task.box is None or task.shape.borrows_a_box:
            continue
        has_excused_parent = task.parent_index is not None and tasks[task.parent_index] in excused
        if task.box.ticked or task.is_optional or has_excused_parent:
            excused.add(task)
    return excused


def _steps_by_heading(tasks: list[Task]) -> dict[Task, list[Task]]:
    headings: dict[Task, Task] = {}
    steps: dict[Task, list[Task]] = {}
    for task in tasks:
        if not task.is_step or task.parent_index is None:
            continue
        parent = tasks[task.parent_index]
        heading = headings.get(parent) if parent.is_step else parent
        if heading:
            headings[task] = heading
            steps.setdefault(heading, []).append(task)
    return steps
