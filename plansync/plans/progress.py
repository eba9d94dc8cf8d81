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
        if task.box.ticked or task.is_optional or _parent_of(task, tasks) in excused:
            excused.add(task)
    return excused


def _steps_by_heading(tasks: list[Task]) -> dict[Task, list[Task]]:
    headings: dict[Task, Task] = {}
    steps: dict[Task, list[Task]] = {}
    for task in tasks:
        if not task.is_step:
            continue
        heading = _parent_of(task, tasks)
        if heading and heading.is_step:
            heading = headings.get(heading)
        if heading:
            headings[task] = heading
            steps.setdefault(heading, []).append(task)
    return steps


def _parent_of(task: Task, tasks: list[Task]) -> Task | None:
    """`task.parent` would look in a plan, and these tasks have none yet."""
    if task.parent_index is None:
        return None
    return tasks[task.parent_index]
