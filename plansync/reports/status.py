"""Where a project stands: progress, what needs attention, and what comes next."""

import os
from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from plansync.commands import unchecked
from plansync.commands.retention import due_days
from plansync.commands.workspace import Workspace
from plansync.core.errors import Note
from plansync.core.settings import BranchWrites
from plansync.core.text import count
from plansync.install.health import clone_warnings
from plansync.plans.model import Plan, Task
from plansync.records.state_block import Share
from plansync.records.summary import Counters
from plansync.reports.last_run import LastRun, going_runs
from plansync.reports.needs import expiring_claims
from plansync.reports.recent import Recent, recent
from plansync.state.idle import (
    Decided,
    Reason,
    decided_plans,
    left_out_of,
    why_idle,
    why_it_needs_a_person,
)
from plansync.state.progress import State
from plansync.state.snapshot import Snapshot
from plansync.state.state_text import progress_by_stage
from plansync.state.views import (
    RemoteView,
    TaskView,
    optional_view_of,
    view_of,
    warnings_before_offering,
)
from plansync.state.warnings import (
    warnings_about_files,
    warnings_about_gone_tasks,
    warnings_about_old_plans,
    warnings_about_order,
)
from plansync.storage.layout import JOURNAL, QUEUE, Layout

_MOST_URGENT_FIRST = (
    State.ESCALATED,
    State.REVIEW,
    State.BLOCKED,
    State.FAILING,
    State.NEEDS_PERSON,
    State.CLAIMED,
    State.WAITING,
)
_MAX_BAD_RECORDS_SHOWN = 5
_MAX_REMARKS_SHOWN = 5
FOR_A_PERSON = "meant for a person"  # The reason, where the task itself says so.


class PhaseShare(Struct, frozen=True):
    name: str
    done: int
    total: int


class Attention(Struct, frozen=True):
    """An open task that is in trouble, held by someone, or meant for a person."""

    task: TaskView
    attempts: int
    reason: str


class Remark(Struct, frozen=True):
    """A warning on a success that still stands."""

    task: TaskView
    at: str
    text: str


class Status(Struct, frozen=True):
    """Totals cover the live plans; the result counters cover all history."""

    tasks_total: int
    tasks_done: int
    plans_total: int
    plans_done: int
    plans_retired: int
    phases: list[PhaseShare]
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
    left_out: Mapping[str, int] = {}  # The open boxes that do not count.
    decided: Sequence[Decided] = ()  # The plans on which a framework overrules the boxes.
    remarks: Sequence[Remark] = ()  # On the latest successes that have any.
    total_cost_usd: float | None = None
    total_input_tokens: int | None = None
    total_output_tokens: int | None = None
    ticks_due: int = 0  # They count already, though their boxes are not written yet.
    remote: RemoteView | None = None
    recent: Recent | None = None  # With `since`.
    ticks_unchecked: int = 0  # They rest on an agent's word.
    live_runs: Sequence[LastRun] = ()


def status(
    workspace: Workspace,
    snapshot: Snapshot,
    since: str | None = None,
    *,
    is_of_one_plan: bool = False,
) -> Status:
    plans = [snapshot.progress.of(plan) for plan in snapshot.progress.plans_with_tasks]
    tasks = Share.sum(plans)
    ready = snapshot.schedule.first_ready()
    warnings = warnings_about_order(snapshot) + warnings_about_old_plans(snapshot)
    reason = None
    message = None
    if ready:
        warnings += warnings_before_offering(snapshot, ready)
    else:
        idle = why_idle(snapshot, only=next(iter(snapshot.plans)) if is_of_one_plan else None)
        reason = idle.reason.value
        message = idle.message
    unreadable = snapshot.history.unreadable[:_MAX_BAD_RECORDS_SHOWN]
    warnings += [record.warning for record in unreadable]
    if not is_of_one_plan:
        warnings += warnings_about_gone_tasks(snapshot)
    if not (is_of_one_plan or reason == Reason.COMPLETE):  # Its message has them then.
        warnings += warnings_about_files(snapshot.plans)
    warnings += _storage_warnings(workspace.layout)
    warnings += unchecked.warnings(workspace.layout, snapshot)
    due = workspace.due_in(snapshot.plans)
    if due:
        warnings += [unmade.warning for unmade in due.unmade]
    if not since:
        expiring = expiring_claims(snapshot)
        warnings += [Note("claim-expiring", f"{need.task}: {need.reason}") for need in expiring]
    warnings += clone_warnings(workspace.layout)
    trend = trend_of(snapshot)
    return Status(
        tasks_total=tasks.total,
        tasks_done=tasks.done,
        plans_total=len(plans),
        plans_done=sum(not plan.open for plan in plans),
        plans_retired=len(snapshot.progress.retired_plans),
        phases=_phases(snapshot),
        attention=_attention(snapshot),
        next=optional_view_of(snapshot, ready),
        reason=reason,
        message=message,
        trend=trend.value if trend else None,
        archive_due=due_days(workspace) if workspace.writes_here() is BranchWrites.ALL else [],
        warnings=warnings,
        left_out=left_out_of(snapshot, snapshot.progress.live_plans),
        decided=decided_plans(snapshot),
        remarks=_remarks(snapshot),
        recent=recent(workspace, snapshot, since) if since else None,
        remote=workspace.remote.view(snapshot) if workspace.remote else None,
        live_runs=list(going_runs(workspace.layout).values()),
        ticks_unchecked=_count_unchecked(snapshot),
        ticks_due=len(due.settled) if due else 0,
        **snapshot.history.totals.published(),
        **snapshot.history.totals.published_usage(),
    )


