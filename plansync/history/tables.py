"""The history's cache: a table of days, one of plans' lives, and one of every record's row.

All SQL is here. `History` decides when to write, and what to do if the database fails.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from plansync.history.counters import Counters
from plansync.history.day_reader import Day, Unreadable
from plansync.history.rows import Row, in_order
from plansync.history.stamps import Stamp
from plansync.plans.model import Identity
from plansync.plans.sketch import MAX_KEYS, Sketch, partial_sketch
from plansync.storage.database import Database, Parameters
from plansync.text import compact_json, utf8


class _RowColumns(NamedTuple):
    """What is stored of a row, besides its counters. Text that a row does not have is empty."""

    day: str
    file: str
    id_checksum: int
    sequence: int
    timestamp: float
    result_key: str
    is_adopted: int
    is_about_plan: int  # It has no task, or is a turning point in its plan's life.
    life: str
    plan: str
    plan_id: str
    task_key: str
    task_id: str  # In lower case.
    task_variant: str  # Tells apart the tasks of a plan that share a title.
    json: str  # The whole row, as a summary holds it.


_ROW_COLUMNS = (*_RowColumns._fields, *Counters._fields)
_COUNTERS = ", ".join(Counters._fields)
# `total`, unlike `sum`, cannot overflow.
_TOTALS = ", ".join(f"total({name}) AS {name}" for name in Counters._fields)

SCHEMA = f"""
    CREATE TABLE days (
        day PRIMARY KEY,
        stamp, is_young, listing, is_summarised, unreadable,
        last_sequence, id_checksum, {_COUNTERS}
    );
    CREATE TABLE rows (
        number INTEGER PRIMARY KEY AUTOINCREMENT,  -- Rises with each row that is added.
        is_last_trouble,  -- It is no success, and the same task has no later record.
        {", ".join(_ROW_COLUMNS)}
    );
    CREATE TABLE lives (
        life PRIMARY KEY, plan, first_sequence, last_sequence, heading, done, open, size
    );
    CREATE INDEX by_life ON rows (life, sequence);
    CREATE INDEX by_file ON rows (day, file);
    CREATE INDEX by_task ON rows (life, task_key, task_variant, sequence);
    CREATE INDEX by_task_id ON rows (life, task_id, sequence);
    CREATE INDEX by_time ON rows (timestamp, sequence);
    CREATE INDEX by_result_key ON rows (result_key) WHERE result_key != '';
    CREATE INDEX troubles ON rows (life) WHERE is_last_trouble;
    CREATE INDEX adoptions ON rows (plan) WHERE is_adopted;
    CREATE INDEX about_plans ON rows (sequence) WHERE is_about_plan
