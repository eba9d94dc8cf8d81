"""The index of records: a SQLite file that is safe to delete, and never required.

Where the file cannot be used (a read-only project, a full disk, a process that keeps it locked),
the work goes on in memory. `History` decides when the index changes, and asks it questions.
"""

import os
import sqlite3
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from plansync.core import files
from plansync.core.data import compact_json, read_json
from plansync.core.text import utf8
from plansync.plans.model import Identity
from plansync.records.day_rows import Stamp, Unreadable
from plansync.records.rows import Evidence, Row, SettledAs
from plansync.records.summary import Counters
from plansync.storage.cache import CACHE_VERSION
from plansync.storage.layout import CACHE, Layout

Parameters = Sequence[object] | Mapping[str, object]

_BUSY_SECONDS = 5
_JOURNAL_BYTES_KEPT = 1024 * 1024
# A stream of receipts may be read from one thread after another.
_ANY_THREAD: dict[str, Any] = {"check_same_thread": False}
_LARGEST_INTEGER = 2**63 - 1

_COUNTERS = ", ".join(Counters.__struct_fields__)
# `total`, unlike `sum`, cannot overflow.
TOTALS = ", ".join(f"total({name})" for name in Counters.__struct_fields__)

_SCHEMA = f"""
    CREATE TABLE days (day PRIMARY KEY, json);
    CREATE TABLE rows (
        number INTEGER PRIMARY KEY AUTOINCREMENT,  -- Rises with each row that is added.
        is_still_open,  -- It keeps its task open, and that task has no later record.
        json, id, day, file, sequence, timestamp, result_key, due_id,
        plan_key, plan, plan_id, is_adopted, is_about_plan,
        task_key, task_id, task_variant, title, phase,
        ends_the_task, keeps_task_open, has_remark, is_unchecked, {_COUNTERS}
    );
    CREATE TABLE plans (plan_key PRIMARY KEY, plan, last_sequence, heading, titles, archived);
    CREATE TABLE settled (record, settlement, sequence, fate, json);
    -- Records whose edits are still due, and settled ones that have been reverted.
    CREATE TABLE due (record PRIMARY KEY, is_reverted, json);
    CREATE INDEX by_record ON settled (record, sequence);
    CREATE INDEX by_due_id ON rows (due_id) WHERE due_id != '';
    CREATE INDEX by_plan_key ON rows (plan_key, sequence);
    CREATE INDEX by_file ON rows (day, file);
    CREATE INDEX by_task ON rows (plan_key, task_key, task_variant, sequence);
    CREATE INDEX by_title ON rows (plan_key, task_key, failed, sequence);
    CREATE INDEX by_time ON rows (timestamp, sequence);
    CREATE INDEX by_result_key ON rows (result_key) WHERE result_key != '';
    CREATE INDEX still_open ON rows (plan_key, task_key) WHERE is_still_open;
    CREATE INDEX remarks ON rows (sequence) WHERE has_remark;
    CREATE INDEX adoptions ON rows (plan) WHERE is_adopted;
    CREATE INDEX about_plans ON rows (sequence) WHERE is_about_plan
"""


class IndexedDay(Struct, frozen=True):
    stamp: Stamp
    listing: int
    content: str  # A checksum of its files when they were last read. Empty if it has gained rows.
    is_summarised: bool
    has_strays: bool
    unreadable: list[Unreadable]
    last_sequence: int
    counters: Counters


