"""Writing a feedback report, and linking it to its task and run."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from plansync.engine import session as store
from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, NoMatch, Note, UsageError
from plansync.feedback import debug_logs, source, verdict
from plansync.feedback.render import render
from plansync.feedback.session import Session
from plansync.feedback.statistics import statistics
from plansync.history import links
from plansync.plans.model import Identity
from plansync.schedule.views import TaskView
from plansync.scrub import Scrubber
from plansync.storage import files
from plansync.text import to_json
from plansync.workflow.store import RunStore


class Request(NamedTuple):
    task: str | None
    outcome: str | None
    log_dir: str | None
    scrub: Sequence[str]
    run: str | None
    out: str | None


class FeedbackReport(NamedTuple):
    path: str  # Relative to the project root, if it lies inside.
    source: str
    outcome: str
    statistics: dict[str, Any]
    task: TaskView | None
    warnings: list[Note]


def write(
    space: Workspace, given: BinaryIO, request: Request, progress: Callable[[int, int], None] | None
) -> FeedbackReport:
    if request.outcome not in (None, *verdict.OUTCOMES):
        raise UsageError(f"The outcome must be one of: {', '.join(verdict.OUTCOMES)}.")
    session = Session(Scrubber([*space.config.scrub_patterns, *request.scrub]))
    kind, warnings = source.read(given, session, progress)
    if request.log_dir:
        session.metadata.log_dir = request.log_dir
        session.debug_logs += debug_logs.collect(request.log_dir, session.scrubber)
    task, identity = _plan_task(space, request.task, warnings)
    outcome, reason = (request.outcome, "") if request.outcome else verdict.outcome_of(session)
    attempted = (
        task.name
        if task and request.task == task.ref
        else session.scrubber.text(request.task or "")
    )
    figures = statistics(session)
    report = render(
        session,
        figures,
        attempted or verdict.task_of(session),
        outcome.capitalize() + (reason and f" (derived: {reason})"),
    )
    folder = (
        os.path.realpath(request.out)
        if request.out
        else space.layout.absolute(f"{space.layout.logs}/feedback")
    )
    path = files.write_new(
        os.path.join(folder, f"feedback-{space.now():%Y-%m-%d-%H%M}"), ".md", report
    )
    path = path.removeprefix(os.path.join(space.layout.root, "")).replace(os.sep, "/")
    run_id = request.run and space.scrubber.text(request.run)
    if task or run_id:
        links.write(space.layout, links.Link(path, run_id, task.plan if task else None, identity))
    if run_id and not RunStore(space.layout).load(run_id).entries:
        warnings.append(
            Note("no-run", f'No run is called "{run_id}" yet. The link shows once there is one.')
        )
    return FeedbackReport(
        path, kind, str(outcome), to_json(figures), task, warnings + store.catch_up(space)
    )


def _plan_task(
    space: Workspace, name: str | None, warnings: list[Note]
) -> tuple[TaskView | None, Identity | None]:
    """`--task` may also be free text, which names no task."""
    with suppress(UsageError, InvalidInput):
        try:
            if name:
                viewer = space.look()
                plan, index, _ = viewer.find(name, suggest=False)
                return viewer.task(plan, index), viewer.identity(plan, index)
        except NoMatch as error:
            if error.candidates:
                warnings.append(
                    error.note._replace(fix="The report is linked to none of them; use a ref.")
                )
    return None, None
