"""Packing old days into archives. A day is deleted only after its archive has been read back."""

import os
from collections.abc import Callable

from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, Note, PlansyncError, explain
from plansync.history.days import overdue
from plansync.storage import files

_LAST_RUN = ".plansync/tidied"


def due(space: Workspace) -> list[str]:
    return overdue(space.layout, space.now(), space.config.retention_days)


def daily(space: Workspace) -> list[Note]:
    """Archive the days that git does not track. Deleting tracked files would surprise the next commit."""
    if space.layout.read(_LAST_RUN) == space.today().encode():
        return []
    files.sweep(space.layout.scratch)
    try:
        days = due(space)
        tracked = _tracked(space) if days else set()
        notes = pack(space, [day for day in days if day not in tracked])[1]
    except PlansyncError as error:
        notes = [Note("not-archived", f"Old days were not archived: {error}")]
    files.write(
        space.layout.absolute(_LAST_RUN),
        space.today().encode(),
        space.layout.scratch,
        durable=False,
    )
    return notes


def _tracked(space: Workspace) -> set[str]:
    from plansync.git.repository import Repository

    repository, folder = Repository.around(space.layout.root), space.layout.executions
    return (
        {path[len(folder) + 1 :][:10] for path in repository.files(under=[folder])}
        if repository
        else set()
    )


def pack(
    space: Workspace, days: list[str], progress: Callable[[int, int], None] | None = None
) -> tuple[list[str], list[Note]]:
    """The days that were archived, and a warning for each that was not."""
    packed, notes = [], []
    if days:
        space.ledger.refresh()
    for number, day in enumerate(days, 1):
        try:
            if day in space.ledger.unsummarised:
                space.ledger.write_summary(day)
            _pack_day(space, day)
            packed.append(day)
        except (OSError, InvalidInput) as error:
            cause = explain(error)
            notes.append(Note("not-archived", f"{day} was not archived: {cause}"))
        if progress:
            progress(number, len(days))
    return packed, notes


def _pack_day(space: Workspace, day: str) -> None:
    from plansync.history import archive

    layout = space.layout
    folder = layout.absolute(layout.day(day))
    names = [name for name in files.names(folder) if os.path.isfile(f"{folder}/{name}")]
    live = {f"{day}/{name}": files.read(f"{folder}/{name}") or b"" for name in names}
    if live:
        stored = layout.read(layout.archive(day))
        members = archive.combine(archive.unpack(stored) if stored else {}, live)
        layout.write(layout.archive(day), archive.pack(members))
        if archive.unpack(layout.read(layout.archive(day)) or b"") != members:
            raise InvalidInput("its archive did not read back the same. Check the disk.")
        files.remove(
            folder,
            [name for name in names if files.read(f"{folder}/{name}") == live[f"{day}/{name}"]],
        )
    files.remove_if_empty(folder)
