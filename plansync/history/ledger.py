"""The whole history, folded into totals and per-task trails, and cached.

Folding does not depend on order, so a pull or an archive run costs only the rows that are new.
If a row has gone, or the cache is damaged, everything is folded again.
"""

import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from plansync.history import summary
from plansync.history.days import Day, Days
from plansync.history.rows import CLOSE, RESULTS, Counters, Row, in_order
from plansync.history.trails import PlanHistory, Trail, fold_plan, plan_history_of, trails_of
from plansync.storage import files
from plansync.storage.cache import Cache, Damaged, Table
from plansync.storage.layout import Layout
from plansync.text import digest

T = TypeVar("T")

_COARSEST_CLOCK_NS = 2 * 10**9
_ROWS_AT_ONCE = 5000


class DayCounts(NamedTuple):
    counts: Counters
    tasks_tried: int
    tasks_done: int


class Ledger:
    def __init__(self, layout: Layout, cache: Cache) -> None:
        self._layout, self._cache = layout, cache
        self.days = Days(layout)
        self.save_interval = 0.0  # Seconds. A stream need not save the cache at every result.
        self._saved_at = 0.0
        self._open()

    def _open(self, *, empty: bool = False) -> None:
        self._table = Table(self._cache, "history", empty=empty)
        self._read: dict[str, Day] = {}
        head = self._table.head
        if head.get("logs") != self._layout.logs:
            self._table = Table(self._cache, "history", empty=True)
            self._table.head.update(logs=self._layout.logs, sequence=0, fingerprint=0, latest=None)
            self._table.head.update(totals=Counters(), days={}, closed={}, adopted=[], troubled=[])
        self._head, self._unsaved = self._table.head, False

    def refresh(self) -> None:
        """Take in whatever changed on disk."""
        for is_last_try in (False, True):
            if self._table.is_outdated:
                self._open()
            try:
                self._catch_up()
                return self.save()
            except Damaged:
                if is_last_try or not self._table.is_outdated:
                    return self.rebuild()
        return None

    def rebuild(self, *, progress: Callable[[int, int], None] | None = None) -> None:
        self._open(empty=True)
        self._fold_days(days := list(self.days.all()), progress)
        self._unsaved = bool(days) or files.stamp(self._cache.path("history/head")) != ""
        self.save()

    def save(self, *, now: bool = False) -> None:
        if self._unsaved and (now or time.monotonic() >= self._saved_at + self.save_interval):
            self._table.save()
            self._unsaved, self._saved_at = False, time.monotonic()

    def _catch_up(self) -> None:
        days, known = self.days.all(), self._head["days"]
        if known.keys() - set(days):
            raise Damaged("a day has gone")
        self._fold_days([day for day, paths in days.items() if not self._is_unchanged(day, paths)])

    def _fold_days(
        self, days: list[str], progress: Callable[[int, int], None] | None = None
    ) -> None:
        rows: list[Row] = []
        for number, day in enumerate(days, 1):
            rows += self._take_in(day)
            if len(rows) >= _ROWS_AT_ONCE or number == len(days):
                self._fold(rows)
                rows = []
            if progress:
                progress(number, len(days))

    def _stamp(self, day: str, existing: list[str] | None = None) -> list[str]:
        layout = self._layout
        paths = (*(existing or (*self.days.folders(day), layout.archive(day))), layout.summary(day))
        return [stamp for path in paths if (stamp := files.stamp(f"{layout.root}/{path}"))]

    def _is_unchanged(self, day: str, paths: list[str]) -> bool:
        known, now = self._head["days"].get(day), time.time_ns()
        if not known or known["stamp"] != (stamp := self._stamp(day, paths)):
            return False
        # A folder's time hides a change within the same clock tick, so a young stamp has a listing too.
        if known["listing"]:
            if known["listing"] != _listing(self.days.live_names(day)):
                return False
            if not _is_young(stamp, now):
                known["listing"], self._unsaved = "", True
        return True

    def _take_in(self, day: str) -> list[Row]:
        """Read a day again, and return the rows that are new."""
        now, stamp = time.time_ns(), self._stamp(day)
        names = self.days.live_names(day) if _is_young(stamp, now) else None
        read = self.days.read(day)
        folded = set(self._table.get(f"day {day}") or ())
        if folded - set(map(_mark, read.rows)):
            raise Damaged("a record has gone")
        self._note_day(day, read, stamp, names)
        return [row for row in read.rows if _mark(row) not in folded]

    def _note_day(self, day: str, read: Day, stamp: list[str], names: list[str] | None) -> None:
        self._read = {day: read}
        self._table.set(f"day {day}", [_mark(row) for row in read.rows])
        self._head["days"][day] = {
            "stamp": stamp,
            "listing": "" if names is None else _listing(names),
            "counts": Counters.of(read.rows),
            "tasks": [
                _distinct_tasks(read.rows, RESULTS),
                _distinct_tasks(read.rows, ("success",)),
            ],
            "unreadable": read.unreadable,
            "summarised": read.is_summarised,
        }
        self._unsaved = True

    def _fold(self, rows: list[Row]) -> None:
        head, by_plan = self._head, defaultdict(list)
        for row in rows:
            by_plan[row.plan].append(row)
            head["sequence"] = max(head["sequence"], row.sequence)
            head["fingerprint"] = (head["fingerprint"] + zlib.crc32(row.id.encode())) % 2**32
            if row.result_id:
                first = self._table.get(f"result {row.result_id}")
                if not first or (row.sequence, row.id) < (first["sequence"], first["id"]):
                    self._table.set(f"result {row.result_id}", row.compact())
            if not row.task:
                head["closed"][row.plan] = max(
                    head["closed"].get(row.plan, []), [row.sequence, row.status == CLOSE]
                )
            if row.adopted and row.plan not in head["adopted"]:
                head["adopted"].append(row.plan)
        if results := [row for row in (*rows, self.latest) if row and row.status in RESULTS]:
            head["latest"] = max(results, key=lambda row: row.instant).compact()
        head["totals"] = Counters.of(rows).plus(head["totals"])
        for path, own in by_plan.items():
            others = [other for other in head["troubled"] if other != path]
            head["troubled"] = (
                [*others, path] if fold_plan(self._table, path, own).troubled else others
            )

    def _safely(self, look_up: Callable[[], T]) -> T:
        """Shards are read late, so damage, or a writer's newer version, can show at any lookup."""
        for mend in (self.refresh, self.rebuild):
            try:
                return look_up()
            except Damaged:
                mend()
        return look_up()

    def _get(self, key: str) -> Any:
        return self._safely(lambda: self._table.get(key))

    def rows(self, day: str) -> list[Row]:
        if day not in self._read:
            self._read = {day: self.days.read(day)}
        return self._read[day].rows

    def add(self, row: Row, names_before: list[str], before: Day) -> None:
        """Count a record that was just written, without reading its whole day again."""
        day = Day(in_order([*before.rows, row]), before.unreadable, False)
        names = [*names_before, row.file.partition("/")[2]]
        try:
            folded = self._table.get(f"day {row.day}") or []
            if folded != [_mark(known) for known in before.rows]:
                return self.refresh()
            self._fold([row])
            return self._note_day(row.day, day, self._stamp(row.day), names)
        except Damaged:
            self._open()
            return self.refresh()

    def before_adding(self, day: str) -> tuple[list[str], Day]:
        names = self.days.live_names(day)
        known = self._head["days"].get(day)
        if known and known["listing"] not in ("", _listing(names)):
            self._read = {}
        self.rows(day)
        return names, self._read[day]

    def write_summary(self, day: str) -> None:
        self._layout.write(self._layout.summary(day), summary.render(day, self.rows(day)))
        known, stamp = self._head["days"][day], self._stamp(day)
        known["summarised"], self._unsaved = True, True
        # Only a stamp with a listing is safe to renew: that still shows any record that came meanwhile.
        if known["listing"]:
            known["stamp"] = stamp

    @property
    def sequence(self) -> int:
        return int(self._head["sequence"])

    @property
    def fingerprint(self) -> int:
        """A sum over the record ids. Sums merge: ours plus theirs less the base."""
        return int(self._head["fingerprint"])

    @property
    def totals(self) -> Counters:
        return Counters(*self._head["totals"])

    @property
    def latest(self) -> Row | None:
        return Row.expand(dict(self._head["latest"])) if self._head["latest"] else None

    @property
    def adopted(self) -> list[str]:
        return list(self._head["adopted"])

    @property
    def counts_by_day(self) -> dict[str, DayCounts]:
        days = sorted(self._head["days"].items())
        return {day: DayCounts(Counters(*known["counts"]), *known["tasks"]) for day, known in days}

    @property
    def unsummarised(self) -> list[str]:
        return sorted(day for day, known in self._head["days"].items() if not known["summarised"])

    @property
    def unreadable(self) -> list[tuple[str, str]]:
        return sorted(
            (path, cause)
            for known in self._head["days"].values()
            for path, cause in known["unreadable"]
        )

    def is_closed(self, path: str) -> bool:
        return bool(self._head["closed"].get(path, [0, False])[1])

    def result(self, result_key: str) -> Row | None:
        found = self._get(f"result {result_key}")
        return Row.expand(found) if found else None

    def plan(self, path: str) -> PlanHistory:
        return plan_history_of(self._get(f"plan {digest(path)}"), path)

    def plans(self) -> list[PlanHistory]:
        return sorted(
            plan_history_of(found, "")
            for found in self._safely(lambda: self._table.values("plan "))
        )

    def troubled(self, path: str) -> dict[str, list[str]]:
        return self.plan(path).troubled if path in self._head["troubled"] else {}

    def trails(self, path: str, key: str) -> list[Trail]:
        return trails_of(self._get(f"task {digest(path)} {key}"))

    def all_trails(self) -> list[Trail]:
        return [
            trail
            for found in self._safely(lambda: self._table.values("task "))
            for trail in trails_of(found)
        ]

    def titles_with_id(self, path: str, task_id: str) -> dict[str, str]:
        """The latest titles that tasks with this id have had, by key."""
        return {
            key: title
            for _, key, title in self._get(f"id {digest(path)} {digest(task_id.lower())}") or ()
        }


def _distinct_tasks(rows: list[Row], statuses: tuple[str, ...]) -> int:
    return len({(row.plan, row.task) for row in rows if row.status in statuses})


def _mark(row: Row) -> str:
    return f"{row.id}{row.sum:x}"


def _listing(names: Iterable[str]) -> str:
    return digest("/".join(sorted(names)))


def _is_young(stamp: list[str], now: int) -> bool:
    return any(
        int(time_ns) > now - _COARSEST_CLOCK_NS for part in stamp for time_ns in part.split()[:2]
    )
