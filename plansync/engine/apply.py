"""`plansync apply`: from the text of results to their receipts.

Valid results that arrive together share one transaction. Everything else happens outside the
lock: validating, the owner's check, refusing and queueing.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

from plansync.engine import answers, recording
from plansync.engine.arrivals import Arrival, Options, Valid, validate
from plansync.engine.receipts import Receipt
from plansync.engine.targets import Refusal, Target
from plansync.engine.workspace import Workspace
from plansync.engine.writing import open_transaction
from plansync.errors import InvalidInput, NoMatch, PlansyncError, UsageError
from plansync.results.document import Document
from plansync.results.model import Result, ResultStatus
from plansync.storage.layout import PRIVATE


def apply(
    workspace: Workspace, batches: Iterable[list[Document]], options: Options
) -> Iterator[Receipt]:
    """Answer each result as soon as it is complete. A bad one does not stop the rest."""
    options = _with_settings(workspace, options)
    for batch in batches:
        waiting = deque(validate(workspace, document, options) for document in batch)
        while waiting:
            try:
                yield from _answer_some(workspace, waiting, options)
            except (OSError, PlansyncError) as error:
                if not waiting:
                    raise
                from plansync.engine import setbacks

                # The error ended any transaction. The results after this one get a new one.
                yield setbacks.answer(workspace, waiting.popleft(), error, options)


def _answer_some(
    workspace: Workspace, waiting: deque[Arrival], options: Options
) -> Iterator[Receipt]:
    """Answer the first of `waiting`, and any that can share its transaction.

    Each is removed once it has a receipt, so an error belongs to the first one that is left.
    """
    first = waiting[0]
    if first.checked.errors or not workspace.layout.exists(PRIVATE):
        _require_a_plan(workspace, first, options)
    if not isinstance(first, Valid):
        raise Refusal(first.errors)
    if options.dry_run:
        receipt = recording.preview(first.submission, first.names, workspace.snapshot())
        waiting.popleft()
        yield receipt
        return
    if options.verify:
        waiting[0] = _verified(workspace, first)
    yield from _record_together(workspace, waiting, options)


def _record_together(
    workspace: Workspace, waiting: deque[Arrival], options: Options
) -> Iterator[Receipt]:
    """No receipt goes out before the derived files are written."""
    receipts = []
    setback = None
    try:
        with open_transaction(workspace) as transaction:
            while waiting and isinstance(arrival := waiting[0], Valid):
                receipts.append(recording.record(transaction, arrival.submission, arrival.names))
                waiting.popleft()
                if options.verify:
                    break  # The next result's check must run first, and outside the lock.
    except (OSError, PlansyncError) as error:
        setback = error
    if receipts:
        answers.add_derived_files(receipts, transaction)
        receipts[-1].warnings.extend(transaction.warnings)
    yield from receipts
    if setback:
        raise setback


def _with_settings(workspace: Workspace, options: Options) -> Options:
    settings = workspace.config
    options = options._replace(
        strict=options.strict or settings.strict,
        verify=options.verify or settings.verify.always,
    )
    if options.verify and not settings.verify.command:
        raise UsageError('Verifying needs a command in plansync.toml: [verify] command = "…".')
    return options


def _require_a_plan(workspace: Workspace, arrival: Arrival, options: Options) -> None:
    """Stop before anything is created in what may be the wrong folder."""
    plans = workspace.snapshot().plans
    named_by_result = Result(arrival.checked.data).plan_name
    with suppress(InvalidInput, NoMatch):  # The result's refusal reports these.
        if options.plan or not named_by_result:
            plans.chosen_by(options.plan)
        elif not plans:
            plans.named(named_by_result)


def _verified(workspace: Workspace, arrival: Valid) -> Valid:
    submission = arrival.submission
    if submission.result.status is not ResultStatus.SUCCESS:
        return arrival
    snapshot = workspace.snapshot()
    matched = recording.match(submission, arrival.names, snapshot)
    if not isinstance(matched, Target):
        return arrival  # A duplicate was checked when it first came.
    from plansync.engine.verify import verified

    return arrival._replace(submission=verified(workspace, submission, matched.task, snapshot))
