"""All the records of a project, through an index that follows their files."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from plansync.core.data import read_json
from plansync.records import summary
from plansync.records.day_rows import (
    Unreadable,
    content_of,
    listing_of,
    listing_of_names,
    read_day,
    stamp_of,
)
from plansync.records.days import Days, base_name
from plansync.records.index import TOTALS, Index, IndexedDay, Parameters, storable
from plansync.records.record import Record
from plansync.records.rows import PlanVersion, Row, Settled, in_order
from plansync.records.summary import Counters
from plansync.storage.layout import Layout

P = ParamSpec("P")
T = TypeVar("T")

# Called with how much is done, and how much there is.
OnProgress = Callable[[int, int], None]

# Other processes wait while the index is written, so a long catch-up takes turns with them.
_SECONDS_PER_TURN = 0.5
# A failure has its attempt's number, so older ones add nothing to a task's state.
_FAILURES_READ = 100
_SAME_RECORD = "SELECT 1 FROM rows WHERE day = ? AND file = ? AND id = ?"


class RecordedPlan(Struct, frozen=True):
    """A plan as its latest record knew it."""

    key: str
    path: str
    version: PlanVersion


class DueTicks(Struct, frozen=True):
    """What the next settlement has to do."""

    rows: Sequence[Row] = ()  # Records whose edits are not made yet, in order.
    reverted: Sequence[Settled] = ()  # Settled records that have left the history.

    def __bool__(self) -> bool:
        return bool(self.rows or self.reverted)

    def includes(self, row: Row) -> bool:
        return bool(row.due) and any(due.id == row.id for due in self.rows)


class DayTotals(Struct, frozen=True):
    day: str
    tasks_tried: int
    tasks_done: int
    counters: Counters


class PlanTotals(Struct, frozen=True):
    plan_id: str
    last_success: float
    counters: Counters


class TaskTotals(Struct, frozen=True):
    """The records of a task. All but the counters are of the latest."""

    sequence: int
    plan_key: str
    plan: str
    plan_id: str
    key: str
    id: str
    title: str
    phase: str
    row_as_json: str  # Decoding the row of each task that has gone would be slow.
    counters: Counters

    @property
    def latest(self) -> Row:
        return read_json(self.row_as_json, Row)


def _surviving_a_broken_index(
    method: Callable[Concatenate["History", P], T],
) -> Callable[Concatenate["History", P], T]:
    """The index's file can fail at any query. The method then runs again, on one in memory."""

    @wraps(method)
    def run(history: "History", /, *arguments: P.args, **options: P.kwargs) -> T:
        try:
            return method(history, *arguments, **options)
        except (sqlite3.Error, ValueError) as error:
            history._index.move_to_memory(error)
            history._catch_up()
            return method(history, *arguments, **options)

    return run


