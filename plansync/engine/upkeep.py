"""`sync` and `archive`: putting a project's files in order on request."""

from collections.abc import Callable

from plansync.engine import derive, retention, session
from plansync.engine.receipts import Archived, Change
from plansync.engine.workspace import Workspace
from plansync.errors import Note
from plansync.merge import leftovers
from plansync.plans import edit
from plansync.schedule.lost import lost_ticks
from plansync.text import count
from plansync.workflow.store import RunStore

Progress = Callable[[int, int], None] | None


def sync(space: Workspace, *, restore: bool, progress: Progress = None) -> Change:
    space.look_at_history()
    with session.writing(space, tidy=False) as notes:
        changed = leftovers.mend_logs(space.layout)
        space.ledger.rebuild(progress=progress)
        mended, unresolved = derive.despite_edits(
            space, lambda: leftovers.mend_texts(space.layout, space.look().board)
        )
        restored = derive.despite_edits(space, lambda: _restore(space)) if restore else {}
        derived, warnings = derive.refresh(space, space.look().board.catalog)
        changed += [*mended, *restored, *derived, *_rebuild_runs(space)]
    warnings += [
        Note(
            "conflict-markers", f"{path} has conflicts in people's own text. Resolve them by hand."
        )
        for path in unresolved
    ]
    warnings += [
        Note("bad-record", f"{path} is not counted. {cause}")
        for path, cause in space.ledger.unreadable
    ]
    changed = list(dict.fromkeys(changed))
    message = f"Updated {count(len(changed), 'file')}." if changed else "Everything is up to date."
    message += f" Restored {count(sum(restored.values()), 'tick')}." if restore else ""
    return Change(message, changed, notes + warnings)


def _restore(space: Workspace) -> dict[str, int]:
    """Tick again, with the recorded date. Returns how many tasks in which plans."""
    board, restored = space.look().board, {}
    for plan in board.live:
        edited, lost = plan, list(lost_ticks(board, plan))
        for tick in lost:
            edited = edit.tick(
                edited.tasks[tick.position],
                tick.success.at[:10] if space.config.date_suffix else None,
                [edited.tasks[step] for step in tick.steps],
            )
        if edited.data != plan.data:
            space.layout.write(plan.path, edited.data, plan.data)
            restored[plan.path] = len(lost)
    return restored


def _rebuild_runs(space: Workspace) -> list[str]:
    store, changed = RunStore(space.layout), []
    for run in store.recount(space.ledger.days.all()).values():
        if space.layout.read(path := store.path(run.run_id)) != (data := run.render()):
            space.layout.write(path, data)
            changed.append(path)
    return changed


def archive(space: Workspace, progress: Progress = None) -> Archived:
    if space.dry_run or not (retention.due(space) or session.has_chores(space)):
        return Archived(retention.due(space), space.dry_run, [])
    with session.writing(space, tidy=False) as notes:
        days, warnings = retention.pack(space, retention.due(space), progress)
        space.ledger.refresh()
    return Archived(days, False, notes + warnings)
