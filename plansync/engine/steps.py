"""Recording a workflow's responses and its end. The caller holds the lock."""

from plansync.engine import journal, recording
from plansync.engine.intake import Submission, Target
from plansync.engine.receipts import CaptureReceipt
from plansync.engine.workspace import Workspace, next_sequence
from plansync.errors import Note
from plansync.history import records
from plansync.storage import files
from plansync.workflow.recording import Addition, add_finish, add_response
from plansync.workflow.runs import Run
from plansync.workflow.steps import Response
from plansync.workflow.store import RunStore


def record(
    space: Workspace, response: Response, result: tuple[Submission, Target] | None
) -> CaptureReceipt:
    """With `result`, the response also counts as that task's result, in the same transaction."""
    run = RunStore(space.layout).load(response.step.run, only_day=response.at[:10])
    if run.has_record(response.id):
        return CaptureReceipt("recorded", run.run_id)
    addition = add_response(run, response, space.config.autonomy, next_sequence(run.last_sequence))
    assert addition.judgement
    documents = _documents(space, addition)
    receipt = (
        recording.record(space, result[0], recording.at(space, result[1]), documents)
        if result
        else None
    )
    warnings = receipt.warnings if receipt else []
    if not receipt or receipt.outcome == "duplicate":
        warnings = warnings + journal.commit(space.layout, documents, None)
    return CaptureReceipt(
        "recorded",
        run.run_id,
        addition.judgement.decision.value,
        addition.judgement.reasons,
        journal.whereabouts(space.layout, next(iter(documents))),
        addition.fields,
        addition.run.totals_json(),
        receipt,
        warnings,
    )


def finish(space: Workspace, run: Run, *, cancelled: bool) -> list[Note]:
    addition = add_finish(
        run,
        RunStore(space.layout).responses(run),
        space.config.autonomy,
        record_id=files.unique(),
        now=space.now(),
        sequence=next_sequence(run.last_sequence),
        cancelled=cancelled,
    )
    return journal.commit(space.layout, _documents(space, addition), None)


def _documents(space: Workspace, addition: Addition) -> dict[str, bytes]:
    return {
        f"{space.layout.executions}/{addition.file}": records.encode(addition.fields),
        RunStore(space.layout).path(addition.run.run_id): addition.run.render(),
    }
