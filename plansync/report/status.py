"""Where a project stands: progress, what needs attention, and what comes next."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from plansync.engine.workspace import Workspace
from plansync.errors import Note
from plansync.history.days import overdue
from plansync.plans.model import Plan
from plansync.report.metrics import trend
from plansync.schedule.stages import Stages
from plansync.schedule.views import TaskView, Viewer
from plansync.storage.layout import JOURNAL, QUEUE
from plansync.text import count

_MOST_URGENT_FIRST = ("escalated", "blocked", "failing", "needs_person", "claimed", "waiting")


class Progress(NamedTuple):
    name: str
    done: int
    total: int


class Attention(NamedTuple):
    """An open task that is in trouble, held by someone, or meant for a person."""

    task: TaskView
    attempts: int
    reason: str


class Status(NamedTuple):
    """Totals cover the live plans; the result counters cover all history."""

    tasks_total: int
    tasks_done: int
    plans_total: int
    plans_done: int
    plans_retired: int
    phases: list[Progress]
    attention: list[Attention]
    next: TaskView | None
    reason: str | None  # Why there is no next task, and a sentence about it.
    message: str | None
    trend: str | None
    archive_due: list[str]
    warnings: list[Note]
    tasks_executed: int
    tasks_succeeded: int
    tasks_failed: int
    tasks_blocked: int
    total_retries: int
    success_rate: float | None
    total_duration_ms: int
    average_duration_ms: float | None
    files_modified_count: int


def status(space: Workspace, viewer: Viewer) -> Status:
    board = viewer.board
    plans = [board.progress(plan) for plan in board.live if plan.outline.tally]
    hit = next(viewer.schedule.offered(), None)
    ready, lost = (viewer.task(*hit), viewer.lost_tick(*hit)) if hit else (None, [])
    reason, message = (None, None) if ready else viewer.why_none(None)
    attention = [found for plan in board.live for found in _attention(viewer, plan)]
    return Status(
        tasks_total=sum(total for _, total in plans),
        tasks_done=sum(done for done, _ in plans),
        plans_total=len(plans),
        plans_done=sum(done == total for done, total in plans),
        plans_retired=len(board.retired),
        phases=[
            Progress(space.scrubber.keys(name), *own)
            for name, own in Stages(board).progress().items()
        ],
        attention=sorted(attention, key=lambda found: _MOST_URGENT_FIRST.index(found.task.state)),
        next=ready,
        reason=reason,
        message=message,
        trend=trend(board),
        archive_due=overdue(space.layout, space.now(), space.config.retention_days),
        warnings=viewer.schedule.warnings() + lost + _store_warnings(space),
        **board.ledger.totals.published(),
    )


def _attention(viewer: Viewer, plan: Plan) -> Iterator[Attention]:
    board = viewer.board
    done, total = board.progress(plan)
    slots = viewer.schedule.slots(plan) if done < total else {}
    held = {index for index, slot in slots.items() if slot.state in ("needs_person", "claimed")}
    for index in sorted(held | board.troubled(plan)):
        task, standing, claim = (
            viewer.task(plan, index),
            board.standing(plan, index),
            board.claim(plan, index),
        )
        if task.done:
            continue
        if worktree := board.finished_elsewhere(plan, index):
            reason = f"finished in the worktree {worktree}; merge it here"
        elif task.state == "claimed" and claim:
            reason = f"held by {claim.executor}"
        elif task.state == "needs_person":
            reason = "meant for a person"
        elif trouble := board.trouble(plan, index):
            reason = standing.reason(trouble)
        else:
            continue
        yield Attention(task, standing.attempts, reason)


def _store_warnings(space: Workspace) -> list[Note]:
    notes = [
        Note("bad-record", f"{path} is not counted. {cause}")
        for path, cause in space.ledger.unreadable[:5]
    ]
    if os.path.isdir(logs := space.layout.absolute(space.layout.logs)) and not os.access(
        logs, os.R_OK | os.X_OK
    ):
        notes.append(
            Note("storage", f"{space.layout.logs}/ cannot be read, so its records are not counted.")
        )
    if waiting := len(space.layout.names(QUEUE)) + bool(space.layout.names(JOURNAL)):
        message = f"{count(waiting, 'write')} not finished yet."
        notes.append(
            Note(
                "unfinished", message, fix="`plansync sync`, or any writing command, finishes that."
            )
        )
    return notes
