"""Recording one valid result. The caller holds the lock, unless this is a dry run."""

from collections.abc import Callable

from plansync.engine import decide, derive, entries
from plansync.engine.entries import Draft
from plansync.engine.intake import Submission, Target
from plansync.engine.receipts import Receipt
from plansync.engine.workspace import Workspace
from plansync.history.rows import Row
from plansync.schedule.views import Viewer
from plansync.text import readable

Aim = Callable[[Viewer], Target]


def record(
    space: Workspace, submission: Submission, aim: Aim, also: dict[str, bytes] | None = None
) -> Receipt:
    """`aim` finds the task. It runs again whenever the plan changes under us."""
    return derive.despite_edits(space, lambda: _attempt(space, submission, aim, also))


def at(space: Workspace, target: Target) -> Aim:
    """Aim at a task that was matched earlier, even in a plan that no pattern finds."""

    def aim(viewer: Viewer) -> Target:
        if not viewer.board.plan_at(target.plan):
            viewer.board.catalog.named(target.plan, space.layout.root)
        return target

    return aim


def duplicate_of(viewer: Viewer, submission: Submission, aim: Aim) -> Row | Target:
    """The earlier record of this very result, or else the task that it is news for."""
    if known := decide.known_by_id(viewer, submission):
        return known
    target = aim(viewer)
    return decide.known_by_content(viewer, submission, *decide.locate(viewer, target)) or target


def _attempt(
    space: Workspace, submission: Submission, aim: Aim, also: dict[str, bytes] | None
) -> Receipt:
    viewer = space.look()
    found = duplicate_of(viewer, submission, aim)
    if isinstance(found, Row):
        return _duplicate(space, viewer, submission, found)
    draft, warnings = decide.draft(space, viewer, submission, found)
    plan, index = decide.locate(viewer, found)
    status, attempt = submission.data["status"], draft.record["attempt"]
    if space.dry_run:
        receipt = decide.receipt(
            viewer,
            "dry_run",
            status,
            attempt,
            (plan, index),
            warnings,
            keeps_to_plan=submission.keeps_to_plan,
        )
        return receipt._replace(diff=_diff(space, draft), next=None)
    written = entries.write(space, viewer, draft, also)
    hit = written.viewer.board.catalog.plans[plan.path], index
    receipt = decide.receipt(
        written.viewer,
        "recorded",
        status,
        attempt,
        hit,
        warnings,
        keeps_to_plan=submission.keeps_to_plan,
    )
    unreadable = [
        error.note._replace(code="unreadable-plan")
        for error in viewer.board.catalog.unreadable.values()
    ]
    return receipt._replace(
        record=written.record,
        changed=written.changed,
        warnings=warnings + written.warnings + unreadable,
    )


def _duplicate(space: Workspace, viewer: Viewer, submission: Submission, known: Row) -> Receipt:
    # The first delivery may have been cut short before the derived files were written.
    changed, warnings = ([], []) if space.dry_run else derive.refresh(space, viewer.board.catalog)
    hit = viewer.board.locate(known.plan, known.task)
    receipt = decide.receipt(
        viewer,
        "duplicate",
        known.status,
        known.attempt,
        hit,
        submission.warnings,
        keeps_to_plan=submission.keeps_to_plan,
    )
    path = space.ledger.days.whereabouts(known.file)
    return receipt._replace(record=path, changed=changed, warnings=receipt.warnings + warnings)


def _diff(space: Workspace, draft: Draft) -> str:
    if not draft.change:
        return ""
    from difflib import unified_diff

    path, versions = draft.change.before.path, (draft.change.before, draft.change.after)
    before, after = ([line.rstrip("\r\n") + "\n" for line in plan.lines] for plan in versions)
    return space.scrubber.keys(
        readable("".join(unified_diff(before, after, f"a/{path}", f"b/{path}", n=1)))
    )
