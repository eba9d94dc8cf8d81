"""Telling whether a day's records have changed, without reading them."""

import os
import time
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from plansync.history import documents
from plansync.history.days import Days
from plansync.storage.layout import Layout
from plansync.text import digest, utf8

_COARSEST_CLOCK_NS = 2 * 10**9


class Stamp(NamedTuple):
    """The times and sizes of a day's folders, archive and summary.

    A change within one tick of the file system's clock leaves these as they were. So while a
    stamp is young, the day's `listing` has to be compared too.
    """

    text: str
    is_young: bool


def stamp_of(layout: Layout, day: str, places: Iterable[str]) -> Stamp:
    young_since = time.time_ns() - _COARSEST_CLOCK_NS
    parts = []
    is_young = False
    for path in (*places, layout.summary(day)):
        try:
            info = os.stat(f"{layout.root}/{path}")
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
        parts.append(f"{info.st_ctime_ns} {info.st_mtime_ns} {info.st_size} {info.st_ino}")
        if max(info.st_ctime_ns, info.st_mtime_ns) > young_since:
            is_young = True
    return Stamp("; ".join(parts), is_young)


def listing_of(days: Days, day: str) -> int:
    return listing_of_names(filter(documents.is_task_file, days.loose_names(day)))


def listing_of_names(names: Iterable[str]) -> int:
    """A checksum of file names. It is a sum, so that a new file's can be added to it."""
    return sum(map(zlib.crc32, map(utf8, names)))


def content_of(layout: Layout, days: Days, day: str) -> str:
    """A checksum of every byte that a day's rows are read from. Empty if one cannot be read."""
    paths = sorted(days.loose_files(day, documents.is_task_file))
    checksums = []
    for path in (*paths, layout.archive(day), layout.summary(day)):
        try:
            checksums.append((path, zlib.crc32(layout.read(path) or b"")))
        except OSError:
            return ""
    return digest(repr(checksums))