class History:
    """The totals, and each task's rows, are those of the last `refresh` or `add`.

    Other processes write to the same index. Their later rows are left out, or a success could
    show up whose tick is missing from the plans that the caller has read.
    """

    def __init__(self, layout: Layout, *, is_cache_writable: bool) -> None:
        self.days = Days(layout)
        self._layout = layout
        self._index = Index(layout, writable=is_cache_writable)
        self._days: dict[str, IndexedDay] = {}
        self._last_number = 0
        self._plans_kept_open: set[str] = set()
        self.plans: list[RecordedPlan] = []  # The one with the latest record comes last.
        self.rows_about_plans: list[Row] = []  # Closings, restarts, moves and the like, in order.
        self.adopted_plans: list[str] = []  # Those that no pattern found when they got a record.
        self.due = DueTicks()

    def close(self) -> None:
        self._index.close()

    # Following the files.

    @_surviving_a_broken_index
    def refresh(self) -> None:
        """Read the days whose files have changed."""
        self._catch_up()

    @_surviving_a_broken_index
    def reread(self, progress: OnProgress | None = None) -> None:
        """Read every file. Only that shows a record which was edited in place."""
        self._catch_up(trust_stamps=False, progress=progress)

    def add(self, rows: list[Row]) -> None:
        """Count records that were just written, without reading their days again."""
        try:
            with self._index.writing():
                for row in rows:
                    self._add(row)
            self._load()
        except (sqlite3.Error, ValueError) as error:
            self._index.move_to_memory(error)
            self._catch_up()

    @_surviving_a_broken_index
    def write_summary(self, day: str) -> None:
        with self._index.writing():
            lines = self._index.query("SELECT sequence, json FROM rows WHERE day = ?", [day])
            by_plan = self._index.query(
                f"SELECT plan_id, {TOTALS} FROM rows WHERE day = ? AND plan_key != '' GROUP BY 1",
                [day],
            )
            counters = {plan_id: _counters(totals) for plan_id, *totals in by_plan}
            text = summary.render_lines(day, [line for _, line in sorted(lines)], counters)
            self._layout.write(self._layout.summary(day), text)
            if indexed := self._index.day(day):
                self._note_own_write(day, replace(indexed, is_summarised=True))
        self._days[day] = replace(self._days[day], is_summarised=True)

    def _add(self, row: Row) -> None:
        indexed = self._index.day(row.day)
        if indexed is None:
            self._read_day(row.day)
        # A reader may have found it first.
        elif not self._index.query(_SAME_RECORD, [row.day, storable(row.file), storable(row.id)]):
            self._index.add_rows([row])
            grown = replace(
                indexed,
                listing=indexed.listing + listing_of_names([base_name(row.file)]),
                is_summarised=False,
                last_sequence=max(indexed.last_sequence, row.sequence),
                counters=Counters.total([indexed.counters, Counters.of(row)]),
            )
            self._note_own_write(row.day, grown)

    def _note_own_write(self, day: str, indexed: IndexedDay) -> None:
        """The new stamp is young, so the listing still shows any record that came meanwhile."""
        stamp = replace(stamp_of(self._layout, day, self.days.places(day)), is_young=True)
        self._index.set_day(day, replace(indexed, stamp=stamp, content=""))

    def _catch_up(self, *, trust_stamps: bool = True, progress: OnProgress | None = None) -> None:
        places_by_day = self.days.all()
        self._index.open(create=bool(places_by_day))
        self._load()

        outdated = []
        for day in sorted(places_by_day.keys() | self._days.keys()):
            is_current = day in places_by_day and self._is_current(day, places_by_day[day])
            if not (is_current and (trust_stamps or self._has_the_same_content(day))):
                outdated.append(day)
        if outdated:
            self._read_days(outdated, trust_stamps, progress)
            # Whether a record in the wrong day's folder counts depends on the other days.
            self._read_days(self._days_with_strays, trust_stamps=False, progress=None)

    @property
    def _days_with_strays(self) -> list[str]:
        return [day for day, indexed in self._days.items() if indexed.has_strays]

    def _load(self) -> None:
        query = self._index.query
        with self._index.reading():
            self._days = self._index.days()
            self._last_number = self._index.last_number()
            self.plans = [
                RecordedPlan(key, path.decode("utf-8", "surrogatepass"), PlanVersion(*version))
                for key, path, _, *version in query("SELECT * FROM plans ORDER BY last_sequence")
            ]
            kept_open = query("SELECT plan_key FROM rows INDEXED BY still_open WHERE is_still_open")
            self._plans_kept_open = {plan_key for (plan_key,) in kept_open}
            about_plans = query("SELECT json FROM rows INDEXED BY about_plans WHERE is_about_plan")
            self.rows_about_plans = in_order(_decoded(about_plans, Row))
            adopted = query(
                "SELECT json FROM rows INDEXED BY adoptions WHERE is_adopted GROUP BY plan"
            )
            self.adopted_plans = [row.plan for row in _decoded(adopted, Row)]
            self.due = DueTicks(
                in_order(_decoded(query("SELECT json FROM due WHERE NOT is_reverted"), Row)),
                _decoded(query("SELECT json FROM due WHERE is_reverted ORDER BY record"), Settled),
            )

    def _is_current(self, day: str, places: list[str]) -> bool:
        indexed = self._days.get(day)
        stamp = stamp_of(self._layout, day, places)
        if indexed is None or stamp.text != indexed.stamp.text:
            return False
        if not indexed.stamp.is_young:
            return True
        if listing_of(self.days, day) != indexed.listing:
            return False
        # From now on the stamp is enough. The latest day is about to get another record, though.
        if not stamp.is_young and day != max(self._days):
            with suppress(sqlite3.OperationalError), self._index.writing():
                if self._index.day(day) == indexed:
                    self._index.set_day(day, replace(indexed, stamp=stamp))
        return True

    def _has_the_same_content(self, day: str) -> bool:
        content = self._days[day].content
        return bool(content) and content == content_of(self._layout, self.days, day)

    def _read_days(self, days: list[str], trust_stamps: bool, progress: OnProgress | None) -> None:
        """Files are read while the index is locked, so that no older view replaces a newer one."""
        done = 0
        while done < len(days):
            with self._index.writing():
                end_of_turn = time.monotonic() + _SECONDS_PER_TURN
                while done < len(days) and time.monotonic() < end_of_turn:
                    if not (trust_stamps and self._was_read_meanwhile(days[done])):
                        self._read_day(days[done])
                    done += 1
                    if progress:
                        progress(done, len(days))
        if days:
            self._load()

    def _was_read_meanwhile(self, day: str) -> bool:
        """Whether another process has brought a day up to date since we looked."""
        indexed = self._index.day(day)
        if indexed is None or indexed == self._days.get(day):
            return False
        stamp = stamp_of(self._layout, day, self.days.places(day))
        return stamp.text == indexed.stamp.text and listing_of(self.days, day) == indexed.listing

    def _read_day(self, day: str) -> None:
        places = self.days.places(day)
        if not any(self._layout.exists(path) for path in places):
            self._index.remove_day(day)
            return
        # These come first, so that a change during the read shows at the next refresh.
        stamp = stamp_of(self._layout, day, places)
        listing = listing_of(self.days, day)
        content = content_of(self._layout, self.days, day)

        read = read_day(self._layout, self.days, day, self._days_with_strays)
        self._index.replace_rows(day, read.rows)
        indexed = IndexedDay(
            stamp=stamp,
            listing=listing,
            content=content,
            is_summarised=read.is_summarised,
            has_strays=read.has_strays,
            unreadable=read.unreadable,
            last_sequence=max((row.sequence for row in read.rows), default=0),
            counters=Counters.total(map(Counters.of, read.rows)),
        )
        self._index.set_day(day, indexed)

    # Asking the index.

    @_surviving_a_broken_index
    def _select(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return self._index.query(sql, parameters)

    @_surviving_a_broken_index
    def _rows(self, clauses: str, *parameters: object) -> list[Row]:
        return _decoded(self._index.query(f"SELECT json FROM rows {clauses}", parameters), Row)

    # The whole history.

    @property
    def totals(self) -> Counters:
        return Counters.total(day.counters for day in self._days.values())

    @property
    def last_sequence(self) -> int:
        return max((day.last_sequence for day in self._days.values()), default=0)

    @property
    def unsummarised_days(self) -> list[str]:
        return [day for day, indexed in self._days.items() if not indexed.is_summarised]

    @property
    def unreadable(self) -> list[Unreadable]:
        return sorted(problem for day in self._days.values() for problem in day.unreadable)

    def latest(self, *, only_results: bool = False) -> Row | None:
        clauses = """
            INDEXED BY by_time WHERE number <= ? AND (NOT ? OR succeeded OR failed OR blocked)
            ORDER BY timestamp DESC, sequence DESC LIMIT 1
        """
        return next(iter(self._rows(clauses, self._last_number, only_results)), None)

    def latest_with_remarks(self, most: int) -> list[Row]:
        return self._rows("WHERE has_remark ORDER BY sequence DESC LIMIT ?", most)

    def latest_successes(self, plan_key: str, most: int) -> list[Row]:
        newest_first = "WHERE plan_key = ? AND ends_the_task ORDER BY sequence DESC LIMIT ?"
        return [row for row in self._rows(newest_first, plan_key, most) if row.is_tick]

    def with_result_key(self, result_key: str) -> Row | None:
        rows = self._rows("WHERE result_key = ? AND result_key != ''", storable(result_key))
        return next(iter(in_order(rows)), None)

    def is_taken(self, file: str) -> bool:
        """Whether a new record needs another name than `DAY/NAME`."""
        return self.days.is_loose(file) or bool(self.rows_in_file(file))

    def has_record(self, row: Row) -> bool:
        return bool(self._select(_SAME_RECORD, [row.day, storable(row.file), storable(row.id)]))

    def row_of(self, record: Record) -> Row | None:
        """One that had to wait may be recorded already, if a crash left a copy of it behind."""
        if record.task is None:
            return None
        return next(iter(self._rows("WHERE day = ? AND id = ?", record.day, record.id)), None)

    def rows_in_file(self, file: str) -> list[Row]:
        day, _, _ = storable(file).partition("/")
        return self._rows("WHERE day = ? AND file = ?", day, storable(file))

    def rows_of_day(self, day: str) -> list[Row]:
        return in_order(self._rows("WHERE day = ?", day))

    def knows_title(self, title_key: str) -> bool:
        return bool(self._rows("WHERE task_key = ? LIMIT 1", title_key))

    def knows_id(self, task_id: str) -> bool:
        return bool(self._rows("WHERE task_id = ? LIMIT 1", storable(task_id)))

    def totals_by_day(self) -> list[DayTotals]:
        task = "plan_key || task_key || task_variant"
        days = self._select(
            f"""
            SELECT day, count(DISTINCT {task}), count(DISTINCT CASE WHEN succeeded THEN {task} END),
                {TOTALS}
            FROM rows WHERE succeeded OR failed OR blocked GROUP BY day ORDER BY day
            """
        )
        return [
            DayTotals(day, tried, done, _counters(totals)) for day, tried, done, *totals in days
        ]

    def totals_by_task(self) -> list[TaskTotals]:
        # Beside a lone `max`, SQLite takes the other columns from the row that has that maximum.
        tasks = self._select(
            f"""
            SELECT max(sequence), plan_key, plan, plan_id, task_key, task_id, title, phase, json,
                {TOTALS}
            FROM rows WHERE task_key != '' GROUP BY plan_key, task_key, task_variant
            """
        )
        width = len(Counters.__struct_fields__)
        return [TaskTotals(*task[:-width], _counters(task[-width:])) for task in tasks]  # type: ignore[call-arg]

    # One plan.

    def totals_of_plan(self, plan_key: str) -> PlanTotals:
        columns = f"min(plan_id), max(succeeded * timestamp), {TOTALS}"
        (selected,) = self._select(f"SELECT {columns} FROM rows WHERE plan_key = ?", [plan_key])
        plan_id, last_success, *totals = selected
        return PlanTotals(plan_id or "", last_success or 0, _counters(totals))

    def rows_of_plan(self, plan_key: str) -> list[Row]:
        return self._rows("WHERE plan_key = ? ORDER BY sequence", plan_key)

    def ended_titles(self, plan_key: str) -> set[str]:
        """The keys of those that have ever been done or skipped."""
        ended = "SELECT task_key FROM rows WHERE plan_key = ? AND ends_the_task"
        return {key for (key,) in self._select(ended, [plan_key])}

    def unchecked_successes(self, plan_key: str) -> list[Row]:
        return self._rows("WHERE plan_key = ? AND is_unchecked ORDER BY sequence", plan_key)

    def rows_with_title(self, plan_key: str, title_key: str) -> list[Row]:
        """Less old failures, so that a task that keeps failing does not keep getting slower."""
        title = "WHERE plan_key = ? AND task_key = ? AND number <= ?"
        parameters = (plan_key, title_key, self._last_number)
        rows = self._rows(f"INDEXED BY by_title {title} AND failed = 0", *parameters)
        latest = f"ORDER BY sequence DESC LIMIT {_FAILURES_READ}"
        rows += self._rows(f"INDEXED BY by_title {title} AND failed = 1 {latest}", *parameters)
        # Several tasks may have this title, and each needs its own latest.
        rows += self._rows(f"INDEXED BY still_open {title} AND is_still_open", *parameters)
        return in_order(rows)

    def still_open(self, plan_key: str) -> list[Row]:
        """Each task's latest record, where that keeps it open."""
        if plan_key not in self._plans_kept_open:
            return []
        return self._rows("INDEXED BY still_open WHERE plan_key = ? AND is_still_open", plan_key)


def _decoded(selected: list[Any], shape: type[T]) -> list[T]:
    return [read_json(text, shape) for (text,) in selected]


def _counters(totals: Sequence[float]) -> Counters:
    return Counters(*map(int, totals))
