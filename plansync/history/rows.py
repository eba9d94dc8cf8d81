"""The short form of a record, and the counters made from it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from plansync.plans.model import Identity

RESULTS = ("success", "failure", "blocked")
REOPEN, CLOSE, UNCLOSE = "reopen", "close", "unclose"


class Row(NamedTuple):
    """Enough of a record to count it and to route by it."""

    id: str
    sequence: int  # Orders records by cause, whatever the clocks said.
    at: str
    status: str
    plan: str
    plan_id: str
    file: str  # Relative to the executions folder: `DAY/NAME`.
    sum: int  # A checksum of the record's text, by which a summary row is trusted in its place.
    task: Identity | None = None
    phase: str | None = None
    attempt: int = 0
    duration_ms: int | None = None
    files: int = 0
    executor: str | None = None
    result_id: str | None = None
    digest: str = ""
    reason: str = ""
    waits_for: tuple[tuple[str, Identity], ...] = ()
    steps: str = ""  # Short keys of the steps that a heading task had.
    after_summary: bool = False  # GSD's SUMMARY.md was already there.
    adopted: bool = False  # The plan was named, not found by a pattern.

    @property
    def day(self) -> str:
        return self.file[:10]

    @property
    def instant(self) -> tuple[float, int]:
        return datetime.fromisoformat(self.at).timestamp(), self.sequence

    def compact(self) -> dict[str, Any]:
        return {
            name: value
            for name, value, default in zip(self._fields, self, _DEFAULTS, strict=True)
            if value != default
        }

    @staticmethod
    def expand(compact: dict[str, Any]) -> "Row":
        if task := compact.get("task"):
            compact["task"] = Identity(*task)
        if (waits_for := compact.get("waits_for")) is not None:
            compact["waits_for"] = tuple((plan, Identity(*task)) for plan, task in waits_for)
        return Row(**compact)


_DEFAULTS = [Row._field_defaults.get(name, ...) for name in Row._fields]


def in_order(rows: Iterable[Row]) -> list[Row]:
    """By cause, each record once."""
    return sorted({row.id: row for row in rows}.values(), key=lambda row: (row.sequence, row.id))


class Counters(NamedTuple):
    succeeded: int = 0
    failed: int = 0
    blocked: int = 0
    retries: int = 0
    duration_ms: int = 0
    timed: int = 0
    files: int = 0

    @staticmethod
    def of(rows: Iterable[Row]) -> "Counters":
        by_status = dict.fromkeys(RESULTS, 0)
        retries = duration_ms = timed = files = 0
        for row in rows:
            if row.status in by_status:
                by_status[row.status] += 1
                retries += row.attempt > 1 and row.status != "blocked"
                duration_ms += row.duration_ms or 0
                timed += row.duration_ms is not None
                files += row.files
        return Counters._make((*by_status.values(), retries, duration_ms, timed, files))

    def plus(self, other: Iterable[int]) -> "Counters":
        return Counters(*(own + more for own, more in zip(self, other, strict=True)))

    @property
    def executed(self) -> int:
        return self.succeeded + self.failed + self.blocked

    def published(self) -> dict[str, Any]:
        return {
            "tasks_executed": self.executed,
            "tasks_succeeded": self.succeeded,
            "tasks_failed": self.failed,
            "tasks_blocked": self.blocked,
            "total_retries": self.retries,
            "success_rate": self.succeeded / self.executed if self.executed else None,
            "total_duration_ms": self.duration_ms,
            "average_duration_ms": self.duration_ms / self.timed if self.timed else None,
            "files_modified_count": self.files,
        }
