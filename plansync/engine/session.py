"""Taking the lock, and the chores that every writing command does first and last."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from plansync.engine import contention, derive, journal, queue, retention
from plansync.engine.workspace import Workspace
from plansync.errors import Busy, Note, PlansyncError
from plansync.storage import files, lock
from plansync.storage.layout import FALLBACK, JOURNAL, LOCK, QUEUE


@contextmanager
def writing(space: Workspace, *, tidy: bool = True) -> Iterator[list[Note]]:
    """Yields notes on what was recovered or tidied. With `tidy`, the day's first write archives old days."""
    if space.is_in_batch:
        yield []
        return
    space.layout.prepare()
    with ExitStack() as held:
        try:
            waited = held.enter_context(
                lock.exclusive(space.layout.absolute(LOCK), space.lock_timeout)
            )
        except Busy:
            contention.note(space, "lock-timeout", LOCK, space.lock_timeout)
            raise
        if waited:
            contention.note(space, "lock-wait", LOCK, waited)
        held.enter_context(lock.uninterrupted())
        notes = journal.recover(space) + _bring_home(space) + queue.drain(space)
        if notes:
            notes += derive.refresh(space, space.look().board.catalog)[1]
        yield notes
        with suppress(OSError):  # A note of intent that stays is finished again, harmlessly.
            journal.finish(space.layout)
            if tidy:
                notes += retention.daily(space)


def catch_up(space: Workspace) -> list[Note]:
    """Do the chores, for a command that needs no lock itself and must not fail over them."""
    if has_chores(space):
        with suppress(OSError, PlansyncError), writing(space, tidy=False) as notes:
            return notes
    return []


def has_chores(space: Workspace) -> bool:
    return any(space.layout.names(folder) for folder in (JOURNAL, QUEUE, FALLBACK))


def _bring_home(space: Workspace) -> list[Note]:
    layout, moved = space.layout, 0
    fallback = layout.absolute(FALLBACK)
    for folder, _, names in os.walk(fallback, topdown=False):
        for name in names:
            source = os.path.join(folder, name)
            with suppress(OSError):  # The log folder may still be unwritable.
                home = layout.logs + source.removeprefix(fallback).replace(os.sep, "/")
                journal.place(layout, home, files.read(source) or b"")
                files.remove(folder, [name])
                moved += 1
        files.remove_if_empty(folder)
    return (
        [Note("moved-home", f"Files that waited in {FALLBACK}/ were moved to {layout.logs}/.")]
        if moved
        else []
    )
