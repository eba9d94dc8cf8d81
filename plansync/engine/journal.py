"""One durable transaction over a plan edit and the files that record it.

1. The edited plan is staged in the journal folder.
2. A note of intent, holding the files to write, joins it.
3. The staged plan replaces the plan, unless someone changed that meanwhile.
4. The files are written, then everything derived, and the note is removed.

Step 3 consumes the staged file. So recovery knows whether the edit happened, and never
ticks again a box that a person has opened since.
"""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, Note, StorageError, explain
from plansync.plans import edit
from plansync.plans.follow import follow
from plansync.plans.model import Identity, Plan
from plansync.storage import files
from plansync.storage.layout import JOURNAL, Layout

CONFLICT_RETRIES = 3
_INTENT = f"{JOURNAL}/intent.json"


class Edit(NamedTuple):
    plan: str
    task: Identity
    tick: bool
    date: str | None

    def of(self, plan: Plan, index: int) -> Plan:
        return (
            edit.tick(plan.tasks[index], self.date) if self.tick else edit.untick(plan.tasks[index])
        )


class PlanChange(NamedTuple):
    edit: Edit
    before: Plan
    after: Plan


class Intent(NamedTuple):
    documents: dict[str, bytes]
    edit: Edit | None
    staged: str


class Unfinished(StorageError):
    """The transaction is safe in the journal, but its files could not be written yet."""


def commit(layout: Layout, documents: dict[str, bytes], change: PlanChange | None) -> list[Note]:
    """Steps 1 to 4, but for the derived files. Before step 3 ends, an error leaves nothing behind."""
    staged = layout.absolute(f"{JOURNAL}/{files.unique()}")
    files.make_folder(os.path.dirname(staged))
    intent = {
        "format": 1,
        "staged": os.path.basename(staged),
        "files": {path: data.decode() for path, data in documents.items()},
        "edit": change and change.edit,
    }
    is_staged = False
    try:
        if change:
            files.stage(staged, change.after.data, layout.absolute(change.edit.plan))
            is_staged = True
        layout.write(_INTENT, json.dumps(intent).encode())
        if change:
            files.install(staged, layout.absolute(change.edit.plan), change.before.data)
    except (OSError, files.Changed) as error:
        if isinstance(error, OSError) and is_staged and not os.path.exists(staged):
            raise _unfinished(error) from error
        finish(layout)
        raise
    try:
        return place_all(layout, documents)
    except OSError as error:
        raise _unfinished(error) from error


def _unfinished(error: OSError) -> Unfinished:
    return Unfinished(
        f"{explain(error)} What you sent is kept in {JOURNAL}/, and the next writing command finishes it."
    )


def finish(layout: Layout) -> None:
    """Forget the transaction. The note goes first: alone, it would claim that the edit was made."""
    for name in sorted(layout.names(JOURNAL), key=lambda name: f"{JOURNAL}/{name}" != _INTENT):
        files.remove(layout.absolute(JOURNAL), [name])


def pending(layout: Layout) -> Intent | None:
    data = layout.read(_INTENT)
    if data is None:
        return None
    try:
        intent = json.loads(data)
        planned = intent["edit"] and Edit(
            intent["edit"][0], Identity(*intent["edit"][1]), *intent["edit"][2:]
        )
        documents = {path: text.encode() for path, text in intent["files"].items()}
        staged = layout.absolute(f"{JOURNAL}/{os.path.basename(intent['staged'])}")
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        raise StorageError(
            f"{_INTENT} is damaged. Save what you need from it, then delete it."
        ) from error
    if any(
        ".." in path.split("/") or os.path.isabs(path)
        for path in (*documents, planned.plan if planned else "")
    ):
        raise StorageError(f"{_INTENT} names a path outside the project. Delete it.")
    return Intent(documents, planned, staged)


def recover(space: Workspace) -> list[Note]:
    """Finish an interrupted transaction. Safe to interrupt and to repeat."""
    if not (found := pending(space.layout)):
        return []
    documents, planned, staged = found
    notes = [Note("recovered", "An interrupted write was finished first.")]
    if planned and os.path.exists(staged) and not _redo(space, planned, staged):
        notes.append(
            Note(
                "recovered",
                f'"{planned.task.title}" is no longer in {planned.plan}; only its record was written.',
            )
        )
    notes += place_all(space.layout, documents)
    finish(space.layout)
    return notes


def _redo(space: Workspace, planned: Edit, staged: str) -> bool:
    """Make the edit again on the plan as it is now, which keeps whatever changed after the crash."""
    layout = space.layout
    target = layout.absolute(planned.plan)
    for _ in range(CONFLICT_RETRIES + 1):
        try:
            data = files.read(target) if files.is_inside(layout.root, target) else None
            plan = space.parser.plan(planned.plan, data or b"")
            if data is None or not (found := follow(plan, planned.task)):
                return False
            edited = planned.of(plan, found.task.index)
        except InvalidInput:
            return False
        files.make_folder(layout.scratch)
        files.stage(fresh := f"{layout.scratch}/{files.unique()}.tmp", edited.data, target)
        files.install(fresh, staged)
        with suppress(files.Changed):
            files.install(staged, target, data)
            return True
    raise StorageError(
        f"{planned.plan} keeps changing, so an interrupted write cannot be finished. Try again."
    )


def place_all(layout: Layout, documents: dict[str, bytes]) -> list[Note]:
    """Write files into the log folder, or into the fallback folder if that cannot be written."""
    notes = []
    for path, data in documents.items():
        try:
            place(layout, path, data)
        except OSError as error:
            place(layout, layout.fallback(path), data)
            message = f"{explain(error)} Until then the file waits in {layout.fallback(path)}."
            notes.append(Note("log-fallback", message))
    return notes


def place(layout: Layout, path: str, data: bytes) -> None:
    """Write a log file, keeping any records that a file of that name already holds."""
    if existing := layout.read(path):
        from plansync.merge.logs import union

        data = union(path, existing, data) or data
    if data != existing:
        layout.write(path, data)


def whereabouts(layout: Layout, path: str) -> str:
    return layout.fallback(path) if os.path.exists(layout.absolute(layout.fallback(path))) else path
