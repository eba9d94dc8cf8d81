"""Handing out the next task, claiming it, and giving a claim back."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.receipts import Change
from plansync.commands.workspace import Workspace
from plansync.core.errors import Busy, Note, UsageError
from plansync.plans.model import Plan, Task
from plansync.records.rows import TaskAddress
from plansync.state.idle import Idle, Reason, left_out_of, why_idle, why_not_offered
from plansync.state.lookup import find_task
from plansync.state.peers import Claim
from plansync.state.progress import State
from plansync.state.snapshot import Snapshot
from plansync.state.views import Next, assignment_of, optional_view_of, warnings_before_offering
from plansync.state.warnings import has_the_title, warnings_about_order
from plansync.state.wholes import is_offered_whole, offered
from plansync.storage.layout import UNCHECKED

T = TypeVar("T")


_CHOICES_FOR_EACH_CLONE = 8


class Wanted(Struct, frozen=True):
    """What `next` may offer."""

    plan_flag: str | None = None
    task_name: str | None = None
    whole: bool = False


def next_task(workspace: Workspace, wanted: Wanted, executor: str | None, wait: float) -> Next:
    if workspace.assigned_ref:
        return _assigned(workspace, workspace.assigned_ref)
    if executor is not None and not executor.strip():
        raise UsageError("--claim needs the executor's name.")
    executor = executor and workspace.scrubber.text(executor)
    if not wait:
        return _ask(workspace, wanted, executor)
    from plansync.commands.waiting import Lookout

    lookout = Lookout(workspace, repr(wanted), wait)
    answer = _ask_unless_locked(workspace, wanted, executor)
    while answer is None or answer.reason == Reason.WAITING:
        if not lookout.wait_until(lambda snapshot: not _must_wait(snapshot, wanted)):
            return answer or _ask(workspace, wanted, executor)
        answer = _ask_unless_locked(workspace, wanted, executor)
    return answer


def release(workspace: Workspace, name: str, plan_flag: str | None) -> Change:
    def decide(snapshot: Snapshot) -> tuple[list[Claim] | None, tuple[str, TaskAddress]]:
        claims = snapshot.claims
        gone = [claim for claim in claims.without_a_task if _is_called(claim, name)]
        if gone:
            message = f'Released "{gone[0].address.task.title}", which is no longer in its plan.'
            return [claim for claim in claims.all if claim not in gone], (message, gone[0].address)
        only = snapshot.plans.chosen_by(plan_flag)
        task = find_task(snapshot, name, only)
        ref = snapshot.ref(task)
        if claims.holding(task) or claims.finished_elsewhere(task) or claims.awaits_a_merge(task):
            return claims.with_release(task), (f"Released {ref}.", snapshot.records.address(task))
        return None, (f"{ref} was not claimed.", snapshot.records.address(task))

    if workspace.assigned_ref is not None:
        raise UsageError(
            "Under `plansync work`, the runner holds the claims. Report a block instead."
        )
    workspace.require_plan(plan_flag)
    (message, address), warnings = change_claims(workspace, decide)
    afterwards = workspace.snapshot()
    afterwards.plans.load(address.plan)
    task = optional_view_of(afterwards, afterwards.records.locate(address))
    return Change(message, warnings=warnings, task=task)


def _is_called(claim: Claim, name: str) -> bool:
    return name == claim.ref or has_the_title(claim.address, name)


def change_claims(
    workspace: Workspace, decide: Callable[[Snapshot], tuple[list[Claim] | None, T]]
) -> tuple[T, list[Note]]:
    """Store the claims that `decide` gives, and return its answer. It may be called again."""
    from plansync.commands.writing import (
        catch_up,
        open_transaction,  # A plain `next` needs neither.
    )

    answers: list[T] = []

    def decide_afresh() -> list[Claim] | None:
        snapshot = workspace.snapshot()
        snapshot.crowd = workspace.remote.crowd if workspace.remote else 0
        claims, answer = decide(snapshot)
        answers.append(answer)
        return claims

    timeout = workspace.config.lock_timeout
    if workspace.remote:  # Results must not wait for the network, so this takes no project lock.
        warnings = catch_up(workspace)
        workspace.peers.change_claims(decide_afresh, timeout)
        return answers[-1], warnings
    with open_transaction(workspace, tidy=workspace.shares_its_records) as transaction:
        workspace.peers.change_claims(decide_afresh, timeout)
    return answers[-1], transaction.warnings


def fetch(workspace: Workspace) -> None:
    if workspace.remote:
        workspace.remote.change_claims(lambda: None, workspace.config.lock_timeout)


def _ask(workspace: Workspace, wanted: Wanted, executor: str | None) -> Next:
    if executor:
        workspace.require_plan(wanted.plan_flag)
        answer, warnings = change_claims(workspace, partial(_claim, workspace, wanted, executor))
        answer.warnings.extend(warnings)
    else:
        snapshot = workspace.snapshot()
        answer = _answer(snapshot, wanted, choose(snapshot, wanted, executor=None))
    if workspace.layout.names(UNCHECKED):
        from plansync.commands import unchecked

        answer.warnings.extend(unchecked.warnings(workspace.layout, workspace.snapshot()))
    if workspace.remote:
        return replace(answer, remote=workspace.remote.view(workspace.snapshot()))
    return answer


def _ask_unless_locked(workspace: Workspace, wanted: Wanted, executor: str | None) -> Next | None:
    """A waiter has time to spare, so a lock that stays taken is no reason to give up."""
    try:
        return _ask(workspace, wanted, executor)
    except Busy as error:
        if error.note.code != Busy.code:
            raise
        return None


def _must_wait(snapshot: Snapshot, wanted: Wanted) -> bool:
    choice = choose(snapshot, wanted, executor=None)
    return isinstance(choice, Idle) and choice.reason is Reason.WAITING


def _assigned(workspace: Workspace, ref: str) -> Next:
    snapshot = workspace.snapshot_of_the_files(workspace.snapshot().plans)
    return Next(assignment_of(snapshot, find_task(snapshot, ref)), None, None, [])


def _claim(
    workspace: Workspace, wanted: Wanted, executor: str, snapshot: Snapshot
) -> tuple[list[Claim] | None, Next]:
    choice = choose(snapshot, wanted, executor)
    answer = _answer(snapshot, wanted, choice)
    if isinstance(choice, Idle) or answer.task is None:
        return None, answer
    expires = snapshot.now + workspace.config.claim_minutes * 60
    until = datetime.fromtimestamp(expires, workspace.clock.now().tzinfo)
    claimed = replace(
        answer.task,
        state=State.CLAIMED.value,
        claimed_by=executor,
        claim_expires=until.isoformat(timespec="seconds"),
    )
    claims = snapshot.claims.with_claim(choice, executor, expires, whole=wanted.whole)
    return claims, replace(answer, task=claimed)


def choose(snapshot: Snapshot, wanted: Wanted, executor: str | None) -> Task | Idle:
    """In a crowd of clones it takes any of the first few, or all would race for one."""
    only = snapshot.plans.chosen_by(wanted.plan_flag)
    held = _held_by(executor, snapshot, only) if executor else []
    if wanted.task_name is None:
        ready = offered(snapshot, only, whole=wanted.whole)
        tasks = held[:1] or list(islice(ready, 1 + _CHOICES_FOR_EACH_CLONE * snapshot.crowd))
        if not tasks:
            return why_idle(snapshot, only, whole=wanted.whole)
        return tasks[int.from_bytes(os.urandom(2)) % len(tasks)]

    task = find_task(snapshot, wanted.task_name, only)
    slot = snapshot.schedule.slot_of(task)
    is_offered = slot is not None and slot.is_offered
    if task in held or is_offered or (wanted.whole and is_offered_whole(snapshot, task)):
        return task
    return why_not_offered(snapshot, task)


def _answer(snapshot: Snapshot, wanted: Wanted, choice: Task | Idle) -> Next:
    only = snapshot.plans.chosen_by(wanted.plan_flag)
    left_out = left_out_of(snapshot, snapshot.progress.live_plans_or(only))
    warnings = warnings_about_order(snapshot)
    if isinstance(choice, Idle):
        return Next(None, choice.reason.value, choice.message, warnings, left_out)
    warnings += warnings_before_offering(snapshot, choice)
    return Next(assignment_of(snapshot, choice), None, None, warnings, left_out)


def _held_by(executor: str, snapshot: Snapshot, only: Plan | None) -> list[Task]:
    held = []
    for claim in snapshot.claims.all:
        if claim.machine or claim.executor != executor:
            continue
        if task := snapshot.claims.task_of(claim):
            is_in_force = snapshot.claims.holding(task) == claim and only in (None, task.plan)
            if is_in_force and snapshot.schedule.state(task) is State.CLAIMED:
                held.append(task)
    return held
