"""A person's corrections: reopening a task, and closing or reopening a plan."""

from plansync.engine.decide import Header, decide_reopening, record_about_plan
from plansync.engine.receipts import Change
from plansync.engine.transaction import Transaction, Written, again_if_edited
from plansync.engine.workspace import Workspace
from plansync.engine.writing import open_transaction
from plansync.errors import Note, UsageError
from plansync.history.records import RecordType
from plansync.plans.discover import path_before_archiving
from plansync.plans.model import Plan
from plansync.schedule.idle import is_left_out
from plansync.schedule.lookup import find_task
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.views import view_of
from plansync.storage import files


def reopen_task(workspace: Workspace, name: str, plan_flag: str | None) -> Change:
    workspace.require_plan(plan_flag)
    with open_transaction(workspace) as transaction:
        change = _reopen_task(transaction, name, plan_flag)
    return _completed(change, transaction)


def close_plan(workspace: Workspace, name: str) -> Change:
    workspace.require_plan(name)
    with open_transaction(workspace) as transaction:
        snapshot = transaction.snapshot()
        plan = snapshot.plans.named(name)
        if snapshot.is_retired(plan):
            change = Change(f"{plan.path} is retired already.")
        else:
            written = _record(transaction, RecordType.CLOSE, plan, snapshot)
            message = f"Closed {plan.path}: its tasks are no longer offered or counted."
            change = _change(message, written)
    return _completed(change, transaction)


def reopen_plan(workspace: Workspace, name: str) -> Change:
    workspace.require_plan(name)
    with open_transaction(workspace) as transaction:
        snapshot = transaction.snapshot()
        plan = snapshot.plans.named(name)
        if path_before_archiving(plan.path):
            raise UsageError(
                f"{plan.path} is retired because it lies in an archive folder. "
                "Move it back to reopen it."
            )
        if snapshot.is_retired(plan):
            written = _record(transaction, RecordType.UNCLOSE, plan, snapshot)
            change = _change(f"Reopened {plan.path}.", written)
        else:
            change = Change(f"{plan.path} is live already.")
    return _completed(change, transaction)


@again_if_edited
def _reopen_task(transaction: Transaction, name: str, plan_flag: str | None) -> Change:
    snapshot = transaction.snapshot()
    task = find_task(snapshot, name, snapshot.plans.chosen_by(plan_flag)).task
    decision = decide_reopening(task, snapshot, _header(transaction, snapshot))
    written = transaction.commit([decision.record], decision.edits)
    change = _change(f"Reopened {snapshot.ref(task)}: {snapshot.title(task)}", written)

    snapshot = transaction.snapshot_after_commit()
    reopened = snapshot.locate(decision.record.address)
    if reopened is None:
        return change  # Someone has removed it in this very moment.
    if is_left_out(reopened):
        message = "`next` leaves this task out: it is optional, an aside, or under a ticked parent."
        change.warnings.append(Note("not-offered", message))
    return change._replace(task=view_of(snapshot, reopened))


def _record(
    transaction: Transaction, record_type: RecordType, plan: Plan, snapshot: Snapshot
) -> Written:
    record = record_about_plan(record_type, plan, snapshot, _header(transaction, snapshot))
    return transaction.commit([record])


def _header(transaction: Transaction, snapshot: Snapshot) -> Header:
    clock = transaction.workspace.clock
    return Header(
        id=files.unique(),
        logged_at=clock.now().isoformat(),
        sequence=clock.sequence_after(snapshot.last_sequence),
    )


def _change(message: str, written: Written) -> Change:
    return Change(message, written.changed, written.warnings, record=written.records[0])


def _completed(change: Change, transaction: Transaction) -> Change:
    """With what the transaction did on its way in and out."""
    return change._replace(
        changed=change.changed + transaction.derived.changed,
        warnings=change.warnings + transaction.all_warnings,
    )
