"""Receipts in words."""

from collections.abc import Iterator

from plansync.cli.output import Output, candidate_line
from plansync.engine.receipts import CaptureReceipt, Change, Receipt
from plansync.text import one_line

_HEADLINES = {"success": "Done", "failure": "Failed", "blocked": "Blocked"}
_PREFIXES = {"duplicate": "Already recorded. ", "dry_run": "Dry run. ", "queued": "Queued. "}


def refusal(receipt: Receipt | CaptureReceipt) -> Iterator[str]:
    first, *others = receipt.errors
    yield str(first)
    yield from (f"  {note}" for note in others)
    yield from map(candidate_line, receipt.candidates)
    yield from (
        f"  warning: {note}"
        for note in receipt.warnings
        if note.code in ("unknown-field", "repaired")
    )
    if receipt.kept:
        yield f"  Nothing was changed. The input is kept in {receipt.kept}."


def acceptance(receipt: Receipt) -> Iterator[str]:
    task = receipt.task
    name = (
        f"{one_line(task.name, 100)} ({task.plan}:{task.line})"
        if task
        else "a task that has left its plan"
    )
    yield f"{_PREFIXES.get(receipt.outcome, '')}{_HEADLINES[receipt.status or '']}: {name}"
    if receipt.record or receipt.kept:
        yield f"  record: {receipt.record or receipt.kept}"
    yield from (f"  warning: {note}" for note in receipt.warnings)
    if receipt.route == "retry":
        yield f"  retry: attempt {receipt.attempt} failed; try the task again"
    elif receipt.route == "escalate" and task:
        command = f"plansync reopen '{task.ref}'"
        yield f"  escalate: attempt {receipt.attempt} failed; it waits for a person and `{command}`"
    elif receipt.route == "reorder":
        yield "  reorder: leave this task and take another"
    if receipt.next and receipt.route != "retry":
        yield f"  next: {receipt.next.ref}  {one_line(receipt.next.name, 100)}"
    elif receipt.route == "next" and receipt.outcome != "dry_run":
        yield "  next: no task is ready; `plansync next` says why"
    if receipt.diff:
        yield receipt.diff.rstrip("\n")


def show_change(out: Output, change: Change) -> int:
    out.result(change, [change.message, *(f"  changed: {path}" for path in change.changed)])
    out.warn(change.warnings)
    return 0
