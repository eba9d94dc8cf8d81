"""Which tasks are done, which count towards progress, and why the others do not."""

from collections import Counter
from collections.abc import Callable, Iterable
from operator import attrgetter

from msgspec.structs import replace

from plansync.plans.model import LeftOut, Outline, PhaseProgress, Plan, Task


def settle(tasks: list[Task]) -> None:
    """Work out what follows from the boxes, for tasks that are not yet in a plan."""
    for task in tasks:
        task.is_done = _is_said_to_be_done(task) or (task.box is not None and task.box.ticked)

    excused = _excused_steps(tasks)
    without_work = set()
    steps_by_heading = _steps_by_heading(tasks)
    for heading, steps in steps_by_heading.items():
        has_a_tick = heading.is_done or any(step.is_done for step in steps)
        are_steps_done = has_a_tick and excused.issuperset(steps)
        heading.is_done = _is_said_to_be_done(heading) or are_steps_done
        if all(step.is_skipped for step in steps):
            without_work.add(heading)

    for task in tasks:
        task.left_out = ""
        if not task.is_done:
            is_skipped = task.is_skipped or task in without_work
            task.left_out = LeftOut.SKIPPED if is_skipped else _why_left_out(task, tasks)
        task.is_counted = not (task.is_step or task.not_work or task.left_out)

    for task in tasks:
        task.needs_a_person = _is_required(task) and _needs_a_person(task, tasks)
    for heading, steps in steps_by_heading.items():
        required = list(filter(_is_required, steps))
        if _is_required(heading) and required and all(step.needs_a_person for step in required):
            heading.needs_a_person = True


def with_parts_kept_open(plan: Plan, parents: list[Task]) -> Plan:
    """The same text, in which the open boxes beneath these ticked ones are work."""
    tasks = [task.copy() for task in plan.tasks]
    for parent in parents:
        tasks[parent.index].keeps_parts_open = True
    settle(tasks)
    return Plan(plan.path, plan.data, with_progress(plan.outline, tasks), tasks, plan.words)


def with_tasks_held(plan: Plan, indexes: Iterable[int], because: str) -> Plan:
    """The same text, in which these wait for a person."""
    tasks = [task.copy() for task in plan.tasks]
    for index in indexes:
        tasks[index].held_because = because
    settle(tasks)
    return Plan(plan.path, plan.data, with_progress(plan.outline, tasks), tasks, plan.words)


def with_progress(outline: Outline, tasks: list[Task]) -> Outline:
    """An outline that agrees with these settled tasks."""
    return replace(
        outline,
        tally=tally(tasks),
        left_out=dict(Counter(task.left_out for task in tasks if _is_worth_a_mention(task, tasks))),
        has_ticks=any(task.is_done for task in tasks),
        needs_a_person=any(task.needs_a_person for task in tasks),
    )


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


def _is_said_to_be_done(task: Task) -> bool:
    return task.says_done or any(status.ticked for status in task.statuses)


def _why_left_out(task: Task, tasks: list[Task]) -> str:
    """For an open task that is not skipped, once its parent is settled."""
    parent = _parent_of(task, tasks)
    if parent and parent.is_dropped:
        return parent.left_out
    if task.is_later:
        return LeftOut.LATER
    if task.not_work:
        return task.not_work
    if task.shape.links_to_a_box:
        return ""
    if task.is_optional:
        return LeftOut.OPTIONAL
    if parent is None:
        return ""
    if parent.is_done and not parent.keeps_parts_open:
        return LeftOut.UNDER_TICKED_PARENT
    return "" if parent.not_work else parent.left_out


def _is_required(task: Task) -> bool:
    return not (task.is_done or task.left_out)


def _needs_a_person(task: Task, tasks: list[Task]) -> bool:
    """A subtask shares this with its parent, but a step not with its heading."""
    if task.is_for_person or task.held_because:
        return True
    parent = _parent_of(task, tasks)
    if task.is_step:
        return parent is not None and parent.is_step and parent.needs_a_person
    if any(tasks[index].left_out for index in task.dependency_indexes):
        return True  # Nothing would ever offer that task.
    return parent is not None and parent.needs_a_person


def _is_worth_a_mention(task: Task, tasks: list[Task]) -> bool:
    """A heading task that is left out stands for its steps."""
    if not task.left_out:
        return False
    heading: Task | None = task
    while heading and heading.is_step:
        heading = _parent_of(heading, tasks)
    return heading is task or not (heading and heading.left_out)


def _excused_steps(tasks: list[Task]) -> set[Task]:
    """Those that their heading does not wait for, and all that are below those."""
    excused: set[Task] = set()
    for task in tasks:
        if not task.is_step:
            continue
        is_not_required = task.is_optional or task.is_skipped or task.is_later
        parent = _parent_of(task, tasks)
        is_covered = parent is not None and parent in excused and not parent.keeps_parts_open
        if task.is_done or is_not_required or is_covered:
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
