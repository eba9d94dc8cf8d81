"""Reading workflow runs back."""

from typing import NamedTuple

from plansync.engine.workspace import Workspace
from plansync.errors import Note
from plansync.history import links
from plansync.history.records import Record
from plansync.tuples import with_own_lists
from plansync.workflow.outcome import final_status, outcome
from plansync.workflow.store import RunStore


@with_own_lists
class RunReport(NamedTuple):
    """A run's `workflow-execution` record, or for an unfinished run what it would say now."""

    execution: Record
    finished: bool
    record: str | None
    feedback_reports: list[str]
    warnings: list[Note] = []


class RunSummary(NamedTuple):
    run_id: str
    started_at: str
    finished: bool
    status: str
    responses: int
    warnings: int
    errors: int


def report(space: Workspace, run_id: str) -> RunReport:
    store = RunStore(space.layout)
    run = store.named(space.scrubber.text(run_id))
    reports = [link.report for link in links.read_all(space.layout) if link.run_id == run.run_id]
    if run.finish:
        return RunReport(
            store.record(run.finish), True, space.ledger.days.whereabouts(run.finish.file), reports
        )
    responses = [store.record(entry) for entry in run.responses]
    so_far = outcome(run, responses, space.config.autonomy, space.now(), cancelled=False)
    return RunReport(so_far | {"completed_at": None}, False, None, reports)


def summaries(space: Workspace) -> list[RunSummary]:
    return [
        RunSummary(
            run.run_id,
            run.entries[0].timestamp,
            bool(run.finish),
            run.finish.status if run.finish else final_status(run),
            len(run.responses),
            run.totals["warnings"],
            run.totals["errors"],
        )
        for run in RunStore(space.layout).all()
    ]
