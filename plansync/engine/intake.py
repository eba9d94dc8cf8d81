"""From a checked document to a scrubbed submission, and to the task it names."""

import os
from typing import Any, NamedTuple

from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, NoMatch, Note, PlansyncError, UsageError
from plansync.plans.model import Identity, Plan
from plansync.results.checked import Checked
from plansync.results.result import content_digest
from plansync.schedule.views import Viewer
from plansync.storage import files
from plansync.text import digest, one_line

_MAX_LISTED = 100


class Submission(NamedTuple):
    """A valid result with its secrets removed. Safe to write anywhere."""

    id: str
    at: str
    data: dict[str, Any]
    digest: str
    result_key: str | None
    warnings: list[Note]
    received: str | None = None
    verify: dict[str, Any] | None = None
    may_be_echo: bool = (
        False  # Taken from a message, which may quote what its author has applied already.
    )
    keeps_to_plan: bool = False  # Its sender works on one plan, so the next task comes from that.


class Target(NamedTuple):
    """The tasks that a result names, in a form that survives edits to the plan."""

    plan: str
    task: Identity
    waits_for: list[tuple[str, Identity]]
    warnings: list[Note]


def scrubbed(space: Workspace, notes: list[Note]) -> list[Note]:
    scrub = space.scrubber.text
    return [
        note._replace(message=scrub(note.message), field=note.field and scrub(note.field))
        for note in notes
    ]


def submission_of(
    space: Workspace, checked: Checked, text: str | None, delivery: str | None = None
) -> Submission:
    data = space.scrubber.data(checked.data)
    warnings = scrubbed(space, checked.warnings + _file_warnings(space, checked))
    result_id = (checked.data.get("result_id") or "").strip() or delivery
    repaired = text is not None and any(note.code == "repaired" for note in warnings)
    received = space.scrubber.source(text, checked.data) if repaired and text else None
    return Submission(
        files.unique(),
        space.now().isoformat(),
        data,
        content_digest(data),
        digest(result_id, 24) if result_id else None,
        warnings,
        received,
        may_be_echo=bool(delivery),
    )


def _file_warnings(space: Workspace, checked: Checked) -> list[Note]:
    root, problems = space.layout.root, []
    for name in (checked.data.get("files_modified") or ())[: _MAX_LISTED * 10]:
        paths = [os.path.join(folder, name.replace("\\", "/")) for folder in (root, space.start)]
        if len(name) > 4096 or not name.isprintable():
            problems.append(("missing-file", name, "is not a file name"))
        elif not any(
            files.is_inside(root, path) or os.path.realpath(path) == root for path in paths
        ):
            problems.append(("file-outside-root", name, "is outside the project"))
        elif not any(os.path.lexists(path) for path in paths):
            problems.append(("missing-file", name, "does not exist"))
    line = checked.line_of("files_modified")
    return [
        Note(
            code,
            f"{one_line(space.scrubber.text(name), 120)} in files_modified {problem}.",
            "files_modified",
            line,
        )
        for code, name, problem in problems[:20]
    ]


def target_of(space: Workspace, viewer: Viewer, checked: Checked, plan_flag: str | None) -> Target:
    """Match the names as typed, before any scrubbing."""
    only = _plan_of(space, viewer, (checked.data.get("plan") or "").strip(), plan_flag)
    plan, index, loose = viewer.find(checked.data["task_name"], only)
    warnings, waits_for = [], []
    if loose:
        message = f'The title matched only loosely: the task is "{one_line(viewer.title(plan, index), 120)}".'
        fix = f'Use its ref, "{viewer.ref(plan, index)}".'
        warnings.append(
            Note("loose-match", message, "task_name", checked.line_of("task_name"), fix)
        )
    for name in (
        (checked.data.get("blocked_by") or ())[:_MAX_LISTED]
        if checked.data.get("status") == "blocked"
        else ()
    ):
        if blockers := [
            hit for hit in _blockers(space, viewer, name, plan) if hit != (plan, index)
        ]:
            waits_for += [(other.path, viewer.identity(other, at)) for other, at in blockers]
        else:
            message = f'"{one_line(space.scrubber.text(name), 80)}" in blocked_by names no single other task.'
            fix = "When it is out of the way, run `plansync reopen` on the blocked task."
            warnings.append(
                Note("unknown-blocker", message, "blocked_by", checked.line_of("blocked_by"), fix)
            )
    return Target(plan.path, viewer.identity(plan, index), waits_for, warnings)


def _plan_of(space: Workspace, viewer: Viewer, field: str, flag: str | None) -> Plan | None:
    flagged = viewer.board.catalog.named(flag, space.start) if flag else None
    if not field:
        return flagged
    try:
        named = viewer.board.catalog.named(field, space.start)
    except UsageError as error:
        viewer.board.catalog.require_plans()
        refusal = NoMatch(str(error), code="unknown-plan")
        refusal.note = refusal.note._replace(field="plan")
        raise refusal from error
    if flagged and flagged is not named:
        message = (
            f"The result names {named.path}, but --plan names {flagged.path}. Drop one of them."
        )
        raise InvalidInput(message, code="plan-mismatch", field="plan")
    return named


def _blockers(space: Workspace, viewer: Viewer, name: str, own: Plan) -> list[tuple[Plan, int]]:
    """A task in the same plan, else in any plan, else every open task of the plan with that name."""
    for scope in (own, None):
        try:
            return [viewer.find(name, scope, suggest=False)[:2]]
        except PlansyncError:
            continue
    named = []
    for path, place in viewer.board.catalog.places.items():
        if name.strip() in (path, place.id, path.rpartition("/")[2]) and path != own.path:
            named.append(viewer.board.catalog.plans[path])
    if len(named) != 1:
        return []
    tasks = sorted(viewer.board.open_tasks(named[0])) or range(len(named[0].tasks))[-1:]
    return [(named[0], index) for index in tasks[:_MAX_LISTED]]
