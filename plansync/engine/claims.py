"""Handing out the next task, claiming it, and giving a claim back."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from plansync.engine.receipts import Change
from plansync.engine.workspace import Workspace
from plansync.errors import UsageError
from plansync.plans.model import Plan, Task
from plansync.schedule.idle import why_idle
from plansync.schedule.lookup import find_task
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.states import Reason, State
from plansync.schedule.views import Next, assignment_of, view_of, warnings_before_offering

if TYPE_CHECKING:
    from plansync.engine.transaction import Transaction

_POLL_SECONDS = 0.5


def next_task(
    workspace: Workspace, plan_flag: str | None, executor: str | None, wait: float
) -> Next:
    deadline = time.monotonic() + wait
    while True:
        if executor is None:
            answer = _peek(workspace, plan_flag)
        else:
            answer = _claim(workspace, plan_flag, executor)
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


def _peek(workspace: Workspace, plan_flag: str | None) -> Next:
    snapshot = workspace.snapshot()
    only = snapshot.plans.chosen_by(plan_flag)
    return _answer(snapshot, only, snapshot.schedule.first_ready(only))


def _claim(workspace: Workspace, plan_flag: str | None, executor: str) -> Next:
    if not executor.strip():
        raise UsageError("--claim needs the executor's name.")
    executor = workspace.scrubber.text(executor)
    with _changing_claims(workspace, plan_flag) as transaction:
        snapshot = transaction.snapshot()
        only = snapshot.plans.chosen_by(plan_flag)
        task = _held_by(executor, snapshot, only) or snapshot.schedule.first_ready(only)
        answer = _answer(snapshot, only, task)
        if task and answer.task:
            expires = snapshot.now + workspace.config.claim_minutes * 60
            workspace.worktrees.save_claims(snapshot.claims.with_claim(task, executor, expires))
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


def _answer(snapshot: Snapshot, only: Plan | None, task: Task | None) -> Next:
    warnings = snapshot.schedule.warnings()
    if task is None:
        idle = why_idle(snapshot, only)
        return Next(task=None, reason=idle.reason.value, message=idle.message, warnings=warnings)
    warnings += warnings_before_offering(snapshot, task)
    return Next(assignment_of(snapshot, task), reason=None, message=None, warnings=warnings)


def _held_by(executor: str, snapshot: Snapshot, only: Plan | None) -> Task | None:
    for claim in snapshot.claims.all:
        if claim.executor != executor:
            continue
        for task in snapshot.claims.tasks_of(claim):
            is_in_force = snapshot.claims.holding(task) == claim and only in (None, task.plan)
            if is_in_force and snapshot.schedule.state(task) is State.CLAIMED:
                return task
    return None
