"""A step response's way through plansync: text, normalised entry, transaction, decision."""

from collections.abc import Iterable
from typing import Any, cast

from plansync.engine import intake, queue, rejects, session, steps
from plansync.engine.intake import Submission, Target
from plansync.engine.receipts import CaptureReceipt
from plansync.engine.workspace import Workspace
from plansync.errors import Busy, InvalidInput, NoMatch, Note
from plansync.results.checked import Checked
from plansync.results.framing import single
from plansync.results.response import check_response
from plansync.schedule.views import TaskView
from plansync.storage import files
from plansync.workflow.steps import Response, Step
from plansync.workflow.store import RunStore

_AS_RESULT = {
    "success": "success",
    "warning": "success",
    "failure": "failure",
    "pending_input": "blocked",
}


def capture(
    space: Workspace, chunks: Iterable[bytes], step: Step, task: str | None, plan: str | None
) -> CaptureReceipt:
    step = step.validated(space.scrubber)
    document = single(chunks)
    checked = check_response(document, space.scrubber)
    text = space.scrubber.source(document.text, checked.data)
    warnings = intake.scrubbed(space, checked.warnings)
    if checked.errors:
        return _reject(space, step, text, checked.errors)._replace(warnings=warnings)
    received = text if any(note.code == "repaired" for note in warnings) else None
    response = Response(
        files.unique(), space.now().isoformat(), step, space.scrubber.data(checked.data), received
    )
    try:
        receipt = _record(
            space, response, _as_result(space, checked.data, step, task, plan) if task else None
        )
    except (InvalidInput, NoMatch) as error:
        candidates = cast(list[TaskView], list(getattr(error, "candidates", ())))
        return _reject(space, step, text, [error.note])._replace(
            candidates=candidates, exit_code=error.exit_code
        )
    return receipt._replace(warnings=warnings + receipt.warnings)


def finish(space: Workspace, run_id: str, *, cancelled: bool) -> list[Note]:
    store, run_id = RunStore(space.layout), space.scrubber.text(run_id)
    if not session.has_chores(space):
        store.named(run_id)  # Before anything is created in what may be the wrong folder.
    with session.writing(space) as notes:
        if not (run := store.named(run_id)).finish:
            notes += steps.finish(space, run, cancelled=cancelled)
    return notes


def _as_result(
    space: Workspace, data: dict[str, Any], step: Step, task: str, plan: str | None
) -> tuple[Submission, Target]:
    status = _AS_RESULT[data["status"]]
    result = {
        "status": status,
        "task_name": task,
        "evidence" if status == "success" else "error": data["message"],
    }
    result |= {name: data[name] for name in ("warnings", "errors", "suggested_fixes") if data[name]}
    result["metadata"] = {"duration_ms": step.duration_ms, "run_id": step.run, "step_id": step.id}
    checked = Checked(result, [], [])
    submission = intake.submission_of(space, checked, None)
    viewer = space.look()
    target = intake.target_of(space, viewer, checked, plan)
    if space.config.verify.always and space.config.verify.command and status == "success":
        from plansync.engine.verify import verified

        submission = verified(space, submission, viewer, target)
    return submission, target


def _record(
    space: Workspace, response: Response, result: tuple[Submission, Target] | None
) -> CaptureReceipt:
    try:
        with session.writing(space) as notes:
            receipt = steps.record(space, response, result)
    except Busy as busy:
        note = Note(
            busy.code,
            f"{busy} The response is queued, and the next writing command records and judges it.",
        )
        kept = queue.put(space, response.id, result, response)
        return CaptureReceipt(
            "queued", response.step.run, warnings=[note], kept=kept, exit_code=busy.exit_code
        )
    return receipt._replace(warnings=receipt.warnings + notes)


def _reject(space: Workspace, step: Step, text: str, errors: list[Note]) -> CaptureReceipt:
    errors = intake.scrubbed(space, errors)
    kept = rejects.keep(space, text, errors)
    return CaptureReceipt(
        "rejected", step.run, errors=errors, kept=kept, exit_code=InvalidInput.exit_code
    )
