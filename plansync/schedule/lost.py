"""Finding boxes that have lost a tick, or an opening, which a record surely vouches for."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from plansync.history.rows import Row
from plansync.history.standing import Standing
from plansync.plans.follow import Likeness
from plansync.plans.model import Plan, Task
from plansync.schedule.snapshot import Snapshot, follow_row

_STEP_KEY_LENGTH = 6


class LostTick(NamedTuple):
    task: Task
    success: Row  # The first since the task was last reopened.
    steps: list[Task]  # The open steps or sub-boxes that were ticked with it.


def step_keys(steps: Iterable[Task]) -> str:
    """What a record keeps of the boxes ticked with its task, to tell them from later ones."""
    return " ".join(_short_key(step) for step in steps)


def has_ticked(keys_in_a_record: str, step: Task) -> bool:
    return _short_key(step) in keys_in_a_record.split()


def is_surely_about(snapshot: Snapshot, row: Row, task: Task, likeness: Likeness) -> bool:
    """Whether a record's plan is surely the task's, and its title at least this much alike."""
    assert row.task
    followed = follow_row(task.plan, row)
    if followed is None or followed.task is not task or followed.likeness < likeness:
        return False
    # With no sketch and no help from git, the task's section is the only trace of the old heading.
    is_in_another_section = followed.task.under != row.task.under
    if is_in_another_section and snapshot.lives.seen_by(row).is_partial:
        return False
    return snapshot.lives.is_same_plan(row, task.plan)


def lost_ticks(snapshot: Snapshot, plan: Plan) -> Iterator[LostTick]:
    if not any(snapshot.history.has_success(life.id) for life in snapshot.lives.of(plan)):
        return
    for task in plan.tasks:
        if lost := lost_tick_of(snapshot, task):
            yield lost


def lost_tick_of(snapshot: Snapshot, task: Task) -> LostTick | None:
    if task.is_done or task.is_skipped or not _has_ever_succeeded(snapshot, task):
        return None
    successes = [
        success
        for success in Standing.of(snapshot.rows(task)).successes
        if is_surely_about(snapshot, success, task, Likeness.SURE)
        and not snapshot.history.loose_ends.is_due(success)
    ]
    if not successes:
        return None
    latest = successes[-1]
    if _was_reopened_since(snapshot, task, latest) or _may_be_a_twins(snapshot, task):
        return None
    if any(
        snapshot.locate(entry.address) is task for entry in snapshot.history.loose_ends.departed
    ):
        return None  # Its reopening was reverted, and the next settlement ticks it again.
    steps = [step for step in _parts(task) if _is_step_lost(snapshot, task, step, latest)]
    if task.steps and not steps:
        return None  # The task is open only because of steps that are new, or were reopened.
    if _was_listed_again(snapshot, task, latest):
        return None
    return LostTick(task, successes[0], steps)


def lost_reopenings(snapshot: Snapshot, plan: Plan) -> Iterator[Task]:
    """The tasks whose old tick has come back after a reopen, as a rebase or an old buffer does."""
    candidates = snapshot.troubled(plan)
    if snapshot.lives.last_restart(plan):
        candidates = set(plan.tasks)
    for task in sorted(candidates, key=lambda task: task.index):
        if task.is_done and _has_an_old_tick(snapshot, task):
            yield task


def _has_an_old_tick(snapshot: Snapshot, task: Task) -> bool:
    """A person may tick a reopened task by hand. That tick has no date of an earlier success."""
    rows = snapshot.rows(task)
    restart = snapshot.lives.last_restart(task.plan)
    standing = Standing.of([*rows, restart] if restart else rows)
    if standing.reopen is None or standing.successes:
        return False
    if snapshot.history.loose_ends.is_due(standing.reopen):
        return False
    # A heading is also ticked by its steps, and a step by its heading.
    for part in filter(None, [task.heading, *task.steps]):
        successes = snapshot.standing(part).successes
        if any(success.sequence > standing.reopen.sequence for success in successes):
            return False
    earlier = [
        row for row in rows if row.is_tick and is_surely_about(snapshot, row, task, Likeness.SURE)
    ]
    if not snapshot.config.date_suffix:
        return len(earlier) > 1  # Only two branches that each finished it can be told by this.
    dates = {date.text for part in (task, *task.steps) for date in part.completion_dates}
    return any(success.logged_on in dates for success in earlier)


def _has_ever_succeeded(snapshot: Snapshot, task: Task) -> bool:
    """Most open tasks have not, and this is the quickest way to see that."""
    for life in snapshot.lives.of(task.plan):
        for key in {task.key, *task.earlier_keys}:
            if any(row.is_tick for row in snapshot.history.rows_with_title(life.id, key)):
                return True
    return False


def _may_be_a_twins(snapshot: Snapshot, task: Task) -> bool:
    """Twins that were reordered or renumbered can swap records. Then one has a spare tick."""
    for twin in task.plan.by_key[task.key]:
        is_ticked_unaided = twin.is_done and not (twin.is_step or snapshot.standing(twin).successes)
        if is_ticked_unaided and not task.is_step:
            return True
    return False


def _was_listed_again(snapshot: Snapshot, task: Task, success: Row) -> bool:
    """A finished chore that was removed, and later listed again, is new work."""
    if not task.is_step and snapshot.lives.was_seen_without(success):
        return True
    seen = snapshot.lives.seen_by(success)
    earlier = [row for row in snapshot.rows(task) if row.is_tick and row != success]
    return snapshot.lives.past.has_left_since(success, seen, task.plan.path, earlier)


def _was_reopened_since(snapshot: Snapshot, task: Task, success: Row) -> bool:
    reopen = snapshot.standing(task).reopen
    return reopen is not None and reopen.sequence > success.sequence


def _is_step_lost(snapshot: Snapshot, heading: Task, step: Task, success: Row) -> bool:
    if step.is_done or _was_reopened_since(snapshot, step, success):
        return False
    # Of steps with the same words, only as many as the task had then can have been ticked.
    ticked_then = success.steps.split().count(_short_key(step))
    twins = [twin for twin in _parts(heading) if twin.key == step.key]
    ticked_first = sorted(twins, key=lambda twin: not twin.is_done)
    return step in ticked_first[:ticked_then]


def _parts(task: Task) -> list[Task]:
    return task.steps or task.sub_boxes


def _short_key(step: Task) -> str:
    return step.key[:_STEP_KEY_LENGTH]
