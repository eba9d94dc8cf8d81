"""`sync` and `archive`: mending a merge, rebuilding what is derived, and packing old days."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands import retention
from plansync.commands.decide import tick, untick
from plansync.commands.derive import derive
from plansync.commands.journal import Rewrite
from plansync.commands.receipts import Archived, Change
from plansync.commands.transaction import Transaction, again_if_edited
from plansync.commands.workspace import Workspace
from plansync.commands.writing import has_leftovers, open_transaction
from plansync.core.errors import Note, UsageError
from plansync.core.settings import BranchWrites
from plansync.core.text import count
from plansync.merge.mend import logs_mended_from_markers, logs_mended_from_parents, mended_texts
from plansync.records.history import OnProgress
from plansync.records.rows import Settled, SettledAs
from plansync.state.lost import Lost, beyond_doubt, lost_in, lost_reopenings
from plansync.state.snapshot import Snapshot
from plansync.state.task_edits import TaskEdit, Verb
from plansync.workflow.store import RunStore

PULL_REQUESTS_HINT = Note(
    "pull-requests",
    "A host runs no merge driver, so pull requests conflict there on STATE.md and the summaries.",
    fix='Take `branch_writes = "all"` out of plansync.toml.',
)


class _Mended(Struct, frozen=True):
    changed: list[str]
    warnings: list[Note]


class _Restored(Struct, frozen=True):
    changed: list[str]
    ticks: int = 0
    skips: int = 0
    reopenings: int = 0


def sync(
    workspace: Workspace, *, restore: bool, drop_due: bool, progress: OnProgress | None
) -> Change:
    workspace.snapshot_with_plans_or_logs()  # Stop if this is the wrong folder.
    with open_transaction(workspace, tidy=False) as transaction:
        if drop_due and transaction.writes is not BranchWrites.ALL:
            raise UsageError("--drop-due works only on the default branch.")
        changed = _mend_logs(transaction)
        workspace.history.reread(progress)
        mended = _mend_texts(transaction)
        changed += mended.changed
        hints = _hints_after_mending(workspace, changed)
        _settle(transaction, drop_due)
        restored = restore_ticks(transaction) if restore else _Restored([])
        transaction.touched_plans = None
        derive(transaction)
        changed += restored.changed + transaction.also_changed
        changed += _rebuild_runs(transaction)

    changed = list(dict.fromkeys(changed))
    sentences = [_headline(changed, transaction), *_about_settling(transaction.settled)]
    if restore:
        sentences.append(f"Restored {count(restored.ticks, 'tick')}.")
    if restored.skips:
        sentences.append(f"Restored {count(restored.skips, 'skip')}.")
    if restored.reopenings:
        sentences.append(f"Opened {count(restored.reopenings, 'reopened task')} again.")
    warnings = transaction.warnings + mended.warnings + hints
    if workspace.remote and not transaction.task_records:
        warnings += workspace.remote.tell()
    warnings += [unreadable.warning for unreadable in workspace.history.unreadable]
    return Change(" ".join(sentences), changed, warnings)


def _headline(changed: list[str], transaction: Transaction) -> str:
    if changed:
        return f"Updated {count(len(changed), 'file')}."
    if transaction.writes is not BranchWrites.ALL:
        return "Nothing needs mending. The derived files are written on the default branch."
    return "Everything is up to date."


def _about_settling(entries: list[Settled]) -> Iterator[str]:
    fates = [entry.fate for entry in entries]
    if made := fates.count(SettledAs.MADE):
        yield f"Settled {count(made, 'record')} from branches."
    if undone := fates.count(SettledAs.UNDONE):
        yield f"Took back {count(undone, 'reverted record')}."


def _hints_after_mending(workspace: Workspace, mended: list[str]) -> list[Note]:
    layout = workspace.layout
    is_derived = [path == layout.state_file or path.startswith(layout.summaries) for path in mended]
    if any(is_derived) and workspace.config.branch_writes is BranchWrites.ALL:
        return [PULL_REQUESTS_HINT]
    return []


@again_if_edited
def _settle(transaction: Transaction, drop_due: bool) -> None:
    transaction.snapshot()
    transaction.settle(gives_up_unmade=drop_due)


@again_if_edited
def _mend_logs(transaction: Transaction) -> list[str]:
    changed = []
    # Markers are the last resort, since git may have mixed the lines of two records around them.
    for mended_logs in (logs_mended_from_parents, logs_mended_from_markers):
        mends = mended_logs(transaction.workspace.layout)
        rewrites = [Rewrite(mend.path, mend.before, mend.after) for mend in mends]
        changed += transaction.commit(edits=rewrites).changed
    return changed


@again_if_edited
def _mend_texts(transaction: Transaction) -> _Mended:
    workspace = transaction.workspace
    transaction.snapshot()
    mends = mended_texts(workspace.layout, workspace.snapshot_as_written(transaction.plans))
    rewrites = [Rewrite(mend.path, mend.before, mend.after) for mend in mends]
    written = transaction.commit(edits=rewrites)
    warnings = written.warnings
    for mend in mends:
        if mend.has_conflicts_left:
            message = f"{mend.path} has conflicts in people's own text. Resolve them by hand."
            warnings.append(Note("conflict-markers", message))
    return _Mended(written.changed, warnings)


@again_if_edited
def restore_ticks(transaction: Transaction) -> _Restored:
    snapshot = transaction.snapshot()
    losses = [lost for plan in snapshot.progress.live_plans for lost in lost_in(snapshot, plan)]
    marks = [_restoring(lost, snapshot) for lost in beyond_doubt(snapshot, losses)]
    reopened = [
        task for plan in snapshot.progress.live_plans for task in lost_reopenings(snapshot, plan)
    ]
    written = transaction.commit(edits=marks + [untick(task, snapshot) for task in reopened])
    ticks = sum(edit.verb is Verb.TICK for edit in marks)
    return _Restored(written.changed, ticks, len(marks) - ticks, len(reopened))


def _restoring(lost: Lost, snapshot: Snapshot) -> TaskEdit:
    """The mark gets its own date again, and steps that were added since stay open."""
    row = lost.rows[0]
    if lost.is_a_skip:
        return TaskEdit(
            Verb.SKIP, snapshot.records.address(lost.task), row.logged_on, note=row.reason
        )
    steps = tuple(snapshot.records.identity(step) for step in lost.steps)
    return replace(tick(lost.task, row.logged_on, snapshot), only_steps=steps)


@again_if_edited
def _rebuild_runs(transaction: Transaction) -> list[str]:
    layout = transaction.workspace.layout
    store = RunStore(layout)
    rewrites = []
    for run in store.recount(transaction.workspace.history.days.all()).values():
        path = store.path(run.run_id)
        rewrites.append(Rewrite(path, layout.read(path), run.render()))
    return transaction.commit(edits=rewrites).changed


def archive(workspace: Workspace, *, dry_run: bool, progress: OnProgress | None) -> Archived:
    if workspace.writes_here() is BranchWrites.RECORDS:
        message = "Nothing is archived on a branch, since that would conflict."
        warning = Note("not-archived", message, fix="Run this on the default branch.")
        return Archived([], dry_run, [warning])
    due = retention.due_days(workspace)
    if dry_run or not (due or has_leftovers(workspace)):
        return Archived(due, dry_run, warnings=[])
    with open_transaction(workspace, tidy=False) as transaction:
        packed = retention.pack(workspace, retention.due_days(workspace), progress)
        workspace.history.refresh()  # So that the next command need not read those days again.
    return Archived(packed.days, dry_run=False, warnings=transaction.warnings + packed.warnings)
