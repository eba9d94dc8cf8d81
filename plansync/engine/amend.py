"""A person's corrections: reopening a task, and closing, reopening or restarting a plan."""

from plansync.engine.decide import Header, decide_reopening, record_about_plan, record_of_restart
from plansync.engine.edits import Rewrite
from plansync.engine.receipts import Change
from plansync.engine.transaction import Transaction, Written, again_if_edited
from plansync.engine.workspace import Workspace
from plansync.engine.writing import open_transaction
from plansync.errors import Note, UsageError
from plansync.history.records import RecordType
from plansync.plans import edit
from plansync.plans.discover import path_before_archiving
from plansync.plans.model import Plan
from plansync.schedule.idle import is_left_out
from plansync.schedule.lookup import find_task
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.views import view_of
from plansync.storage import files
from plansync.text import count


def reopen_task(workspace: Workspace, name: str, plan_flag: str | None) -> Change:
    workspace.require_plan(plan_flag)
    with open_transaction(workspace) as transaction:
        change = _reopen_task(transaction, name, plan_flag)
    return completed(change, transaction)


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
            change = change_of(message, written)
    return completed(change, transaction)


def reopen_plan(workspace: Workspace, name: str) -> Change:
    workspace.require_plan(name)
    with open_transaction(workspace) as transaction:
        snapshot = transaction.snapshot()
        plan = snapshot.plans.named(name)
        _require_not_archived(plan, "reopen")
        if snapshot.is_retired(plan):
            written = _record(transaction, RecordType.UNCLOSE, plan, snapshot)
            change = change_of(f"Reopened {plan.path}.", written)
        else:
            change = Change(f"{plan.path} is live already.")
    return completed(change, transaction)


def restart_plan(workspace: Workspace, name: str) -> Change:
    workspace.require_plan(name)
    with open_transaction(workspace) as transaction:
        change = _restart_plan(transaction, name)
    return completed(change, transaction)


@again_if_edited
def _restart_plan(transaction: Transaction, name: str) -> Change:
    snapshot = transaction.snapshot()
    plan = snapshot.plans.named(name)
    _require_not_archived(plan, "restart")
    record = record_of_restart(plan, snapshot, new_header(transaction, snapshot))
    opened = Rewrite(plan.path, plan.data, edit.untick_all(plan).data)
    written = transaction.commit([record], [opened])
    tasks = count(snapshot.progress(plan).total, "task")
    return change_of(f"Restarted {plan.path}, with {tasks} open.", written)


def _require_not_archived(plan: Plan, verb: str) -> None:
    if path_before_archiving(plan.path):
        raise UsageError(
            f"{plan.path} is retired because it lies in an archive folder. "
            f"Move it back to {verb} it."
        )


@again_if_edited
def _reopen_task(transaction: Transaction, name: str, plan_flag: str | None) -> Change:
    snapshot = transaction.snapshot()
    task = find_task(snapshot, name, snapshot.plans.chosen_by(plan_flag)).task
    decision = decide_reopening(task, snapshot, new_header(transaction, snapshot))
    written = transaction.commit([decision.record], decision.edits)
    change = change_of(f"Reopened {snapshot.ref(task)}: {snapshot.title(task)}", written)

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
    record = record_about_plan(record_type, plan, snapshot, new_header(transaction, snapshot))
    return transaction.commit([record])


def new_header(transaction: Transaction, snapshot: Snapshot) -> Header:
    clock = transaction.workspace.clock
    return Header(
        id=files.unique(),
        logged_at=clock.now().isoformat(),
        sequence=clock.sequence_after(snapshot.last_sequence),
    )


def change_of(message: str, written: Written) -> Change:
    return Change(message, written.changed, written.warnings, record=written.records[0])


def completed(change: Change, transaction: Transaction) -> Change:
    """With what the transaction did on its way in and out."""
    return change._replace(
        changed=change.changed + transaction.derived.changed,
        warnings=change.warnings + transaction.all_warnings,
    )