"""

_LARGEST_INTEGER = 2**63 - 1
_NO_TASK = Identity(key="", id=None, title="", under="", twin="")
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


class Life(NamedTuple):
    """All the records of one plan, and what the latest of them says about it."""

    id: str
    path: str
    seen: Sketch
    first_sequence: int
    last_sequence: int


class LifeTotals(NamedTuple):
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
            [day, content.is_summarised, _storable(unreadable)],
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

    def _insert_rows(self, rows_by_json: dict[str, Row]) -> None:
        last_old_number = self.last_number()
        placeholders = ", ".join("?" for _ in _ROW_COLUMNS)
        self._database.execute_many(
            f"INSERT INTO rows ({', '.join(_ROW_COLUMNS)}) VALUES ({placeholders})",
            (_values_of(row, as_json) for as_json, row in rows_by_json.items()),
        )
        # New rows may end the troubles of their plans, and may be troubles themselves.
        lives = {row.life for row in rows_by_json.values()}
        self._mark_last_troubles("life = ? AND is_last_trouble", [[life] for life in lives])
        self._mark_last_troubles("number > ?", [[last_old_number]])
        self._update_lives(lives)

    def _delete_rows(self, cached_rows: list[sqlite3.Row]) -> None:
        numbers = [[cached["number"]] for cached in cached_rows]
        self._database.execute_many("DELETE FROM rows WHERE number = ?", numbers)
        # An earlier trouble may now be its task's last record again.
        rows = _rows(cached_rows)
        tasks = {(row.life, row.task.key) for row in rows if row.task}
        self._mark_last_troubles("life = ? AND task_key = ?", tasks)
        self._update_lives({row.life for row in rows})

    def _update_lives(self, lives: set[str]) -> None:
        for life in lives:
            self._query("DELETE FROM lives WHERE life = ?", [life])
            latest = self.latest_of_life(life)
            if latest is None:
                continue
            seen = latest.seen or self.recorded_titles(life, latest.sequence)
            self._query(
                """
                INSERT INTO lives VALUES (
                    :life, :plan, (SELECT min(sequence) FROM rows WHERE life = :life), :sequence,
                    :heading, :done, :open, :size
                )
                """,
                {
                    "life": life,
                    "plan": latest.plan.encode("utf-8", "surrogatepass"),
                    "sequence": _within_range(latest.sequence),
                    **seen._asdict(),
                },
            )

    def _mark_last_troubles(self, condition: str, parameter_sets: Iterable[Parameters]) -> None:
        self._database.execute_many(
            f"""
            UPDATE rows SET is_last_trouble = NOT EXISTS (
                SELECT 1 FROM rows AS later
                WHERE later.life = rows.life
                  AND later.task_key = rows.task_key
                  AND later.task_variant = rows.task_variant
                  AND later.sequence > rows.sequence
            )
            WHERE {condition} AND NOT succeeded AND task_key != ''
            """,
            parameter_sets,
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

    def lives(self) -> list[Life]:
        return [
            Life(
                id=life["life"],
                path=life["plan"].decode("utf-8", "surrogatepass"),
                seen=Sketch(life["heading"], life["done"], life["open"], life["size"]),
                first_sequence=life["first_sequence"],
                last_sequence=life["last_sequence"],
            )
            for life in self._query("SELECT * FROM lives ORDER BY last_sequence, life")
        ]

    def latest_of_life(self, life: str) -> Row | None:
        cached = self._query(
            "SELECT json FROM rows WHERE life = ? ORDER BY sequence DESC LIMIT 1", [life]
        )
        return next(iter(_rows(cached)), None)

    def rows_of_life(self, life: str) -> list[Row]:
        return _rows(self._query("SELECT json FROM rows WHERE life = ? ORDER BY sequence", [life]))

    def recorded_titles(self, life: str, last_sequence: int) -> Sketch:
        """What a life's records up to then show of their plan, for those that have no sketch."""
        cached = self._query(
            """
            SELECT task_key, succeeded FROM rows INDEXED BY by_life
            WHERE life = ? AND sequence <= ? AND task_key != '' ORDER BY sequence DESC LIMIT ?
            """,
            [life, _within_range(last_sequence), MAX_KEYS],
        )
        is_done = {task["task_key"]: task["succeeded"] for task in reversed(cached.fetchall())}
        return partial_sketch(done=filter(is_done.get, is_done), others=is_done)

    def rows_about_plans(self) -> list[Row]:
        cached = self._query("SELECT json FROM rows INDEXED BY about_plans WHERE is_about_plan")
        return in_order(_rows(cached))

    def troubled_lives(self) -> set[str]:
        cached = self._query(
            "SELECT DISTINCT life FROM rows INDEXED BY troubles WHERE is_last_trouble"
        )
        return {columns["life"] for columns in cached}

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
        cached = self._query(
            "SELECT json FROM rows WHERE result_key = ? AND result_key != ''",
            [_storable(result_key)],
        )
        return next(iter(in_order(_rows(cached))), None)

    def rows_of_day(self, day: str) -> list[Row]:
        return in_order(_rows(self._query("SELECT json FROM rows WHERE day = ?", [day])))

    def rows_in_file(self, file: str) -> list[Row]:
        file = _storable(file)
        day, _, _ = file.partition("/")
        return _rows(self._query("SELECT json FROM rows WHERE day = ? AND file = ?", [day, file]))

    def rows_of_task(self, life: str, key: str, last_number: int) -> list[Row]:
        cached = self._query(
            "SELECT json FROM rows WHERE life = ? AND task_key = ? AND number <= ?",
            [life, key, last_number],
        )
        return _rows(cached)

    def last_troubles(self, life: str) -> list[Row]:
        cached = self._query(
            "SELECT json FROM rows INDEXED BY troubles WHERE life = ? AND is_last_trouble", [life]
        )
        return _rows(cached)

    def earlier_titles(self, life: str, task_id: str) -> dict[str, str]:
        cached = self._query(
            "SELECT task_key, json FROM rows WHERE life = ? AND task_id = ? ORDER BY sequence DESC",
            [life, _storable(task_id.lower())],
        )
        titles: dict[str, str] = {}
        for columns in cached:
            if columns["task_key"] not in titles and (task := _row(columns).task):
                titles[task.key] = task.title
            if len(titles) == _MAX_EARLIER_TITLES:
                break
        cached.close()  # An unfinished query would keep writers out.
        return titles

    def has_success(self, life: str) -> bool:
        return self._has_row("life = ? AND succeeded", [life])

    def has_title(self, key: str) -> bool:
        return self._has_row("task_key = ?", [key])

    def _has_row(self, condition: str, parameters: Parameters) -> bool:
        cached = self._query(f"SELECT 1 FROM rows WHERE {condition} LIMIT 1", parameters)
        return bool(cached.fetchall())

    def day_totals(self) -> list[DayTotals]:
        task = "life || task_key || task_variant"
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

    def life_totals(self, life: str) -> LifeTotals:
        totals = self._query(
            f"""
            SELECT min(plan_id) AS plan_id, {_TOTALS},
                max(CASE WHEN succeeded THEN timestamp ELSE 0 END) AS last_success
            FROM rows WHERE life = ?
            """,
            [life],
        ).fetchone()
        return LifeTotals(totals["plan_id"] or "", _counters(totals), totals["last_success"] or 0)

    def task_totals(self) -> list[TaskTotals]:
        # Beside a lone `max`, SQLite takes `json` from the row that has that maximum.
        cached = self._query(
            f"""
            SELECT json, max(sequence), {_TOTALS} FROM rows
            WHERE task_key != '' GROUP BY life, task_key, task_variant
            """
        )
        return [TaskTotals(_row(task), _counters(task)) for task in cached]


