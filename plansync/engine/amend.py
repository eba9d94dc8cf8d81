"""A person's corrections: reopening a task, and closing or reopening a plan."""

from plansync.engine import derive, entries, session
from plansync.engine.entries import Draft
from plansync.engine.receipts import Change
from plansync.engine.workspace import Workspace
from plansync.errors import Note, UsageError
from plansync.history.records import LOG_TYPES
from plansync.history.rows import CLOSE, REOPEN, UNCLOSE


def reopen(space: Workspace, name: str, plan_name: str | None) -> Change:
    def attempt() -> Change:
        viewer = space.look()
        plan, index, _ = viewer.find(name, space.plan_named(viewer, plan_name))
        record = entries.new_record(
            space, viewer, LOG_TYPES[REOPEN], plan, index, space.now().isoformat()
        )
        written = entries.write(
            space, viewer, Draft(record, entries.plan_change(viewer, plan, index, tick=False))
        )
        plan = written.viewer.board.catalog.plans[plan.path]
        task, warnings = written.viewer.task(plan, index), written.warnings
        if task.kind == "box" and not plan.tasks[index].is_counted:
            warnings.append(
                Note(
                    "not-offered",
                    "`next` leaves this task out: it is optional, an aside, or under a ticked parent.",
                )
            )
        return Change(
            f"Reopened {task.ref}: {task.title}", written.changed, warnings, task, written.record
        )

    space.plan_named(space.look(), plan_name)
    with session.writing(space) as notes:
        change = derive.despite_edits(space, attempt)
    return change._replace(warnings=change.warnings + notes)


def set_closed(space: Workspace, name: str, closed: bool) -> Change:
    space.plan_named(space.look(), name)
    with session.writing(space) as notes:
        viewer = space.look()
        plan = viewer.board.catalog.named(name, space.start)
        if viewer.board.catalog.places[plan.path].origin and not closed:
            raise UsageError(
                f"{plan.path} is retired because it lies in an archive folder. Move it back to reopen it."
            )
        if viewer.board.is_retired(plan.path) == closed:
            return Change(
                f"{plan.path} is {'retired' if closed else 'live'} already.", warnings=notes
            )
        log_type = LOG_TYPES[CLOSE if closed else UNCLOSE]
        record = entries.new_record(space, viewer, log_type, plan, None, space.now().isoformat())
        written = entries.write(space, viewer, Draft(record, None))
    message = (
        f"Closed {plan.path}: its tasks are no longer offered or counted."
        if closed
        else f"Reopened {plan.path}."
    )
    return Change(message, written.changed, written.warnings + notes, record=written.record)
