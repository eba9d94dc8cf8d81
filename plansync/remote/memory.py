"""What a clone remembers of its remote: the board as last seen, and what it has yet to tell."""

import json
import os
import platform
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from plansync.remote import board
from plansync.remote.board import Board
from plansync.schedule.peers import SharedRecord
from plansync.storage import files
from plansync.text import compact_json, digest, slug, utf8


class Seen(NamedTuple):
    board: Board
    at: float | None = None
    default_tip: str | None = None


class Memory:
    """It lies in git's common folder, so all worktrees have the same."""

    def __init__(self, folder: str, clean: Callable[[str], str]) -> None:
        self._folder = folder
        self._clean = clean
        self._seen_file = f"{folder}/seen"
        self._outbox = f"{folder}/outbox"
        self.lock_file = f"{folder}/lock"
        self._last_read: tuple[bytes, Seen] | None = None

    @cached_property
    def machine(self) -> str:
        """This clone's name. A copy of its folder, or of its machine, gets another."""
        token_file = f"{self._folder}/id"
        with suppress(OSError):  # It is there already, or the folder is read-only.
            files.make_folder(self._folder)
            files.create(token_file, files.unique().encode())
        host = platform.node()
        unique = digest(repr([files.read(token_file), host, os.path.realpath(self._folder)]), 6)
        return f"{slug(host.partition('.')[0], 20)}-{unique}"

    def seen(self) -> Seen:
        data = files.read(self._seen_file) or b""
        if self._last_read is None or self._last_read[0] != data:
            self._last_read = data, self._decode(data)
        return self._last_read[1]

    def _decode(self, data: bytes) -> Seen:
        head, _, rest = data.partition(b"\n")
        try:
            at, default_tip = json.loads(head)
        except (ValueError, TypeError):
            return Seen(Board([], []))
        return Seen(board.decode(rest, self._clean), at, default_tip)

    def remember(self, data: bytes | None, at: float, default_tip: str | None) -> None:
        board.decode(data, str)  # One of a newer format must not get in the way of `apply`.
        head = utf8(compact_json([at, default_tip]))
        files.write(self._seen_file, head + b"\n" + (data or b""), self._folder, durable=False)

    def untold(self) -> list[SharedRecord]:
        records = []
        for name in files.names(self._outbox):
            with suppress(OSError, ValueError, KeyError, TypeError):
                entry = json.loads(files.read(f"{self._outbox}/{name}") or b"")
                records.append(board.record_in(entry, self._clean))
        return sorted(records, key=lambda shared: shared.row.sequence)

    def keep_to_tell(self, shared: SharedRecord) -> None:
        entry = board.entry_of(shared._replace(place=self.machine))
        files.write(self._path_of(shared), utf8(compact_json(entry)), self._folder)

    def mark_as_told(self, records: Iterable[SharedRecord]) -> None:
        for shared in records:
            files.discard(self._path_of(shared))

    def _path_of(self, shared: SharedRecord) -> str:
        return f"{self._outbox}/{digest(shared.row.id)}.json"
