"""Handing out the next task, claiming it, and giving a claim back."""

import time
from datetime import datetime

from plansync.engine.receipts import Change
from plansync.engine.workspace import Workspace
from plansync.errors import UsageError
from plansync.plans.model import Plan
from plansync.schedule.shared import Claim
from plansync.schedule.views import Next, Viewer

_FORGET_AFTER = 30 * 86400
_POLL_SECONDS = 0.5


def next_task(space: Workspace, plan_name: str | None, executor: str | None, wait: float) -> Next:
    deadline = time.monotonic() + wait
    while True:
        answer = _peek(space, plan_name) if executor is None else _claim(space, plan_name, executor)
        if answer.reason != "waiting" or time.monotonic() >= deadline:
            return answer
        time.sleep(_POLL_SECONDS)


def _peek(space: Workspace, plan_name: str | None) -> Next:
    viewer = space.look()
    only = space.plan_named(viewer, plan_name)
    return _answer(viewer, only, next(viewer.schedule.offered(only), None))


def _answer(viewer: Viewer, only: Plan | None, hit: tuple[Plan, int] | None) -> Next:
    warnings = viewer.schedule.warnings()
    if not hit:
        return Next(None, *viewer.why_none(only), warnings)
    return Next(viewer.assignment(*hit), None, None, warnings + viewer.lost_tick(*hit))


def _claim(space: Workspace, plan_name: str | None, executor: str) -> Next:
    from plansync.engine import session

    if not executor.strip():
        raise UsageError("--claim needs the executor's name.")
    executor = space.scrubber.text(executor)
    space.plan_named(space.look(), plan_name)
    with session.writing(space) as notes, space.shared.locked(space.lock_timeout):
        viewer = space.look()
        only = space.plan_named(viewer, plan_name)
        hit = _held_by(viewer, executor, only) or next(viewer.schedule.offered(only), None)
        answer = _answer(viewer, only, hit)
        if hit and answer.task:
            expires = viewer.board.now + space.config.claim_minutes * 60
            _save(space, viewer, hit, executor, expires)
            until = datetime.fromtimestamp(expires, space.now().tzinfo).isoformat(
                timespec="seconds"
            )
            answer = answer._replace(
                task=answer.task._replace(state="claimed", claimed_by=executor, claim_expires=until)
            )
    return answer._replace(warnings=answer.warnings + notes)


def release(space: Workspace, name: str, plan_name: str | None) -> Change:
    from plansync.engine import session

    space.plan_named(space.look(), plan_name)
    with session.writing(space) as notes, space.shared.locked(space.lock_timeout):
        viewer = space.look()
        plan, index, _ = viewer.find(name, space.plan_named(viewer, plan_name))
        was_held = viewer.board.claim(plan, index) or viewer.board.finished_elsewhere(plan, index)
        if was_held:
            _save(space, viewer, (plan, index), None, viewer.board.now)
        task = space.view(viewer.board.catalog).task(plan, index)
    return Change(
        f"Released {task.ref}." if was_held else f"{task.ref} was not claimed.",
        warnings=notes,
        task=task,
    )


def _held_by(viewer: Viewer, executor: str, only: Plan | None) -> tuple[Plan, int] | None:
    board = viewer.board
    for own in (claim for claim in board.all_claims if claim.executor == executor):
        hit = board.locate(own.plan, own.task)
        if (
            hit
            and only in (None, hit[0])
            and board.claim(*hit) == own
            and viewer.schedule.state(*hit) == "claimed"
        ):
            return hit
    return None


def _save(
    space: Workspace, viewer: Viewer, hit: tuple[Plan, int], executor: str | None, expires: float
) -> None:
    """Replace the task's claim, and drop those that a record has ended."""
    board, (plan, index) = viewer.board, hit

    def stays(other: Claim) -> bool:
        # A claim whose task is unknown here may belong to another worktree's version of the plan.
        found = board.locate(other.plan, other.task)
        is_current = not found or (
            found != hit and board.claim_entries(found[0]).get(found[1]) == other
        )
        # A release outlives later records: it also ends the mark of a task finished in another worktree.
        is_kept_release = other.released and not (found == hit and executor is None)
        return (is_current or is_kept_release) and other.expires > board.now - _FORGET_AFTER

    identity = viewer.identity(plan, index)
    fresh = Claim(
        plan.path,
        identity,
        executor or "",
        expires,
        board.last_sequence(plan, index),
        executor is None,
    )
    space.shared.save_claims([*filter(stays, board.all_claims), fresh])