def _count_unchecked(snapshot: Snapshot) -> int:
    ticks = 0
    for plan in snapshot.progress.live_plans:
        for recorded in snapshot.plan_records.of(plan):
            for row in snapshot.history.unchecked_successes(recorded.key):
                task = snapshot.records.task_of(row)
                if task and task.is_done:
                    ticks += snapshot.records.history_of(task).successes[-1:] == (row,)
    return ticks


def _remarks(snapshot: Snapshot) -> list[Remark]:
    remarks = []
    for row in snapshot.history.latest_with_remarks(_MAX_REMARKS_SHOWN):
        task = snapshot.records.task_of(row)
        if (
            task
            and not snapshot.progress.is_retired(task.plan)
            and snapshot.records.history_of(task).latest == row
        ):
            remarks.append(Remark(view_of(snapshot, task), row.at, row.remark))
    return remarks


def _phases(snapshot: Snapshot) -> list[PhaseShare]:
    return [
        PhaseShare(snapshot.scrubber.keys(name), share.done, share.total)
        for name, share in progress_by_stage(snapshot).items()
    ]


def _attention(snapshot: Snapshot) -> list[Attention]:
    items = []
    for plan in snapshot.progress.live_plans:
        for task in _may_need_attention(snapshot, plan):
            if reason := _why_it_needs_attention(snapshot, task):
                attempts = snapshot.records.history_of(task).attempts
                items.append(Attention(view_of(snapshot, task), attempts, reason))
    return sorted(items, key=lambda item: _MOST_URGENT_FIRST.index(State(item.task.state)))


def _may_need_attention(snapshot: Snapshot, plan: Plan) -> list[Task]:
    tasks = set(snapshot.records.kept_open(plan))
    if snapshot.progress.of(plan).open:
        for task, slot in snapshot.schedule.slots(plan).items():
            if slot.state in (State.NEEDS_PERSON, State.CLAIMED):
                tasks.add(task)
    return sorted(tasks, key=lambda task: task.index)


def _why_it_needs_attention(snapshot: Snapshot, task: Task) -> str | None:
    state = snapshot.schedule.state(task)
    if state is State.DONE or task.is_dropped:
        return None
    if place := snapshot.claims.finished_elsewhere(task):
        return f"finished in {place}; merge it here"
    if state is State.CLAIMED and (claim := snapshot.claims.holding(task)):
        return f"held by {claim.holder}"
    if state is State.NEEDS_PERSON:
        return why_it_needs_a_person(snapshot, task).removeprefix("is ")
    if failing := snapshot.progress.failure_state(task):
        return _with_advice(snapshot, task, snapshot.progress.cause_of(failing, task))
    return None


def _with_advice(snapshot: Snapshot, task: Task, cause: str) -> str:
    block = snapshot.records.history_of(task).block
    if block and (why := snapshot.progress.blockers_of(block).why_a_person_is_needed):
        return f"{cause} (It needs a person: {why}. `plansync reopen` frees it.)"
    return cause


def _storage_warnings(layout: Layout) -> list[Note]:
    warnings = []
    logs = layout.absolute(layout.logs)
    if os.path.isdir(logs) and not os.access(logs, os.R_OK | os.X_OK):
        message = f"{layout.logs}/ cannot be read, so its records are not counted."
        warnings.append(Note("storage", message))
    unfinished = 0
    if layout.names(QUEUE):
        from plansync.commands import queue

        waiting = queue.waiting_for_other_branches(layout)
        warnings += waiting.values()
        unfinished = len(queue.paths_in_queue(layout)) - len(waiting)
    if layout.names(JOURNAL):
        unfinished += 1
    if unfinished:
        message = f"{count(unfinished, 'write')} not finished yet."
        fix = "`plansync sync`, or any writing command, finishes that."
        warnings.append(Note("unfinished", message, fix=fix))
    return warnings


# The trend: the mean time of the last two finished plans, against that of the three before.

_RECENT_PLANS = 2
_EARLIER_PLANS = 3
_PLANS_NEEDED = _RECENT_PLANS + _EARLIER_PLANS
_MARGIN = 0.2


class Trend(StrEnum):
    IMPROVING = "improving"
    STABLE = "stable"
    DECLINING = "declining"


class _Timed(Struct, frozen=True, order=True):
    finished_at: float
    path: str
    duration_ms: int


def trend_of(snapshot: Snapshot) -> Trend | None:
    finished = list(filter(snapshot.progress.is_complete, snapshot.plans))
    if len(finished) < _PLANS_NEEDED:
        return None
    timed = sorted(filter(None, (_timed(snapshot, plan) for plan in finished)))
    durations = [plan.duration_ms for plan in timed[-_PLANS_NEEDED:]]
    if len(durations) < _PLANS_NEEDED:
        return None
    earlier = sum(durations[:_EARLIER_PLANS]) / _EARLIER_PLANS
    recent = sum(durations[_EARLIER_PLANS:]) / _RECENT_PLANS
    if abs(recent - earlier) <= _MARGIN * earlier:
        return Trend.STABLE
    if recent < earlier:
        return Trend.IMPROVING
    return Trend.DECLINING


def _timed(snapshot: Snapshot, plan: Plan) -> _Timed | None:
    totals = snapshot.records.totals_of(plan)
    counters = Counters.total(part.counters for part in totals)
    if not counters.timed:
        return None
    finished_at = max(part.last_success for part in totals)
    return _Timed(finished_at, plan.path, counters.duration_ms)
