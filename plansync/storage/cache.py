"""Caches: checksummed, safe to delete, and never a reason for a command to fail."""

import json
import os
import zlib
from contextlib import suppress
from typing import Any

from plansync import __version__
from plansync.storage import files
from plansync.storage.layout import Layout
from plansync.text import compact_json, utf8

_SHARDS = 128


class Damaged(Exception):
    """Part of a table is missing or altered."""


def _checksum(data: bytes) -> bytes:
    # Seeded with the version, so that no release reads another's cache.
    return b"%08x" % zlib.crc32(data, zlib.crc32(__version__.encode()))


class Cache:
    def __init__(self, layout: Layout, *, writable: bool = True) -> None:
        self._layout, self.writable = layout, writable

    def path(self, name: str) -> str:
        return f"{self._layout.private}/cache/{name}"

    def get(self, name: str) -> bytes | None:
        with suppress(OSError):
            stored = files.read(self.path(name))
            if stored and stored[:8] == _checksum(data := stored[8:]):
                return data
        return None

    def put(self, name: str, data: bytes) -> None:
        if self.writable:
            with suppress(OSError):
                self._layout.prepare()
                files.write(
                    self.path(name), _checksum(data) + data, self._layout.scratch, durable=False
                )

    def drop(self, name: str) -> None:
        if self.writable:
            files.discard(self.path(name))

    def keep_only(self, folder: str, wanted: set[str]) -> None:
        with suppress(OSError):
            for name in set(files.names(self.path(folder))) - wanted:
                self.drop(os.path.join(folder, name))


class Table:
    """JSON values by key, in shards, so that a lookup or a change costs little however many there are.

    Shards are named by their content and listed in `head`, which is replaced last. A reader
    therefore sees one consistent version, or `Damaged`.
    """

    def __init__(self, cache: Cache, folder: str, *, empty: bool = False) -> None:
        self._cache, self._folder = cache, folder
        self._stored_head = cache.get(f"{folder}/head")
        stored = None if empty else self._stored_head
        self.head: dict[str, Any] = json.loads(stored) if stored else {}
        self._names: dict[str, str] = self.head.pop("shards", {})
        self._shards: dict[str, dict[str, str]] = {}
        self._unparsed: dict[str, bytes] = {}
        self._dirty: set[str] = set()
        self._is_new = not stored

    @property
    def is_outdated(self) -> bool:
        """Whether another process has saved the table since this version was read."""
        return self._cache.get(f"{self._folder}/head") != self._stored_head

    def get(self, key: str) -> Any:
        if (number := _shard_of(key)) in self._shards:
            return json.loads(found) if (found := self._shards[number].get(key)) else None
        # A search is far cheaper than splitting a large shard. No JSON value looks like a key.
        data, line = self._stored(number), f"\n{key}\n".encode()
        start = data.find(line) + len(line)
        return json.loads(data[start : data.index(b"\n", start)]) if start >= len(line) else None

    def set(self, key: str, value: Any) -> None:
        self._load(number := _shard_of(key))[key] = compact_json(value)
        self._dirty.add(number)

    def values(self, prefix: str) -> list[Any]:
        shards = [self._load(str(number)) for number in range(_SHARDS)]
        return [
            json.loads(value) for s in shards for key, value in s.items() if key.startswith(prefix)
        ]

    def save(self) -> None:
        if not self._cache.writable or (self.is_outdated and not self._is_new):
            return  # Ours would name shards that the newer version has removed.
        before = set(self._names.values())
        for number in self._dirty:
            data = utf8(
                "\n" + "".join(f"{key}\n{value}\n" for key, value in self._shards[number].items())
            )
            self._names[number] = f"{number}-{_checksum(data).decode()}"
            self._cache.put(f"{self._folder}/{self._names[number]}", data)
        self._stored_head = utf8(compact_json({**self.head, "shards": self._names}))
        self._cache.put(f"{self._folder}/head", self._stored_head)
        for name in before - set(self._names.values()):
            self._cache.drop(f"{self._folder}/{name}")
        if self._is_new:
            self._cache.keep_only(self._folder, {"head", *self._names.values()})
        self._dirty, self._is_new = set(), False

    def _load(self, number: str) -> dict[str, str]:
        if number not in self._shards:
            lines = self._stored(number).decode().split("\n")[1:-1]
            self._shards[number] = dict(zip(lines[::2], lines[1::2], strict=True))
            del self._unparsed[number]
        return self._shards[number]

    def _stored(self, number: str) -> bytes:
        """Keys and values on alternate lines, after an empty one."""
        if number not in self._unparsed:
            name = self._names.get(number)
            data = self._cache.get(f"{self._folder}/{name}") if name else b"\n"
            if data is None or (name and not name.endswith(_checksum(data).decode())):
                raise Damaged(name)
            self._unparsed[number] = data
        return self._unparsed[number]


def _shard_of(key: str) -> str:
    return str(zlib.crc32(key.encode()) % _SHARDS)
