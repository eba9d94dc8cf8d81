"""`plansync show`: all that is known about one task."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.workspace import Workspace
from plansync.core import files
from plansync.core.errors import InvalidInput
from plansync.core.git import FATAL, Repository
from plansync.plans.model import Task
from plansync.records.record import Record, known_fields, record_in
from plansync.records.rows import Row, RowStatus, in_order
from plansync.reports.commits import commits_of
from plansync.reports.last_run import AtWork, going_runs
from plansync.reports.needs import Need, need_of
from plansync.state.snapshot import Snapshot
from plansync.state.views import TaskView, view_of

_LINES_OF_OUTPUT = 20


class Step(Struct, frozen=True):
    """An attempt, or what a person did."""

    at: str
    status: str
    attempt: int
    executor: str | None
    cost_usd: float | None
    duration_ms: int | None
    evidence_source: str | None
    commit: str | None  # The one in which it landed.
    text: str = ""  # The whole error, question or note.
    evidence: str = ""
    output: str = ""  # The end of the check's.
    review: str = ""
    remarks: Sequence[str] = ()
    files: Sequence[str] = ()
    undeclared: Sequence[str] = ()
    change: str | None = None  # The ref that keeps a change which has not landed.
    agent_output: str | None = None  # The file with what its agent printed.
    undoes: str | None = None


class Story(Struct, frozen=True):
    task: TaskView
    text: str
    finished_in: str | None  # A branch or a worktree that has yet to be merged.
    need: Need | None
    at_work: AtWork | None
    steps: Sequence[Step]  # Oldest first.
    diff: str | None  # Of the latest change, whether it has landed or not.


def story_of(workspace: Workspace, snapshot: Snapshot, task: Task, *, with_diff: bool) -> Story:
    rows = rows_about(task, snapshot)
    commits = commits_of(workspace.layout, [row for row in rows if row.is_tick])
    steps = [_step(workspace, row, commits.get(row.id)) for row in rows]
    view = view_of(snapshot, task)
    runs = going_runs(workspace.layout).values()
    return Story(
        task=view,
        text=snapshot.scrubber.keys(task.text),
        finished_in=snapshot.claims.finished_elsewhere(task),
        need=need_of(snapshot, task),
        at_work=next((at for run in runs for at in run.workers if at.task == view.ref), None),
        steps=steps,
        diff=_diff_of(workspace, steps) if with_diff else None,
    )


def rows_about(task: Task, snapshot: Snapshot) -> list[Row]:
    """With those that have yet to reach this checkout."""
    shared = [shared.row for shared in snapshot.records.shared_about(task)]
    return in_order({row.id: row for row in (*shared, *snapshot.records.rows(task))}.values())


def whole_record(workspace: Workspace, row: Row, commit: str | None) -> Record | None:
    """From the logs, from a run that has yet to commit it, or from another branch."""
    if record := workspace.history.days.record(row):
        return record
    _, _, document = (files.read(f"{workspace.worktrees.from_runs}/{row.id}") or b"").partition(
        b"\n"
    )
    git = Repository.around(workspace.layout.root)
    if git and not document:
        commit = commit or commits_of(workspace.layout, [row]).get(row.id)
        path = f"{git.prefix}{workspace.layout.executions}/{row.file}"
        document = (commit and git.blobs([f"{commit}:{path}"])[0]) or b""
    with suppress(InvalidInput):
        if fields := known_fields(document):
            return record_in(fields)
    return None


def _step(workspace: Workspace, row: Row, commit: str | None) -> Step:
    step = Step(
        at=row.at,
        status="held" if row.awaits_review else row.status.value,
        attempt=row.attempt,
        executor=row.executor,
        cost_usd=row.cost_usd,
        duration_ms=row.duration_ms,
        evidence_source=row.evidence_source or None,
        commit=commit,
        text=row.reason,
    )
    record = whole_record(workspace, row, commit)
    if record is None:
        return step
    is_a_result = row.status in (RowStatus.SUCCESS, RowStatus.FAILURE, RowStatus.BLOCKED)
    output = record.verification.output if record.verification else ""
    return replace(
        step,
        text=record.reason,
        evidence=record.result.evidence.strip() if is_a_result else "",
        output="\n".join(output.rstrip().splitlines()[-_LINES_OF_OUTPUT:]),
        review=record.review,
        remarks=[remark for remark in record.remarks if remark != record.reason],
        files=record.files,
        undeclared=record.undeclared,
        change=record.kept.get("change"),
        agent_output=record.kept.get("output"),
        undoes=record.undoes or None,
    )


def _diff_of(workspace: Workspace, steps: list[Step]) -> str:
    git = Repository.around(workspace.layout.root)
    step = next((step for step in reversed(steps) if step.commit or step.change), None)
    commit = git and step and git.commit(step.commit or step.change or "")
    if not (git and step and commit):
        return ""
    layout = workspace.layout
    paths = [f":(literal){path}" for path in step.files] or [
        f":(exclude,literal){git.prefix}{path}" for path in (layout.logs, layout.state_file)
    ]
    diff = git.run("diff-tree", "-p", "-M", f"{commit}^", commit, "--", *paths, allow=[FATAL])
    return workspace.scrubber.keys(diff.decode("utf-8", "replace"))
