"""Handing out the next task, claiming it, and giving a claim back."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from plansync.engine.receipts import Change
from plansync.engine.workspace import Workspace
from plansync.errors import UsageError
from plansync.plans.model import Plan, Task
from plansync.schedule.doubts import warnings_about_order
from plansync.schedule.idle import Idle, why_idle, why_not_offered
from plansync.schedule.left_out import left_out_of
from plansync.schedule.lookup import find_task
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.states import Reason, State
from plansync.schedule.views import Next, assignment_of, view_of, warnings_before_offering
from plansync.schedule.wholes import first_offered, is_offered_whole

if TYPE_CHECKING:
    from plansync.engine.transaction import Transaction

_POLL_SECONDS = 0.5


class Wanted(NamedTuple):
    """What `next` may offer."""

    plan_flag: str | None = None
    task_name: str | None = None
    whole: bool = False


def next_task(workspace: Workspace, wanted: Wanted, executor: str | None, wait: float) -> Next:
    deadline = time.monotonic() + wait
    while True:
        if executor is None:
            snapshot = workspace.snapshot()
            answer = _answer(snapshot, wanted, _choose(snapshot, wanted, executor=None))
        else:
            answer = _claim(workspace, wanted, executor)
        if answer.reason != Reason.WAITING or time.monotonic() >= deadline:
            return answer
        time.sleep(_POLL_SECONDS)


def release(workspace: Workspace, name: str, plan_flag: str | None) -> Change:
    with _changing_claims(workspace, plan_flag) as transaction:
        snapshot = transaction.snapshot()
        task = find_task(snapshot, name, snapshot.plans.chosen_by(plan_flag)).task
        message = f"{snapshot.ref(task)} was not claimed."
        if snapshot.claims.holding(task) or snapshot.claims.finished_elsewhere(task):
            workspace.worktrees.save_claims(snapshot.claims.with_release(task))
            message = f"Released {snapshot.ref(task)}."
        view = view_of(transaction.snapshot_after_commit(), task)
    return Change(message, warnings=transaction.all_warnings, task=view)


def _claim(workspace: Workspace, wanted: Wanted, executor: str) -> Next:
    if not executor.strip():
        raise UsageError("--claim needs the executor's name.")
    executor = workspace.scrubber.text(executor)
    with _changing_claims(workspace, wanted.plan_flag) as transaction:
        snapshot = transaction.snapshot()
        choice = _choose(snapshot, wanted, executor)
        answer = _answer(snapshot, wanted, choice)
        if isinstance(choice, Task) and answer.task:
            expires = snapshot.now + workspace.config.claim_minutes * 60
            claims = snapshot.claims.with_claim(choice, executor, expires, whole=wanted.whole)
            workspace.worktrees.save_claims(claims)
            until = datetime.fromtimestamp(expires, workspace.clock.now().tzinfo)
            claimed = answer.task._replace(
                state=State.CLAIMED.value,
                claimed_by=executor,
                claim_expires=until.isoformat(timespec="seconds"),
            )
            answer = answer._replace(task=claimed)
    answer.warnings.extend(transaction.all_warnings)
    return answer


@contextmanager
def _changing_claims(workspace: Workspace, plan_flag: str | None) -> Iterator["Transaction"]:
    """Claims are shared by all worktrees, so they have a lock of their own as well."""
    from plansync.engine.writing import open_transaction  # A plain `next` needs none of it.

    workspace.require_plan(plan_flag)
    with (
        open_transaction(workspace) as transaction,
        workspace.worktrees.claims_locked(workspace.config.lock_timeout),
    ):
        yield transaction


def _choose(snapshot: Snapshot, wanted: Wanted, executor: str | None) -> Task | Idle:
    only = snapshot.plans.chosen_by(wanted.plan_flag)
    held = _held_by(executor, snapshot, only) if executor else []
    if wanted.task_name is None:
        task = held[0] if held else first_offered(snapshot, only, whole=wanted.whole)
        return task or why_idle(snapshot, only, whole=wanted.whole)

    task = find_task(snapshot, wanted.task_name, only).task
    slot = snapshot.schedule.slot_of(task)
    is_offered = slot is not None and slot.is_offered
    if task in held or is_offered or (wanted.whole and is_offered_whole(snapshot, task)):
        return task
    return why_not_offered(snapshot, task)


def _answer(snapshot: Snapshot, wanted: Wanted, choice: Task | Idle) -> Next:
    only = snapshot.plans.chosen_by(wanted.plan_flag)
    left_out = left_out_of(snapshot, [only] if only else snapshot.live_plans)
    warnings = warnings_about_order(snapshot)
    if isinstance(choice, Idle):
        return Next(None, choice.reason.value, choice.message, warnings, left_out)
    warnings += warnings_before_offering(snapshot, choice)
    return Next(assignment_of(snapshot, choice), None, None, warnings, left_out)


def _held_by(executor: str, snapshot: Snapshot, only: Plan | None) -> list[Task]:
    held = []
    for claim in snapshot.claims.all:
        if claim.executor != executor:
            continue
        for task in snapshot.claims.tasks_of(claim):
            is_in_force = snapshot.claims.holding(task) == claim and only in (None, task.plan)
            if is_in_force and snapshot.schedule.state(task) is State.CLAIMED:
                held.append(task)
    return held
