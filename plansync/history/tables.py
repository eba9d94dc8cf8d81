"""The history's cache: one table of days, and one with the row of every record.

All SQL is here. `History` decides when to write, and what to do if the database fails.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from plansync.history.counters import Counters
from plansync.history.day_reader import Day, Unreadable
from plansync.history.rows import Action, Row, in_order
from plansync.history.stamps import Stamp
from plansync.plans.model import Identity
from plansync.storage.database import Database, Parameters
from plansync.text import JsonObject, compact_json, utf8

_COUNTERS = ", ".join(Counters._fields)
_COUNTER_PARAMETERS = ", ".join(f":{name}" for name in Counters._fields)
# `total`, unlike `sum`, cannot overflow.
_TOTALS = ", ".join(f"total({name}) AS {name}" for name in Counters._fields)

# Text from users is stored as bytes, because it may hold what SQLite's text cannot.
SCHEMA = f"""
    CREATE TABLE days (
        day PRIMARY KEY,
        stamp, is_young, listing, is_summarised, unreadable,
        last_sequence, id_checksum, {_COUNTERS}
    );
    CREATE TABLE rows (
        number INTEGER PRIMARY KEY AUTOINCREMENT,  -- Rises with each row that is added.
        day, file, id_checksum, sequence, timestamp, result_key, is_adopted, plan, plan_id,
        task_key, task_id, task_variant,  -- Null for a record about a whole plan.
        is_last_trouble,  -- It is no success, and the same task has no later record.
        {_COUNTERS},
        json
    );
    CREATE INDEX by_day ON rows (day);
    CREATE INDEX by_file ON rows (file);
    CREATE INDEX by_task ON rows (plan, task_key, task_variant, sequence);
    CREATE INDEX by_task_id ON rows (plan, task_id, sequence);
    CREATE INDEX by_time ON rows (timestamp, sequence);
    CREATE INDEX by_result_key ON rows (result_key) WHERE result_key IS NOT NULL;
    CREATE INDEX troubles ON rows (plan) WHERE is_last_trouble;
    CREATE INDEX adoptions ON rows (plan) WHERE is_adopted;
    CREATE INDEX closings ON rows (sequence) WHERE task_key IS NULL
