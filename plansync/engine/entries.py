"""Adding one record to the history, together with its edit to the plan."""

from typing import Any, NamedTuple

from plansync.engine import derive, journal
from plansync.engine.journal import Edit, PlanChange
from plansync.engine.workspace import Workspace, next_sequence
from plansync.errors import Note
from plansync.history import records
from plansync.history.records import Record
from plansync.plans.model import Plan
from plansync.results.result import reason
from plansync.schedule.views import Viewer, output_of
from plansync.storage import files


class Draft(NamedTuple):
    """A record and its edit, decided but not yet written."""

    record: Record
    change: PlanChange | None


class Written(NamedTuple):
    record: str
    changed: list[str]
    warnings: list[Note]
    viewer: Viewer  # The project afterwards.


def task_fields(viewer: Viewer, plan: Plan, index: int) -> dict[str, Any]:
    task = plan.tasks[index]
    shown = {"ref": viewer.ref(plan, index), "id": task.id, "title": viewer.title(plan, index)}
    return {
        **shown,
        "kind": task.kind,
        "line": task.line + 1,
        "key": task.key,
        "under": task.under,
        "twin": task.twin,
    }


def new_record(
    space: Workspace,
    viewer: Viewer,
    log_type: str,
    plan: Plan,
    index: int | None,
    at: str,
    record_id: str | None = None,
) -> Record:
    board = viewer.board
    earlier = [
        board.ledger.sequence,
        *(note.row.sequence for note in board.notes),
        *(c.after for c in board.all_claims),
    ]
    record: Record = {
        "format": records.FORMAT,
        "log_type": log_type,
        "id": record_id or files.unique(),
        "sequence": next_sequence(*earlier),
        "logged_at": at,
        "plan_id": board.catalog.places[plan.path].id,
        "plan": plan.path,
    }
    if index is not None:
        phase = plan.tasks[index].phase
        record |= {
            "phase": phase and space.scrubber.keys(phase),
            "task": task_fields(viewer, plan, index),
        }
    flags = {
        "after_summary": board.catalog.has_summary(plan.path),
        "adopted": board.catalog.is_adopted(plan.path),
    }
    return record | {name: True for name, is_set in flags.items() if is_set}


def plan_change(
    viewer: Viewer, plan: Plan, index: int, *, tick: bool, day: str = ""
) -> PlanChange | None:
    date = day if tick and viewer.board.config.date_suffix else None
    planned = Edit(plan.path, viewer.identity(plan, index), tick, date)
    after = planned.of(plan, index)
    return PlanChange(planned, plan, after) if after.data != plan.data else None


def write(
    space: Workspace, viewer: Viewer, draft: Draft, also: dict[str, bytes] | None = None
) -> Written:
    """Commit a draft, and `also` in the same transaction. The caller holds the lock."""
    layout, ledger, catalog = space.layout, space.ledger, viewer.board.catalog
    record, day = draft.record, draft.record["logged_at"][:10]
    names, before = ledger.before_adding(day)
    name = records.file_name(record)
    if name in names or any(row.file == f"{day}/{name}" for row in before.rows):
        name = f"{name.removesuffix('.yaml')}-{record['id'][:8]}.yaml"
    document, path = records.encode(record), f"{layout.day(day)}/{name}"
    row = records.row_of(record, f"{day}/{name}", document)
    warnings = journal.commit(layout, {path: document, **(also or {})}, draft.change)
    path = journal.whereabouts(layout, path)
    changed = [path]
    if draft.change:
        changed.insert(0, draft.change.after.path)
        catalog.plans[draft.change.after.path] = draft.change.after
        space.parser.remember(draft.change.after)
    ledger.days.remember(row, record)
    ledger.add(row, names, before)
    try:
        if row.task:
            space.shared.publish(
                row,
                reason(record.get("result") or {}),
                output_of(record) * (row.status == "failure"),
            )
    except OSError as error:
        warnings.append(
            Note("not-shared", f"Other worktrees were not told of this record: {error.strerror}.")
        )
    derived, more = derive.refresh(space, catalog)
    return Written(path, changed + derived, warnings + more, space.view(catalog))
