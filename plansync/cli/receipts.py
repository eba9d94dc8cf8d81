"""Receipts in words."""

from collections.abc import Iterator

from plansync.cli.output import Output, candidate_line, place_of, short_name
from plansync.commands.receipts import CaptureReceipt, Change, Outcome, Receipt, Route
from plansync.records.rows import Evidence
from plansync.results.model import ResultStatus
from plansync.state.idle import sentence_about

_WORD_BY_STATUS: dict[str | None, str] = {
    ResultStatus.SUCCESS: "Done",
    ResultStatus.FAILURE: "Failed",
    ResultStatus.BLOCKED: "Blocked",
}
_PREFIX_BY_OUTCOME: dict[str, str] = {
    Outcome.DUPLICATE: "Already recorded. ",
    Outcome.DRY_RUN: "Dry run. ",
    Outcome.QUEUED: "Queued. ",
}

# These can explain a refusal: a misspelt field, for example, leaves the real one missing.
_WARNINGS_SHOWN_WITH_ERRORS = ("unknown-field", "repaired")


def refusal(receipt: Receipt | CaptureReceipt) -> Iterator[str]:
    """The lines for a receipt that has errors."""
    first_error, *other_errors = receipt.errors
    yield str(first_error)
    for error in other_errors:
        yield f"  {error}"
    for candidate in receipt.candidates:
        yield candidate_line(candidate)
    for warning in receipt.warnings:
        if warning.code in _WARNINGS_SHOWN_WITH_ERRORS:
            yield f"  warning: {warning}"
    if receipt.kept:
        yield f"  Nothing was changed. The input is kept in {receipt.kept}."


def acceptance(receipt: Receipt) -> Iterator[str]:
    """The lines for a receipt that has no errors."""
    yield _headline(receipt)
    path = receipt.record or receipt.kept
    if path:
        yield f"  record: {path}"
    if receipt.evidence_source == Evidence.CLAIMED:
        yield "  unchecked: this tick rests on the agent's word, as no [verify] command ran"
    if receipt.tick_due:
        yield "  The box is ticked once this record is on the default branch."
    for warning in receipt.warnings:
        yield f"  warning: {warning}"
    yield from _about_this_task(receipt)
    yield from _about_the_next_task(receipt)
    if receipt.diff:
        yield receipt.diff.rstrip("\n")


def _headline(receipt: Receipt) -> str:
    prefix = _PREFIX_BY_OUTCOME.get(receipt.outcome, "")
    opening = prefix + _WORD_BY_STATUS[receipt.status]
    task = receipt.task
    if task is None:
        return f"{opening}: a task that has left its plan"
    return f"{opening}: {short_name(task)} ({place_of(task)})"


def _about_this_task(receipt: Receipt) -> Iterator[str]:
    failed = f"attempt {receipt.attempt} failed"
    if receipt.route == Route.RETRY:
        yield f"  retry: {failed}; try the task again"
    elif receipt.route == Route.ESCALATE and receipt.task:
        command = f"plansync reopen '{receipt.task.ref}'"
        yield f"  escalate: {failed}; it waits for a person and `{command}`"
    elif receipt.route == Route.REORDER:
        yield "  reorder: leave this task and take another"


def _about_the_next_task(receipt: Receipt) -> Iterator[str]:
    if receipt.route == Route.RETRY:
        return
    if receipt.plan_complete:
        yield f"  {receipt.plan} is complete. {sentence_about(receipt.left_out or {})}".rstrip()
    if receipt.next:
        yield f"  next: {receipt.next.ref}  {short_name(receipt.next)}"
    elif receipt.plan_complete:
        return
    elif receipt.route == Route.NEXT and receipt.outcome != Outcome.DRY_RUN:
        yield "  next: no task is ready; `plansync next` says why"


def show_change(out: Output, change: Change) -> None:
    lines = [change.message]
    out.result(change, lines)
    out.warn(change.warnings)