"""

_LARGEST_INTEGER = 2**63 - 1
# For each id. A plan that is rewritten every day has had thousands.
_MAX_EARLIER_TITLES = 20


class CachedDay(NamedTuple):
    stamp: Stamp
    listing: int
    is_summarised: bool
    unreadable: list[Unreadable]
    last_sequence: int
    id_checksum: int
    counters: Counters


class DayTotals(NamedTuple):
    day: str
    counters: Counters
    tasks_tried: int
    tasks_done: int


class PlanTotals(NamedTuple):
    path: str
    plan_id: str
    counters: Counters
    last_success: float


class TaskTotals(NamedTuple):
    """The records of a task under one of the identities that it has had."""

    latest: Row
    counters: Counters


class Tables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._query = database.query

    # Writing. Call these inside `Database.writing`.

    def replace_day(self, day: str, content: Day, stamp: Stamp, listing: int) -> None:
        """Rows that are cached already keep their numbers."""
        wanted = {_as_json(row): row for row in content.rows}
        gone = []
        for cached in self._query("SELECT number, json FROM rows WHERE day = ?", [day]).fetchall():
            if wanted.pop(cached["json"], None) is None:
                gone.append(cached)
        self._delete_rows(gone)
        self._insert_rows(wanted)
        unreadable = compact_json([problem._asdict() for problem in content.unreadable])
        self._query(
            "INSERT OR REPLACE INTO days (day, is_summarised, unreadable) VALUES (?, ?, ?)",
            [day, content.is_summarised, utf8(unreadable)],
        )
        self._total_up(day)
        self.set_stamp(day, stamp, listing)

    def add_rows(self, day: str, rows: list[Row]) -> None:
        self._insert_rows({_as_json(row): row for row in rows})
        self.set_summarised(day, False)
        self._total_up(day)

    def remove_day(self, day: str) -> None:
        rows = self._query("SELECT number, json FROM rows WHERE day = ?", [day]).fetchall()
        self._delete_rows(rows)
        self._query("DELETE FROM days WHERE day = ?", [day])

    def set_stamp(self, day: str, stamp: Stamp, listing: int) -> None:
        self._query(
            "UPDATE days SET stamp = ?, is_young = ?, listing = ? WHERE day = ?",
            [stamp.text, stamp.is_young, listing, day],
        )

    def set_summarised(self, day: str, is_summarised: bool) -> None:
        self._query("UPDATE days SET is_summarised = ? WHERE day = ?", [is_summarised, day])

    def _insert_rows(self, rows_by_json: dict[bytes, Row]) -> None:
        self._database.execute_many(
            f"""
            INSERT INTO rows (
                day, file, id_checksum, sequence, timestamp, result_key, is_adopted,
                plan, plan_id, task_key, task_id, task_variant, {_COUNTERS}, json
            ) VALUES (
                :day, :file, :id_checksum, :sequence, :timestamp, :result_key, :is_adopted,
                :plan, :plan_id, :task_key, :task_id, :task_variant, {_COUNTER_PARAMETERS}, :json
            )
            """,
            (_columns_of(row, as_json) for as_json, row in rows_by_json.items()),
        )
        self._mark_last_troubles(rows_by_json.values())

    def _delete_rows(self, cached_rows: list[sqlite3.Row]) -> None:
        numbers = [[cached["number"]] for cached in cached_rows]
        self._database.execute_many("DELETE FROM rows WHERE number = ?", numbers)
        self._mark_last_troubles(_rows(cached_rows))

    def _mark_last_troubles(self, changed_rows: Iterable[Row]) -> None:
        tasks = {(utf8(row.plan), row.task.key) for row in changed_rows if row.task}
        self._database.execute_many(
            """
            UPDATE rows SET is_last_trouble = NOT EXISTS (
                SELECT 1 FROM rows AS later
                WHERE later.plan = rows.plan
                  AND later.task_key = rows.task_key
                  AND later.task_variant = rows.task_variant
                  AND later.sequence > rows.sequence
            )
            WHERE plan = ? AND task_key = ? AND NOT succeeded
            """,
            tasks,
        )

    def _total_up(self, day: str) -> None:
        self._query(
            f"""
            UPDATE days SET (last_sequence, id_checksum, {_COUNTERS}) = (
                SELECT max(sequence), total(id_checksum), {_TOTALS} FROM rows WHERE day = :day
            )
            WHERE day = :day
            """,
            {"day": day},
        )

    # Reading.

    def days(self) -> dict[str, CachedDay]:
        cached = self._query("SELECT * FROM days ORDER BY day")
        return {columns["day"]: _cached_day(columns) for columns in cached}

    def day(self, day: str) -> CachedDay | None:
        for columns in self._query("SELECT * FROM days WHERE day = ?", [day]).fetchall():
            return _cached_day(columns)
        return None

    def last_number(self) -> int:
        return self._query("SELECT max(number) AS last FROM rows").fetchone()["last"] or 0

    def closed_plans(self) -> set[str]:
        cached = self._query(
            "SELECT json FROM rows INDEXED BY closings WHERE task_key IS NULL ORDER BY sequence"
        )
        last_action = {row.plan: row.status for row in _rows(cached)}
        return {path for path, action in last_action.items() if action is Action.CLOSE}

    def adopted_plans(self) -> list[str]:
        cached = self._query(
            "SELECT json FROM rows INDEXED BY adoptions WHERE is_adopted GROUP BY plan"
        )
        return [row.plan for row in _rows(cached)]

    def latest_result(self, last_number: int) -> Row | None:
        cached = self._query(
            """
            SELECT json FROM rows INDEXED BY by_time
            WHERE number <= ? AND (succeeded OR failed OR blocked)
            ORDER BY timestamp DESC, sequence DESC LIMIT 1
            """,
            [last_number],
        )
        return next(iter(_rows(cached)), None)

    def first_with_result_key(self, result_key: str) -> Row | None:
        cached = self._query("SELECT json FROM rows WHERE result_key = ?", [utf8(result_key)])
        return next(iter(in_order(_rows(cached))), None)

    def rows_of_day(self, day: str) -> list[Row]:
        return in_order(_rows(self._query("SELECT json FROM rows WHERE day = ?", [day])))

    def rows_in_file(self, file: str) -> list[Row]:
        return _rows(self._query("SELECT json FROM rows WHERE file = ?", [utf8(file)]))

    def rows_of_task(self, path: str, key: str, last_number: int) -> list[Row]:
        cached = self._query(
            "SELECT json FROM rows WHERE plan = ? AND task_key = ? AND number <= ?",
            [utf8(path), key, last_number],
        )
        return _rows(cached)

    def troubled_tasks(self, path: str) -> list[Identity]:
        cached = self._query(
            "SELECT json FROM rows INDEXED BY troubles WHERE plan = ? AND is_last_trouble",
            [utf8(path)],
        )
        return [row.task for row in _rows(cached) if row.task]

    def earlier_titles(self, path: str, task_id: str) -> dict[str, str]:
        cached = self._query(
            "SELECT task_key, json FROM rows WHERE plan = ? AND task_id = ? ORDER BY sequence DESC",
            [utf8(path), utf8(task_id.lower())],
        )
        titles: dict[str, str] = {}
        for columns in cached:
            if columns["task_key"] not in titles and (task := _row(columns).task):
                titles[task.key] = task.title
            if len(titles) == _MAX_EARLIER_TITLES:
                break
        cached.close()  # An unfinished query would keep writers out.
        return titles

    def has_success(self, path: str) -> bool:
        return self._has_row("plan = ? AND succeeded", [utf8(path)])

    def has_title(self, key: str) -> bool:
        return self._has_row("task_key = ?", [key])

    def _has_row(self, condition: str, parameters: Parameters) -> bool:
        cached = self._query(f"SELECT 1 FROM rows WHERE {condition} LIMIT 1", parameters)
        return bool(cached.fetchall())

    def day_totals(self) -> list[DayTotals]:
        task = "plan || task_key || task_variant"
        cached = self._query(
            f"""
            SELECT day, {_TOTALS},
                count(DISTINCT {task}) AS tasks_tried,
                count(DISTINCT CASE WHEN succeeded THEN {task} END) AS tasks_done
            FROM rows WHERE succeeded OR failed OR blocked GROUP BY day ORDER BY day
            """
        )
        return [
            DayTotals(day["day"], _counters(day), day["tasks_tried"], day["tasks_done"])
            for day in cached
        ]

    def plan_totals(self, path: str | None = None) -> list[PlanTotals]:
        """Of one plan, or of all."""
        condition = ""
        if path is not None:
            condition = "WHERE plan = :plan"
        cached = self._query(
            f"""
            SELECT json, min(plan_id) AS plan_id, {_TOTALS},
                max(CASE WHEN succeeded THEN timestamp ELSE 0 END) AS last_success
            FROM rows {condition} GROUP BY plan
            """,
            {"plan": utf8(path or "")},
        )
        return [
            PlanTotals(
                path=_row(plan).plan,
                plan_id=plan["plan_id"].decode(),
                counters=_counters(plan),
                last_success=plan["last_success"],
            )
            for plan in cached
        ]

    def task_totals(self) -> list[TaskTotals]:
        # Beside a lone `max`, SQLite takes `json` from the row that has that maximum.
        cached = self._query(
            f"""
            SELECT json, max(sequence), {_TOTALS} FROM rows
            WHERE task_key IS NOT NULL GROUP BY plan, task_key, task_variant
            """
        )
        return [TaskTotals(_row(task), _counters(task)) for task in cached]


def _as_json(row: Row) -> bytes:
    return utf8(compact_json(row.to_fields()))


def _columns_of(row: Row, as_json: bytes) -> JsonObject:
    columns: JsonObject = {
        "day": row.day,
        "file": utf8(row.file),
        "id_checksum": zlib.crc32(utf8(row.id)),
        "sequence": _within_range(row.sequence),
        "timestamp": row.timestamp,
        "result_key": row.result_id and utf8(row.result_id),
        "is_adopted": row.adopted,
        "plan": utf8(row.plan),
        "plan_id": utf8(row.plan_id),
        "task_key": None,
        "task_id": None,
        "task_variant": None,
        "json": as_json,
        **Counters.of(row)._asdict(),
    }
    columns["duration_ms"] = _within_range(columns["duration_ms"])
    if task := row.task:
        columns["task_key"] = task.key
        columns["task_id"] = utf8((task.id or "").lower())
        columns["task_variant"] = utf8(f"{task.under} {task.twin} {task.id or ''}")
    return columns


def _within_range(number: int) -> int:
    """A record that was written by hand may hold any number."""
    return max(-_LARGEST_INTEGER, min(number, _LARGEST_INTEGER))


def _row(columns: sqlite3.Row) -> Row:
    return Row.from_fields(json.loads(columns["json"]))


def _rows(cached: Iterable[sqlite3.Row]) -> list[Row]:
    return [_row(columns) for columns in cached]


def _counters(columns: sqlite3.Row) -> Counters:
    return Counters._make([int(columns[name]) for name in Counters._fields])


def _cached_day(columns: sqlite3.Row) -> CachedDay:
    return CachedDay(
        stamp=Stamp(columns["stamp"], bool(columns["is_young"])),
        listing=columns["listing"],
        is_summarised=bool(columns["is_summarised"]),
        unreadable=[Unreadable(**problem) for problem in json.loads(columns["unreadable"])],
        last_sequence=columns["last_sequence"] or 0,
        id_checksum=int(columns["id_checksum"]),
        counters=_counters(columns),
    )