class Index:
    """Any method may raise `sqlite3.Error`. Call `move_to_memory` then, and try again."""

    def __init__(self, layout: Layout, *, writable: bool) -> None:
        self._layout = layout
        self._path = layout.absolute(f"{CACHE}/history.sqlite")
        self._writable = writable
        self._connection: sqlite3.Connection | None = None
        self._is_in_memory = False
        # What is known of one log folder says nothing about another. SQLite keeps 31 bits.
        self._version = zlib.crc32(utf8(CACHE_VERSION + layout.logs)) >> 1

    # The file.

    def open(self, *, create: bool) -> None:
        """Connect to the file that is there now, which may have been replaced since the last call.

        Without `create`, a missing file stays missing, and the index is in memory.
        """
        if self._is_in_memory:
            return
        if os.path.exists(self._path):
            try:
                self._connect(self._path)
                return
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:
                self._discard_file()
        if create and self._writable:
            with suppress(OSError):
                self._layout.prepare()
                files.make_folder(os.path.dirname(self._path))
                self._connect(self._path)
                return
        self._connect(":memory:")

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def move_to_memory(self, cause: Exception) -> None:
        """Stop using the file. One that is only unavailable is copied; a damaged one is deleted."""
        if not isinstance(cause, sqlite3.OperationalError):
            self._discard_file()
        elif self._connection:
            with suppress(sqlite3.Error):
                self.query("PRAGMA busy_timeout = 0")
                with self.reading():
                    if self._stored_version() == self._version:
                        copy = sqlite3.connect(":memory:", isolation_level=None, **_ANY_THREAD)
                        self._connection.backup(copy)
                        self._connection = copy
                        self._is_in_memory = True
                        return
        self._connect(":memory:")

    def query(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return self._open_connection.execute(sql, parameters).fetchall()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several queries that see one state of the index."""
        with self._open_connection:
            self.query("BEGIN")
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._open_connection:
            self.query("BEGIN IMMEDIATE")
            yield

    @property
    def _open_connection(self) -> sqlite3.Connection:
        if self._connection is None:
            raise sqlite3.OperationalError("The index is not open.")
        return self._connection

    def _connect(self, path: str) -> None:
        self.close()
        self._connection = sqlite3.connect(
            path, timeout=_BUSY_SECONDS, isolation_level=None, **_ANY_THREAD
        )
        self._is_in_memory = path != self._path
        self.query("PRAGMA synchronous = NORMAL")
        # Creating and deleting the journal at each commit would cost more than the commit.
        self.query("PRAGMA journal_mode = PERSIST")
        self.query(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES_KEPT}")
        if not (self._writable or self._is_in_memory):
            self.query("PRAGMA query_only = ON")
        if not self._stored_version():
            self._create_tables()
        if self._stored_version() != self._version:
            raise sqlite3.DatabaseError("Another version wrote this index.")

    def _create_tables(self) -> None:
        with self.writing():
            if not self._stored_version():  # Another process may have been first.
                for statement in _SCHEMA.split(";"):
                    self.query(statement)
                self.query(f"PRAGMA user_version = {self._version}")

    def _stored_version(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    def _discard_file(self) -> None:
        self.close()
        if self._writable:
            files.discard(f"{self._path}-journal")
            files.discard(self._path)

    # Days. Change them inside `writing`.

    def days(self) -> dict[str, IndexedDay]:
        stored = self.query("SELECT day, json FROM days ORDER BY day")
        return {day: read_json(text, IndexedDay) for day, text in stored}

    def day(self, day: str) -> IndexedDay | None:
        stored = self.query("SELECT json FROM days WHERE day = ?", [day])
        return read_json(stored[0][0], IndexedDay) if stored else None

    def set_day(self, day: str, indexed: IndexedDay) -> None:
        self.query("INSERT OR REPLACE INTO days VALUES (?, ?)", [day, _json_of(indexed)])

    def remove_day(self, day: str) -> None:
        self.replace_rows(day, [])
        self.query("DELETE FROM days WHERE day = ?", [day])

    # Rows. Likewise.

    def last_number(self) -> int:
        return self.query("SELECT max(number) FROM rows")[0][0] or 0

    def replace_rows(self, day: str, rows: list[Row]) -> None:
        """Those that are there already keep their numbers."""
        new = {_json_of(row): row for row in rows}
        gone = []
        for number, text in self.query("SELECT number, json FROM rows WHERE day = ?", [day]):
            if new.pop(text, None) is None:
                self.query("DELETE FROM rows WHERE number = ?", [number])
                gone.append(read_json(text, Row))
        for row in gone:
            self._after_deleting(row)
        self._after_changing(gone)
        self.add_rows(new.values())

    def add_rows(self, rows: Collection[Row]) -> None:
        if not rows:
            return
        last_old_number = self.last_number()
        columns = [_columns_of(row) for row in rows]
        places = ", ".join("?" for _ in columns[0])
        self._open_connection.executemany(f"INSERT INTO rows VALUES (NULL, 0, {places})", columns)
        for plan_key in {row.plan_key for row in rows}:
            self._mark_still_open(
                "INDEXED BY still_open", "plan_key = ? AND is_still_open", plan_key
            )
        self._mark_still_open("", "number > ?", last_old_number)
        for row in rows:
            for entry in row.settles:
                ids = [storable(entry.record), storable(row.id)]
                values = [*ids, _within_range(row.sequence), entry.fate.value, _json_of(entry)]
                self.query("INSERT INTO settled VALUES (?, ?, ?, ?, ?)", values)
        self._after_changing(rows)

    def _after_deleting(self, row: Row) -> None:
        if row.task:  # An earlier record may be its task's last again.
            self._mark_still_open("", "plan_key = ? AND task_key = ?", row.plan_key, row.task.key)
        for entry in row.settles:
            # A settlement may lie in two days' folders for a moment, and then is listed twice.
            first = "SELECT min(rowid) FROM settled WHERE record = ? AND settlement = ?"
            ids = [storable(entry.record), storable(row.id)]
            self.query(f"DELETE FROM settled WHERE rowid = ({first})", ids)

    def _mark_still_open(self, hint: str, condition: str, *parameters: object) -> None:
        self.query(
            f"""
            UPDATE rows {hint} SET is_still_open = NOT EXISTS (
                SELECT 1 FROM rows AS later INDEXED BY by_task
                WHERE later.plan_key = rows.plan_key
                  AND later.task_key = rows.task_key
                  AND later.task_variant = rows.task_variant
                  AND later.sequence > rows.sequence
            )
            WHERE {condition} AND keeps_task_open
            """,
            parameters,
        )

    def _after_changing(self, rows: Collection[Row]) -> None:
        for plan_key in {row.plan_key for row in rows if row.plan_key}:
            self._update_plan(plan_key)
        record_ids = {row.id for row in rows if row.due}
        record_ids.update(entry.record for row in rows for entry in row.settles)
        for record_id in record_ids:
            self._update_due(storable(record_id))

    def _update_plan(self, plan_key: str) -> None:
        self.query("DELETE FROM plans WHERE plan_key = ?", [plan_key])
        latest = "SELECT json FROM rows WHERE plan_key = ? ORDER BY sequence DESC LIMIT 1"
        for (text,) in self.query(latest, [plan_key]):
            row = read_json(text, Row)
            path = row.plan.encode("utf-8", "surrogatepass")
            values = [plan_key, path, _within_range(row.sequence), *astuple(row.version)]
            self.query("INSERT INTO plans VALUES (?, ?, ?, ?, ?, ?)", values)

    def _update_due(self, record_id: str) -> None:
        rows = self.query("SELECT json FROM rows WHERE due_id = ? AND due_id != ''", [record_id])
        settlements = "SELECT fate, json FROM settled WHERE record = ? ORDER BY sequence"
        fate, entry = [(None, None), *self.query(settlements, [record_id])][-1]
        self.query("DELETE FROM due WHERE record = ?", [record_id])
        if rows and fate in (None, SettledAs.UNDONE):
            self.query("INSERT INTO due VALUES (?, 0, ?)", [record_id, rows[0][0]])
        elif not rows and fate == SettledAs.MADE:
            self.query("INSERT INTO due VALUES (?, 1, ?)", [record_id, entry])


def storable(text: str) -> str:
    """A path or title that is not UTF-8 holds lone surrogates, which SQLite refuses."""
    return text if text.isascii() else utf8(text).decode()


def _json_of(value: object) -> str:
    return storable(compact_json(value))


def _within_range(number: int) -> int:
    """A record that was written by hand may hold any number."""
    return max(-_LARGEST_INTEGER, min(number, _LARGEST_INTEGER))


def _columns_of(row: Row) -> tuple[object, ...]:
    """In the order of the table `rows`, from `json` on."""
    task = row.task or Identity(key="", id=None, title="", under="", twin="")
    task_id = storable(task.id or "")
    has_moved = bool(row.joins or row.replaces or row.moved_from)
    return (
        _json_of(row),
        storable(row.id),
        row.day,
        storable(row.file),
        _within_range(row.sequence),
        row.timestamp,
        storable(row.result_id or ""),
        storable(row.id) if row.due else "",
        row.plan_key,
        storable(row.plan),
        storable(row.plan_id),
        row.adopted,
        has_moved or (row.task is None and bool(row.plan_key)),
        task.key,
        task_id.lower(),
        storable(f"{task.under} {task.twin} {task_id}"),
        storable(task.title),
        storable(row.phase or ""),
        row.ends_the_task,
        row.keeps_task_open,
        bool(row.remark),
        row.evidence_source == Evidence.CLAIMED,
        *map(_within_range, astuple(Counters.of(row))),
    )
