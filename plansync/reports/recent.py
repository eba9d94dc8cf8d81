"""`status --since`: what has landed, what failed and why, and what it cost."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.workspace import Workspace
from plansync.core import files
from plansync.core.errors import UsageError
from plansync.core.git import Repository
from plansync.core.text import one_line
from plansync.records.history import History
from plansync.records.in_git import rows_lacking_in
from plansync.records.rows import Evidence, Row, RowStatus, in_order
from plansync.records.summary import Counters
from plansync.reports.commits import commits_of
from plansync.reports.last_run import RunNote, last_runs, notes_on
from plansync.reports.needs import Need, expiring_claims, needs_in
from plansync.reports.since import Since
from plansync.state.snapshot import Snapshot

# Times, counts and ids differ between two failures that have one cause.
_FIGURE = re.compile(r"\b[0-9a-f]{7,}\b|\d+(?:\.\d+)?")


class RecentTask(Struct, frozen=True):
    task: str  # Its ref, or its plan's path if it has left that.
    title: str
    is_done: bool
    remark: str = ""
    evidence_source: str | None = None
    commit: str | None = None

    @property
    def deserves_a_look(self) -> bool:
        return bool(self.remark) or self.evidence_source == Evidence.CLAIMED


class Cause(Struct, frozen=True):
    """Failures that give the same reason."""

    reason: str
    failures: int
    tasks: Sequence[RecentTask]
    command: str


class Recent(Struct, frozen=True):
    since: str
    landed: Sequence[RecentTask]  # Oldest first.
    failed: Sequence[Cause]  # Those that still matter come first.
    needs_person: Sequence[Need]
    results: int
    total_cost_usd: float | None
    total_duration_ms: int
    runs: Sequence[RunNote]


def recent(workspace: Workspace, snapshot: Snapshot, since: str) -> Recent:
    try:
        span = Since(since, workspace.clock.now())
    except UsageError:
        span = Since(None, workspace.clock.now())
        rows = _rows_since_revision(workspace, snapshot.history, since)
    else:
        rows = _rows_in(span, snapshot.history)
    rows += [row for row in rows_from_runs(workspace, snapshot) if span.includes(row.at)]
    rows = in_order(row for row in rows if row.task)
    counters = Counters.total(map(Counters.of, rows))
    commits = commits_of(workspace.layout, [row for row in rows if row.is_tick])
    ticks = [_landed(snapshot, row, commits.get(row.id)) for row in rows if row.is_tick]
    landed = {(task.task, task.title): task for task in ticks if task.is_done}
    return Recent(
        since=since,
        landed=list(landed.values()),
        failed=_causes(snapshot, [row for row in rows if row.status is RowStatus.FAILURE]),
        needs_person=needs_in(snapshot) + expiring_claims(snapshot),
        results=counters.executed,
        total_cost_usd=counters.cost_usd,
        total_duration_ms=counters.duration_ms,
        runs=[
            note
            for name, run in last_runs(workspace.layout).items()
            if run.is_going or span.includes(run.at)
            for note in notes_on(workspace.layout, name, run)
        ],
    )


def rows_from_runs(workspace: Workspace, snapshot: Snapshot) -> list[Row]:
    """A run's records count before they reach the checkout."""
    ids = set(files.names(workspace.worktrees.from_runs))
    return [shared.row for shared in snapshot.records.shared if shared.row.id in ids]


def _rows_in(span: Since, history: History) -> list[Row]:
    days = filter(span.may_include_day, history.days.all())
    return [row for day in days for row in history.rows_of_day(day) if span.includes(row.at)]


def _rows_since_revision(workspace: Workspace, history: History, text: str) -> list[Row]:
    repository = Repository.around(workspace.layout.root)
    commit = repository and repository.commit(text)
    if not (repository and commit):
        kinds = "an age (12h, 7d), a date (2026-03-04) or a git revision"
        raise UsageError(f'--since takes {kinds}, and "{one_line(text, 60)}" is none.')
    return rows_lacking_in(commit, history, repository, workspace.layout)


def _landed(snapshot: Snapshot, tick: Row, commit: str | None) -> RecentTask:
    task = snapshot.records.locate(tick.address)
    landed = _task_of(snapshot, tick)
    if task and snapshot.claims.finished_elsewhere(task):
        landed = replace(landed, is_done=True)
    return replace(landed, evidence_source=tick.evidence_source or None, commit=commit)


def _task_of(snapshot: Snapshot, row: Row) -> RecentTask:
    assert row.task
    task = snapshot.records.task_of(row)
    if not snapshot.history.has_record(row):
        task = task or snapshot.records.locate(row.address)
    if task is None:
        return RecentTask(row.plan, row.task.title, row.is_tick, row.remark)
    return RecentTask(
        snapshot.ref(task), snapshot.title(task), snapshot.progress.is_done(task), row.remark
    )


def _causes(snapshot: Snapshot, failures: list[Row]) -> list[Cause]:
    alike = defaultdict(list)
    for row in failures:
        alike[_gist_of(row)].append(row)
    causes = [_cause_of(snapshot, rows) for rows in alike.values()]
    return sorted(causes, key=lambda cause: -sum(not task.is_done for task in cause.tasks))


def _gist_of(failure: Row) -> str:
    assert failure.task
    title = re.escape(failure.task.title)
    return _FIGURE.sub("0", re.sub(rf"\b{title}\b", "", failure.reason)).casefold()


def _cause_of(snapshot: Snapshot, rows: list[Row]) -> Cause:
    tasks = list(dict.fromkeys(_task_of(snapshot, row) for row in rows))
    tasks.sort(key=lambda task: task.is_done)
    command = f"plansync show {shlex.quote(tasks[0].task)}"
    if "#" not in tasks[0].task:  # It has left its plan.
        command = f"plansync log --task {shlex.quote(tasks[0].title)}"
    return Cause(rows[-1].reason or "no reason given", len(rows), tasks, command)
