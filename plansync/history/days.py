"""Reading one day's records from its folder, the fallback folder and its archive."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from plansync.errors import InvalidInput, explain
from plansync.history import records, summary
from plansync.history.records import Record
from plansync.history.rows import Row, in_order
from plansync.storage.layout import Layout

_DAY = re.compile(r"(?:daily-)?([0-9]{4}-[0-9]{2}-[0-9]{2})(?:\.tar\.gz|\.json)?")


class Day(NamedTuple):
    rows: list[Row]
    unreadable: list[tuple[str, str]]  # Path and cause.
    is_summarised: bool


def day_in(name: str) -> str | None:
    """The day that a dated folder, archive or summary is named for."""
    found = _DAY.fullmatch(name)
    return found[1] if found else None


def overdue(layout: Layout, today: date, retention_days: int) -> list[str]:
    """The days that are old enough to be archived."""
    oldest_kept = date.fromordinal(max(1, today.toordinal() - retention_days)).isoformat()
    return [
        name
        for name in Days(layout).names(layout.executions)
        if day_in(name) == name and name < oldest_kept
    ]


class Days:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._records: dict[tuple[str, int], Record] = {}
        self._unpacked: tuple[bytes, dict[str, bytes]] = (b"", {})

    def folders(self, day: str) -> tuple[str, str]:
        return self._layout.day(day), self._layout.fallback(self._layout.day(day))

    def all(self) -> dict[str, list[str]]:
        """Each day, in order, with those of its folders and its archive that exist."""
        layout, found = self._layout, defaultdict(list)
        for folder in (
            layout.executions,
            layout.fallback(layout.executions),
            f"{layout.logs}/archive",
        ):
            for name in self.names(folder):
                if day := day_in(name):
                    found[day].append(f"{folder}/{name}")
        return dict(sorted(found.items()))

    def names(self, folder: str) -> list[str]:
        try:
            return self._layout.names(folder)
        except PermissionError:
            return []  # A log folder that is closed to us must not stop the fallback from working.

    def _content(self, path: str) -> bytes:
        """Empty where there is no such file, or its folder is closed to us."""
        return (
            (self._layout.read(path) or b"") if os.path.exists(self._layout.absolute(path)) else b""
        )

    def live_names(self, day: str) -> list[str]:
        return [
            name
            for folder in self.folders(day)
            for name in self.names(folder)
            if records.is_task_record(name)
        ]

    def read(self, day: str) -> Day:
        """A day's rows. A record is parsed only if the summary has no row with its checksum."""
        layout, stored = self._layout, None
        with suppress(OSError):
            stored = summary.parse(layout.read(layout.summary(day)))
        known = {(row.file, row.sum): row for row in stored or ()}
        rows: list[Row] = []
        unreadable: list[tuple[str, str]] = []

        def take(path: str, file: str, data: bytes) -> None:
            for part in records.documents(data):
                try:
                    rows.append(
                        known.get((file, zlib.crc32(part)))
                        or records.row_of(records.decode(part), file, part)
                    )
                except InvalidInput as error:
                    unreadable.append((path, str(error)))

        for folder in self.folders(day):
            for name in filter(records.is_task_record, self.names(folder)):
                try:
                    take(
                        f"{folder}/{name}", f"{day}/{name}", layout.read(f"{folder}/{name}") or b""
                    )
                except OSError as error:
                    unreadable.append((f"{folder}/{name}", explain(error)))
        if packed := self._content(layout.archive(day)):
            from plansync.history import archive

            rest = set(known.values()) - set(rows)
            if rest and archive.stated_fingerprint(packed) == archive.fingerprint(
                row.sum for row in rest
            ):
                rows += rest
            else:
                try:
                    for file, data in archive.unpack(packed).items():
                        if records.is_task_record(file):
                            take(layout.archive(day), f"{day}/{file.rpartition('/')[2]}", data)
                except InvalidInput as error:
                    unreadable.append((layout.archive(day), str(error)))
                    rows += rest  # Now the summary is all that is left of them.
        rows = in_order(
            row for row in reversed(rows) if row.at[:10] == day or not self._is_a_copy(row)
        )
        return Day(rows, unreadable, rows == (stored or []))

    def _is_a_copy(self, row: Row) -> bool:
        """Whether a record that lies in another day's folder is in its own as well."""
        return any(
            records.id_of(part) == row.id
            for _, part in self.documents(row.at[:10], records.is_task_record)
        )

    def documents(self, day: str, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
        """The name and text of each of a day's records whose file name is wanted."""
        for folder in self.folders(day):
            for name in filter(wanted, self.names(folder)):
                yield from (
                    (name, part)
                    for part in records.documents(self._layout.read(f"{folder}/{name}") or b"")
                )
        for file, data in self._archived(day).items():
            if wanted(name := file.rpartition("/")[2]):
                yield from ((name, part) for part in records.documents(data))

    def _archived(self, day: str) -> dict[str, bytes]:
        packed = self._content(self._layout.archive(day))
        if packed and packed != self._unpacked[0]:
            from plansync.history import archive

            with suppress(InvalidInput):
                self._unpacked = packed, archive.unpack(packed)
        return self._unpacked[1] if packed == self._unpacked[0] else {}

    def document(self, file: str, record_id: str) -> bytes | None:
        day, _, name = file.partition("/")
        for source in (*self.folders(day), None):
            data = self._content(f"{source}/{name}") if source else self._archived(day).get(file)
            for part in records.documents(data or b""):
                if records.id_of(part) == record_id:
                    return part
        return None

    def whereabouts(self, file: str) -> str:
        """The path of a record's file, or of the archive that holds it."""
        day, _, name = file.partition("/")
        paths = [*(f"{folder}/{name}" for folder in self.folders(day)), self._layout.archive(day)]
        return next(
            (path for path in paths if os.path.exists(self._layout.absolute(path))), paths[0]
        )

    def record(self, row: Row) -> Record | None:
        """The whole record behind a row, if it can still be read."""
        if (row.id, row.sum) not in self._records:
            with suppress(InvalidInput, OSError):
                self.remember(row, records.decode(self.document(row.file, row.id) or b""))
        return self._records.get((row.id, row.sum))

    def remember(self, row: Row, record: Record) -> None:
        if len(self._records) >= 256:
            del self._records[next(iter(self._records))]
        self._records[row.id, row.sum] = record
