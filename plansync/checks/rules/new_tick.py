"""A box that is newly ticked has a success to account for it."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity, unstaged
from plansync.history.rows import Row
from plansync.plans.follow import Likeness, follow_any_rewording
from plansync.plans.model import Plan, Task
from plansync.schedule.lost import has_ticked, is_surely_about, lost_reopenings

TICK_CONTRADICTS_RECORD = Code("tick-contradicts-record", Severity.ERROR)
TICK_WITHOUT_RECORD = Code("tick-without-record", Severity.WARNING)


def findings(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.changed_plans:
        before = comparison.before(plan)
        old_ticks_come_back = set(lost_reopenings(comparison.snapshot, plan))
        for task in _newly_ticked(plan, before):
            if comparison.is_being_written(task) or task in old_ticks_come_back:
                continue
            if finding := _judge(comparison, task, is_plan_new=before is None):
                yield finding


def _newly_ticked(plan: Plan, before: Plan | None) -> list[Task]:
    ticked = [task for task in plan.tasks if task.is_done]
    if before is None:
        return ticked
    was_done: dict[Task, bool] = {}
    unrecognised_ticks = 0
    for old_task in before.tasks:
        if followed := follow_any_rewording(plan, old_task.identity, before.short_keys):
            was_done[followed.task] = old_task.is_done or was_done.get(followed.task, False)
        elif old_task.is_done:
            unrecognised_ticks += 1
    # A ticked task that was rewritten beyond recognition still has an old tick.
    unknown = [task for task in ticked if task not in was_done]
    for task in unknown[:unrecognised_ticks]:
        was_done[task] = True
    return [task for task in ticked if not was_done.get(task)]


def _judge(comparison: Comparison, task: Task, *, is_plan_new: bool) -> Finding | None:
    setbacks = _setbacks(comparison, task)
    successes = _successes(comparison, task) or _later_successes_of_steps(
        comparison, task, setbacks
    )
    if successes:
        return _unless_staged(comparison, task, successes)
    # In a plan that is new to git, a tick may be older than the failures.
    if setbacks and not (is_plan_new and _came_after_the_tick(comparison, setbacks[0])):
        return _contradiction(comparison, task, setbacks)
    if is_plan_new or not task.is_counted:
        return None
    return TICK_WITHOUT_RECORD.at(
        task.plan.path,
        comparison.line_of_box(task),
        message=f"{comparison.name_of(task)} was ticked by hand.",
        fix=_command_to_sign_off(comparison, task),
    )


def _setbacks(comparison: Comparison, task: Task) -> list[Row]:
    """The failures and the block that still stand, if they are surely this task's."""
    standing = comparison.standing(task)
    setbacks = list(standing.failures)
    if standing.block:
        setbacks.append(standing.block)
    snapshot = comparison.snapshot
    return [row for row in setbacks if is_surely_about(snapshot, row, task, Likeness.REMARKED)]


def _successes(comparison: Comparison, task: Task) -> list[Row]:
    """The task's own. A step is also ticked by a success of what it is part of."""
    successes = list(comparison.standing(task).successes)
    if successes or not task.parent:
        return successes
    of_parent = _successes(comparison, task.parent)
    if task.is_step:
        return of_parent
    return [success for success in of_parent if has_ticked(success.steps, task)]


def _later_successes_of_steps(comparison: Comparison, task: Task, setbacks: list[Row]) -> list[Row]:
    """A heading task can also be finished step by step."""
    later = []
    for step in task.steps:
        for success in comparison.standing(step).successes:
            if all(success.sequence > setback.sequence for setback in setbacks):
                later.append(success)
    return later


def _came_after_the_tick(comparison: Comparison, setback: Row) -> bool:
    record = comparison.snapshot.history.days.record(setback)
    return record is not None and any(warning.code == "already-done" for warning in record.warnings)


def _unless_staged(comparison: Comparison, task: Task, successes: list[Row]) -> Finding | None:
    if task.is_step:
        return None  # Its heading speaks for it.
    if any(comparison.includes(success) for success in successes):
        return None
    message = f"The tick of {comparison.name_of(task)} is staged, but its record is not."
    return unstaged(comparison.path_of(successes[0]), message)


def _contradiction(comparison: Comparison, task: Task, setbacks: list[Row]) -> Finding:
    name = comparison.name_of(task)
    latest = setbacks[-1]
    if not any(comparison.includes(setback) for setback in setbacks):
        message = f"The tick of {name} is staged; its {latest.status} record is not."
        return unstaged(comparison.path_of(latest), message)
    reason = latest.reason or "no reason given"
    report = _command_to_sign_off(comparison, task)
    return TICK_CONTRADICTS_RECORD.at(
        task.plan.path,
        comparison.line_of_box(task),
        message=f"{name} is ticked, but its latest result is {latest.status}: {reason}",
        fix=f"plansync reopen {comparison.ref_of(task)}; or, if it is done, {report}",
    )


def _command_to_sign_off(comparison: Comparison, task: Task) -> str:
    return f"plansync done {comparison.ref_of(task)}"
