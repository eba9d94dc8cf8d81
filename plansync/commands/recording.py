"""The way of one valid result: match, decide, commit, answer."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from plansync.commands.decide import decide
from plansync.commands.journal import Rewrite
from plansync.commands.matching import Duplicate, match
from plansync.commands.receipts import Outcome, Receipt, Route
from plansync.commands.submission import Options, Submission
from plansync.commands.transaction import Transaction, again_if_edited
from plansync.commands.workspace import Workspace
from plansync.core.errors import Note
from plansync.core.settings import BranchWrites
from plansync.core.text import decode, readable, split_lines
from plansync.plans.model import Plan, Task
from plansync.records.record import Record
from plansync.records.rows import Row
from plansync.results.model import ResultStatus, Validation
from plansync.state.idle import left_out_of
from plansync.state.snapshot import Snapshot
from plansync.state.task_edits import apply_where_found
from plansync.state.views import TaskView, feedback_on, optional_view_of, view_of
from plansync.state.wholes import first_offered


@again_if_edited
def record_result(
    transaction: Transaction,
    submission: Submission,
    other_log_files: Mapping[str, bytes] | None = None,
) -> Receipt:
    """`other_log_files` are written in the same commit."""
    snapshot = transaction.snapshot()
    try:
        record, task = match(submission, snapshot)
    except Duplicate as resent:
        # The first delivery may have been cut short before the derived files were written.
        transaction.needs_deriving = True
        transaction.touch([resent.earlier.plan])
        written = transaction.commit(other_log_files=other_log_files)
        return duplicate(submission, resent.earlier, snapshot, written.warnings)

    record, edits = decide(record, task, snapshot, whole=submission.options.whole)
    written = transaction.commit([record], edits, other_log_files)

    snapshot = transaction.snapshot_after_commit()
    task_now = snapshot.records.locate(record.address)
    receipt = _receipt(Outcome.RECORDED, record, task_now, record.warnings or (), snapshot)
    unreadable = snapshot.plans.unreadable.values()
    receipt.warnings.extend(written.warnings)
    receipt.warnings.extend(replace(error.note, code="unreadable-plan") for error in unreadable)
    return replace(
        receipt,
        record=written.record,
        changed=written.changed,
        tick_due=bool(edits) and transaction.writes is BranchWrites.RECORDS,
        next=_next_task(submission.options, task_now, snapshot),
    )


def preview(workspace: Workspace, submission: Submission) -> Receipt:
    """A dry run: the same way, without the commit."""
    snapshot = workspace.snapshot()
    record, task = match(submission, snapshot)
    record, edits = decide(record, task, snapshot, whole=submission.options.whole)

    edited = apply_where_found(task.plan, edits)
    rewrites = [Rewrite(edited.path, task.plan.data, edited.data)]
    writes = workspace.writes_here()
    if writes is BranchWrites.RECORDS:
        rewrites = []
    if snapshot.config.companions and writes is BranchWrites.ALL:
        rewrites += _companion_rewrites(edited, snapshot, workspace)
    receipt = _receipt(Outcome.DRY_RUN, record, task, record.warnings or (), snapshot)
    return replace(receipt, diff=snapshot.scrubber.keys("".join(map(diff_of, rewrites))))


def duplicate(
    submission: Submission, earlier: Row, snapshot: Snapshot, warnings: list[Note]
) -> Receipt:
    task = snapshot.records.task_of(earlier) or snapshot.records.locate(earlier.address)
    receipt = _receipt(Outcome.DUPLICATE, earlier, task, submission.record.warnings or (), snapshot)
    receipt.warnings.extend(warnings)
    return replace(
        receipt,
        record=snapshot.history.days.whereabouts(earlier.file),
        next=_next_task(submission.options, task, snapshot),
    )


def add_side_effects(receipts: list[Receipt], transaction: Transaction) -> None:
    """Add what a transaction did on its way in and out. Call it after the block."""
    new = [receipt for receipt in receipts if receipt.outcome == Outcome.RECORDED]
    for receipt in new or receipts[-1:]:
        receipt.changed.extend(transaction.also_changed)
    receipts[-1].warnings.extend(transaction.warnings)


def _receipt(
    outcome: Outcome,
    record: Record | Row,
    task: Task | None,
    warnings: Sequence[Note],
    snapshot: Snapshot,
) -> Receipt:
    status = ResultStatus(record.status)
    receipt = Receipt(
        outcome=outcome.value,
        validation=Validation.of_accepted(warnings).value,
        status=status.value,
        route=_route(status, record.attempt, snapshot.config.max_attempts).value,
        attempt=record.attempt,
        warnings=list(warnings),
    )
    if task:
        receipt = replace(receipt, plan=task.plan.path, task=view_of(snapshot, task))
    if task and status is ResultStatus.FAILURE:
        receipt = replace(receipt, feedback=feedback_on(snapshot, task))
    is_in_the_plan = status is ResultStatus.SUCCESS and outcome is not Outcome.DRY_RUN
    if is_in_the_plan:
        receipt = replace(receipt, evidence_source=record.evidence_source or None)
    if task and is_in_the_plan and snapshot.progress.is_complete(task.plan):
        receipt = replace(receipt, plan_complete=True, left_out=left_out_of(snapshot, [task.plan]))
    return receipt


def _route(status: ResultStatus, attempt: int, max_attempts: int) -> Route:
    if status is ResultStatus.SUCCESS:
        return Route.NEXT
    if status is ResultStatus.BLOCKED:
        return Route.REORDER
    if attempt >= max_attempts:
        return Route.ESCALATE
    return Route.RETRY


def _next_task(options: Options, task: Task | None, snapshot: Snapshot) -> TaskView | None:
    only = task.plan if task and options.plan else None
    return optional_view_of(snapshot, first_offered(snapshot, only, whole=options.whole))


def _companion_rewrites(edited: Plan, snapshot: Snapshot, workspace: Workspace) -> list[Rewrite]:
    from plansync.commands.companions import update_for

    plans = [edited if plan.path == edited.path else plan for plan in snapshot.plans]
    afterwards = workspace.snapshot_of(snapshot.plans.replaced_by(plans))
    return update_for([edited], afterwards, workspace.layout, workspace.clock.now()).rewrites


def diff_of(rewrite: Rewrite) -> str:
    from difflib import unified_diff

    path = rewrite.path
    before = _with_plain_endings(rewrite.before, path)
    after = _with_plain_endings(rewrite.after, path)
    return readable("".join(unified_diff(before, after, f"a/{path}", f"b/{path}", n=1)))


def _with_plain_endings(data: bytes | None, path: str) -> list[str]:
    text = decode(data or b"", path)
    return [line.rstrip("\r\n") + "\n" for line in split_lines(text)]