def _as_json(row: Row) -> str:
    return _storable(compact_json(row.to_fields()))


def _values_of(row: Row, as_json: str) -> tuple[object, ...]:
    task = row.task or _NO_TASK
    task_id = _storable(task.id or "")
    is_a_turning_point = row.lineage is not None and row.lineage.is_a_turning_point
    columns = _RowColumns(
        day=row.day,
        file=_storable(row.file),
        id_checksum=zlib.crc32(utf8(row.id)),
        sequence=_within_range(row.sequence),
        timestamp=row.timestamp,
        result_key=_storable(row.result_id or ""),
        is_adopted=int(row.adopted),
        is_about_plan=int(row.task is None or is_a_turning_point),
        life=row.life,
        plan=_storable(row.plan),
        plan_id=_storable(row.plan_id),
        task_key=task.key,
        task_id=task_id.lower(),
        task_variant=_storable(f"{task.under} {task.twin} {task_id}"),
        json=as_json,
    )
    counters = Counters.of(row)
    if abs(counters.duration_ms) > _LARGEST_INTEGER:
        counters = counters._replace(duration_ms=_within_range(counters.duration_ms))
    return columns + counters


def _storable(text: str) -> str:
    """A path or title that is not UTF-8 holds lone surrogates, which SQLite refuses."""
    if text.isascii():
        return text
    return utf8(text).decode()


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
