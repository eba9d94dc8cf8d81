"""Finding boxes that have lost a tick which a record vouches for."""

from collections.abc import Iterator
from typing import NamedTuple

from plansync.history.rows import Row
from plansync.history.standing import Standing
from plansync.plans.follow import follow
from plansync.plans.model import Plan, Task
from plansync.schedule.snapshot import Snapshot

_STEP_KEY_LENGTH = 6


class LostTick(NamedTuple):
    task: Task
    success: Row  # The first since the task was last reopened.
    steps: list[Task]  # For a heading task: the open steps that it already had then.


def step_keys(task: Task) -> str:
    """What a record keeps of a task's steps, to tell them from steps that are added later."""
    return " ".join(_short_key(step) for step in task.steps)


def is_exact(plan: Plan, row: Row) -> bool:
    """Whether a record's task is still in the plan under the same title."""
    if row.task is None:
        return False
    followed = follow(plan, row.task)
    return followed is not None and followed.is_exact


def lost_ticks(snapshot: Snapshot, plan: Plan) -> Iterator[LostTick]:
    if not any(snapshot.history.has_success(path) for path in snapshot.record_paths(plan)):
        return
    for task in plan.tasks:
        if not task.is_done and (lost := _lost_tick(snapshot, task)):
            yield lost


def _lost_tick(snapshot: Snapshot, task: Task) -> LostTick | None:
    # Most open tasks have never succeeded, and this is the quickest way to see that.
    if not any(row.is_success for row in snapshot.rows(task, under_earlier_titles=False)):
        return None
    standing = Standing.of(snapshot.rows(task))
    successes = [row for row in standing.successes if is_exact(task.plan, row)]
    if not successes or _was_reopened_since(snapshot, task, successes[-1]):
        return None
    steps = [step for step in task.steps if _is_step_lost(snapshot, task, step, successes[-1])]
    if task.steps and not steps:
        return None  # The task is open only because of steps that are new, or were reopened.
    return LostTick(task, successes[0], steps)


def _was_reopened_since(snapshot: Snapshot, task: Task, success: Row) -> bool:
    reopen = snapshot.standing(task).reopen
    return reopen is not None and reopen.sequence > success.sequence


def _is_step_lost(snapshot: Snapshot, heading: Task, step: Task, success: Row) -> bool:
    if step.is_done or _was_reopened_since(snapshot, step, success):
        return False
    # Of steps with the same words, only as many as the task had then can have been ticked.
    ticked_then = success.steps.split().count(_short_key(step))
    twins = [twin for twin in heading.steps if twin.key == step.key]
    ticked_first = sorted(twins, key=lambda twin: not twin.is_done)
    return step in ticked_first[:ticked_then]


def _short_key(step: Task) -> str:
    return step.key[:_STEP_KEY_LENGTH]
