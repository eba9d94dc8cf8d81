"""Bringing the daily summaries and STATE.md up to date. A failure here is only a warning."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TypeVar

from plansync.engine import contention
from plansync.engine.journal import CONFLICT_RETRIES
from plansync.engine.workspace import Workspace
from plansync.errors import Busy, InvalidInput, Note, PlansyncError, explain
from plansync.history.state_block import MARKERS
from plansync.schedule.catalog import Catalog
from plansync.schedule.snapshot import state_body
from plansync.storage import files
from plansync.storage.layout import GSD_STATE
from plansync.storage.lock import gsd_lock
from plansync.text import decode

T = TypeVar("T")

# Every other writer waits behind us meanwhile, and STATE.md can catch up later.
_LONGEST_GSD_WAIT = 10


def despite_edits(space: Workspace, attempt: Callable[[], T]) -> T:
    """Run a read-then-write step, again from the start if its file changed in between."""
    for _ in range(CONFLICT_RETRIES + 1):
        try:
            return attempt()
        except files.Changed as changed:
            name = str(changed).removeprefix(space.layout.root)[1:]
            contention.note(space, "conflict", name)
    raise Busy(f"{name} changed under plansync {CONFLICT_RETRIES + 1} times in a row.")


def refresh(space: Workspace, catalog: Catalog) -> tuple[list[str], list[Note]]:
    """The files that changed, and a warning for each that could not be written."""
    if space.is_in_batch:
        return [], []
    changed, notes = [], []
    for path, day in (
        *((space.layout.summary(day), day) for day in space.ledger.unsummarised),
        (space.layout.state_file, None),
    ):
        try:
            if day:
                space.ledger.write_summary(day)
            if day or _write_state(space, state_body(space.view(catalog, worktrees=False))):
                changed.append(path)
        except (OSError, PlansyncError) as error:
            cause = explain(error)
            notes.append(
                Note(
                    "derived-not-written",
                    f"{path} was not updated: {cause} The next write catches up.",
                )
            )
    with suppress(OSError):
        space.ledger.save()
    return changed, notes


def _write_state(space: Workspace, body: str) -> bool:
    layout = space.layout
    path = layout.state_file
    if not files.is_inside(layout.root, layout.absolute(path)):
        raise InvalidInput("it links outside the project, where plansync does not write.")

    def attempt() -> bool:
        before = layout.read(path)
        text, encoding = decode(before or b"", path)
        after = encoding.encode(MARKERS.write(text, body))
        if after != before:
            layout.write(path, after, before)
        return after != before

    timeout = min(space.lock_timeout, _LONGEST_GSD_WAIT)
    with (
        gsd_lock(layout.absolute(path), timeout) if path == GSD_STATE else nullcontext(0) as waited
    ):
        if waited:
            contention.note(space, "lock-wait", path + ".lock", waited)
        return despite_edits(space, attempt)
