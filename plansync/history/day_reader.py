"""Reading the rows of one day from its records."""

from contextlib import suppress
from typing import NamedTuple

from plansync.errors import InvalidInput, Note, explain
from plansync.history import documents, records, summary
from plansync.history.days import Days, base_name
from plansync.history.rows import Row, in_order
from plansync.storage.layout import Layout


class Unreadable(NamedTuple):
    path: str
    cause: str

    @property
    def warning(self) -> Note:
        return Note("bad-record", f"{self.path} is not counted. {self.cause}")


class Day(NamedTuple):
    rows: list[Row]
    unreadable: list[Unreadable]
    is_summarised: bool  # Its summary has exactly these rows.
    # git may take one day's folder for another's, renamed, and put a record in the wrong one.
    homes_of_strays: list[str]


def read_day(layout: Layout, days: Days, day: str, days_with_strays: list[str]) -> Day:
    return _DayReader(layout, days, day, days_with_strays).read()


class _DayReader:
    """Parsing YAML is slow, so a record is parsed only if the summary has no row for it."""

    def __init__(self, layout: Layout, days: Days, day: str, days_with_strays: list[str]) -> None:
        self._earlier_days_with_strays = [other for other in days_with_strays if other < day]
        self._layout = layout
        self._days = days
        self._day = day
        self._summarised: list[Row] = []
        with suppress(OSError):
            self._summarised = summary.parse(layout.read(layout.summary(day))) or []
        self._summarised_by_content = {(row.file, row.sum): row for row in self._summarised}
        self._rows: list[Row] = []
        self._unreadable: list[Unreadable] = []

    def read(self) -> Day:
        self._read_loose_files()
        self._read_archive()
        # Reversed, so that of a record which was found twice, the first find stays.
        rows = in_order(row for row in reversed(self._rows) if not self._is_a_stray_copy(row))
        homes = sorted({row.logged_on for row in self._rows} - {self._day})
        return Day(rows, self._unreadable, rows == self._summarised, homes)

    def _read_loose_files(self) -> None:
        for path in self._days.loose_files(self._day, documents.is_task_file):
            try:
                data = self._layout.read(path) or b""
            except OSError as error:
                self._unreadable.append(Unreadable(path, explain(error)))
            else:
                self._read_file(path, base_name(path), data)

    def _read_archive(self) -> None:
        packed = self._days.packed(self._day)
        if not packed:
            return
        from plansync.history import archive

        not_yet_found = set(self._summarised) - set(self._rows)
        expected = archive.fingerprint(row.sum for row in not_yet_found)
        if not_yet_found and archive.stated_fingerprint(packed) == expected:
            self._rows.extend(not_yet_found)
            return
        path = self._layout.archive(self._day)
        try:
            members = archive.unpack(packed)
        except InvalidInput as error:
            self._unreadable.append(Unreadable(path, str(error)))
            self._rows.extend(not_yet_found)  # Now the summary is all that is left of them.
            return
        for member, data in members.items():
            if documents.is_task_file(member):
                self._read_file(path, base_name(member), data)

    def _read_file(self, path: str, name: str, data: bytes) -> None:
        file = f"{self._day}/{name}"
        for document in documents.split(data):
            summarised = self._summarised_by_content.get((file, documents.checksum(document)))
            try:
                row = summarised or records.row_of(document, file)
            except InvalidInput as error:
                self._unreadable.append(Unreadable(path, str(error)))
                continue
            if row:
                self._rows.append(row)

    def _is_a_stray_copy(self, row: Row) -> bool:
        """Whether a record belongs to another day, and is counted there or on an earlier one."""
        if row.logged_on == self._day:
            return False
        return any(
            documents.id_of(document) == row.id
            for day in (row.logged_on, *self._earlier_days_with_strays)
            for _, document in self._days.documents(day, documents.is_task_file)
        )
