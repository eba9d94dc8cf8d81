"""Cached files: checksummed, safe to delete, and never a reason for a command to fail."""

import os
import zlib
from contextlib import suppress

from plansync.core import files
from plansync.core.version import __version__
from plansync.storage.layout import CACHE, Layout

CACHE_VERSION = f"{__version__}-3"  # Raise this when parsing, or the index of records, changes.
_CHECKSUM_LENGTH = 8


class Cache:
    def __init__(self, layout: Layout, *, writable: bool) -> None:
        self._layout = layout
        self._writable = writable

    def get(self, name: str) -> bytes | None:
        """None if the entry is missing, damaged, or was written by another version."""
        try:
            stored = files.read(self._path(name)) or b""
        except OSError:
            return None
        data = stored[_CHECKSUM_LENGTH:]
        if stored[:_CHECKSUM_LENGTH] != _checksum(data):
            return None
        return data

    def put(self, name: str, data: bytes) -> None:
        if not self._writable:
            return
        stored = _checksum(data) + data
        with suppress(OSError):
            self._layout.prepare()
            files.write(self._path(name), stored, self._layout.scratch, durable=False)

    def rename(self, name: str, new_name: str) -> None:
        if not self._writable:
            return
        with suppress(OSError):
            self._layout.prepare()
            os.replace(self._path(name), self._path(new_name))

    def _path(self, name: str) -> str:
        return self._layout.absolute(f"{CACHE}/{name}")


def _checksum(data: bytes) -> bytes:
    return b"%08x" % zlib.crc32(CACHE_VERSION.encode() + data)
