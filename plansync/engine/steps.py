"""Recording a workflow's responses and its end. The caller holds the lock."""

from typing import Any, NamedTuple

from plansync.engine import journal, recording
from plansync.engine.intake import Submission, Target
from plansync.engine.receipts import CaptureReceipt
from plansync.engine.workspace import Workspace, next_sequence
from plansync.errors import InvalidInput, Note
from plansync.history import records
from plansync.history.records import Record
from plansync.storage import files
from plansync.text import slug
from plansync.workflow.judge import judge
from plansync.workflow.runs import Entry, Run, run_key
from plansync.workflow.store import RunStore


class Step(NamedTuple):
    """Where in which run a response belongs."""

    run: str
    phase: str
    name: str
    hook: str | None = None
    attempt: int | None = None
    duration_ms: int | None = None
    last: bool = False
    workflow: str | None = None
    work: str | None = None
    target: str | None = None

    @property
    def id(self) -> str:
        return (
            f"hook:{self.hook}_{self.phase}:{self.name}"
            if self.hook
            else f"{self.phase}:{self.name}"
        )


class Response(NamedTuple):
    """A valid response with its secrets removed."""

    id: str
    at: str
    step: Step
    data: dict[str, Any]
    received: str | None

    @staticmethod
    def restore(stored: list[Any]) -> "Response":
        return Response(*stored)._replace(step=Step(*stored[2]))


def record(
    space: Workspace, response: Response, result: tuple[Submission, Target] | None
) -> CaptureReceipt:
    """With `result`, the response also counts as that task's result, in the same transaction."""
    store, step = RunStore(space.layout), response.step
    run = store.load(step.run, only_day=response.at[:10])
    if any(entry.id == response.id for entry in run.entries):
        return CaptureReceipt("recorded", step.run)
    if run.finish:
        raise InvalidInput(
            f'The run "{step.run}" is finished. Use a new run id.', code="run-finished"
        )
    entry = _head(records.STEP, response.id, run, response.at) | _body(response, run)
    file = _file(entry, f"{slug(step.phase, 20)}-{slug(step.name, 30)}")
    unjudged = Entry.of(entry, file)
    judgement = judge(run.plus([unjudged]), unjudged, space.config.autonomy, ends_phase=step.last)
    entry |= {
        "decision": judgement.decision,
        "reasons": judgement.reasons,
        "limits_reached": judgement.limits,
    }
    run = run.plus([Entry.of(entry, file)])
    documents = _documents(space, run, entry, file)
    receipt = (
        recording.record(space, result[0], recording.at(space, result[1]), documents)
        if result
        else None
    )
    warnings = receipt.warnings if receipt else []
    if not receipt or receipt.outcome == "duplicate":
        warnings = warnings + journal.commit(space.layout, documents, None)
    path = journal.whereabouts(space.layout, next(iter(documents)))
    return CaptureReceipt(
        "recorded", step.run, *judgement[:2], path, entry, run.totals, receipt, warnings
    )


def finish(space: Workspace, run: Run, *, cancelled: bool) -> list[Note]:
    from plansync.workflow.outcome import outcome

    store, record_id = RunStore(space.layout), files.unique()
    responses = [store.record(entry) for entry in run.responses]
    entry = _head(records.RUN, record_id, run, space.now().isoformat()) | {
        "execution_id": record_id
    }
    entry |= outcome(run, responses, space.config.autonomy, space.now(), cancelled=cancelled)
    file = _file(entry, "finish")
    return journal.commit(
        space.layout, _documents(space, run.plus([Entry.of(entry, file)]), entry, file), None
    )


def _head(log_type: str, record_id: str, run: Run, at: str) -> Record:
    sequence = next_sequence(*(entry.sequence for entry in run.entries))
    head = {"format": records.FORMAT, "log_type": log_type, "id": record_id}
    return {**head, "sequence": sequence, "logged_at": at, "run_id": run.run_id}


def _body(response: Response, run: Run) -> Record:
    step = response.step
    last_attempt = max(
        (entry.attempt for entry in run.responses if entry.step_id == step.id), default=0
    )
    return {
        "response_id": response.id,
        "workflow_id": step.workflow,
        "work_id": step.work,
        "target": step.target,
        "step_id": step.id,
        "step_name": step.name,
        "phase": step.phase,
        "type": "hook" if step.hook else "step",
        **({"hook_timing": step.hook} if step.hook else {}),
        "attempt": 1 if step.hook else step.attempt or last_attempt + 1,
        **response.data,
        "timestamp": response.at,
        "duration_ms": step.duration_ms,
        **({"received": response.received} if response.received else {}),
    }


def _file(entry: Record, what: str) -> str:
    name = f"run-{run_key(entry['run_id'])}-{what}-{entry['id'][:8]}{records.RUN_SUFFIX}"
    return f"{entry['logged_at'][:10]}/{name}"


def _documents(space: Workspace, run: Run, entry: Record, file: str) -> dict[str, bytes]:
    return {
        f"{space.layout.executions}/{file}": records.encode(entry),
        RunStore(space.layout).path(run.run_id): run.render(),
    }
