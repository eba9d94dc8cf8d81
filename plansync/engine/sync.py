"""`plansync sync`: mending what a merge left behind, and rebuilding everything derived."""

from typing import NamedTuple

from plansync.engine.decide import tick, untick
from plansync.engine.derive import derive
from plansync.engine.edits import Rewrite, TaskEdit
from plansync.engine.receipts import Change
from plansync.engine.transaction import Transaction, again_if_edited
from plansync.engine.workspace import Workspace
from plansync.engine.writing import open_transaction
from plansync.errors import Note
from plansync.history.history import Progress
from plansync.merge import leftovers
from plansync.schedule.lost import LostTick, lost_reopenings, lost_ticks
from plansync.schedule.snapshot import Snapshot
from plansync.text import count
from plansync.workflow.store import RunStore


class _Mended(NamedTuple):
    changed: list[str]
    warnings: list[Note]


class _Restored(NamedTuple):
    changed: list[str]
    ticks: int = 0
    reopenings: int = 0


def sync(workspace: Workspace, *, restore: bool, progress: Progress | None) -> Change:
    workspace.snapshot_with_plans_or_logs()  # Stop if this is the wrong folder.
    with open_transaction(workspace, tidy=False) as transaction:
        changed = _mend_logs(transaction)
        workspace.history.reread(progress)
        mended = _mend_texts(transaction)
        restored = _Restored([])
        if restore:
            restored = _restore_ticks(transaction)
        transaction.touched_plans = None
        derive(transaction)
        changed += mended.changed + restored.changed + transaction.derived.changed
        changed += _rebuild_runs(transaction)

    changed = list(dict.fromkeys(changed))
    message = "Everything is up to date."
    if changed:
        message = f"Updated {count(len(changed), 'file')}."
    if restore:
        message += f" Restored {count(restored.ticks, 'tick')}."
    if restored.reopenings:
        message += f" Opened {count(restored.reopenings, 'reopened task')} again."
    warnings = transaction.all_warnings + mended.warnings
    warnings += [unreadable.warning for unreadable in workspace.history.unreadable]
    return Change(message, changed, warnings)


@again_if_edited
def _mend_logs(transaction: Transaction) -> list[str]:
    mends = leftovers.mended_logs(transaction.workspace.layout)
    rewrites = [Rewrite(mend.path, mend.before, mend.after) for mend in mends]
    return transaction.commit(edits=rewrites).changed


@again_if_edited
def _mend_texts(transaction: Transaction) -> _Mended:
    mends = leftovers.mended_texts(transaction.workspace.layout, transaction.snapshot())
    rewrites = [Rewrite(mend.path, mend.before, mend.after) for mend in mends]
    written = transaction.commit(edits=rewrites)
    warnings = written.warnings
    for mend in mends:
        if mend.has_conflicts_left:
            message = f"{mend.path} has conflicts in people's own text. Resolve them by hand."
            warnings.append(Note("conflict-markers", message))
    return _Mended(written.changed, warnings)


@again_if_edited
def _restore_ticks(transaction: Transaction) -> _Restored:
    snapshot = transaction.snapshot()
    ticks: list[TaskEdit] = []
    unticks: list[TaskEdit] = []
    for plan in snapshot.live_plans:
        ticks += [_restoring(lost, snapshot) for lost in lost_ticks(snapshot, plan)]
        unticks += [untick(task, snapshot) for task in lost_reopenings(snapshot, plan)]
    written = transaction.commit(edits=ticks + unticks)
    return _Restored(written.changed, len(ticks), len(unticks))


def _restoring(lost: LostTick, snapshot: Snapshot) -> TaskEdit:
    """The tick gets its recorded date, and steps that were added since stay open."""
    steps = tuple(snapshot.identity(step) for step in lost.steps)
    return tick(lost.task, lost.success.logged_on, snapshot)._replace(only_steps=steps)


@again_if_edited
def _rebuild_runs(transaction: Transaction) -> list[str]:
    layout = transaction.workspace.layout
    store = RunStore(layout)
    rewrites = []
    for run in store.recount(transaction.workspace.history.days.all()).values():
        path = store.path(run.run_id)
        rewrites.append(Rewrite(path, layout.read(path), run.render()))
    return transaction.commit(edits=rewrites).changed
