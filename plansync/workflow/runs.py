"""A run's state: one short entry for each of its records. Totals and events follow from the entries."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from plansync.history import records
from plansync.history.records import Record
from plansync.text import compact_json, digest, json_with_records, slug

FORMAT = 1


class Entry(NamedTuple):
    id: str
    sequence: int
    timestamp: str
    file: str
    type: str  # step, hook, or finish for the run's final record
    status: str
    phase: str = ""
    step: str = ""
    step_id: str = ""
    attempt: int = 1
    duration_ms: int | None = None
    issues: list[list[str]] = []  # Each is "warnings" or "errors", severity, category.
    decision: str = ""
    limits: list[str] = []

    @staticmethod
    def of(record: Record, file: str) -> "Entry":
        head = (str(record["id"]), int(record["sequence"]), str(record["logged_at"]), file)
        if record["log_type"] == records.RUN:
            return Entry(*head, "finish", record["final_status"])
        issues = [
            [kind, item["severity"], item["category"]]
            for kind in ("warnings", "errors")
            for item in record[kind]
        ]
        step = (
            record[name]
            for name in (
                "type",
                "status",
                "phase",
                "step_name",
                "step_id",
                "attempt",
                "duration_ms",
            )
        )
        return Entry._make(
            (*head, *step, issues, record.get("decision", ""), record.get("limits_reached", []))
        )


def run_key(run_id: str) -> str:
    """A safe file name for any run id. The hash keeps `a/b` and `a-b` apart."""
    return f"{slug(run_id, 32) or 'run'}-{digest(run_id, 10)}"


class Run(NamedTuple):
    run_id: str
    entries: list[Entry]

    def plus(self, entries: Iterable[Entry]) -> "Run":
        distinct = {entry.id: entry for entry in (*self.entries, *entries)}
        return Run(
            self.run_id, sorted(distinct.values(), key=lambda entry: (entry.sequence, entry.id))
        )

    @property
    def responses(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.type != "finish"]

    @property
    def finish(self) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.type == "finish"), None)

    @property
    def totals(self) -> dict[str, Any]:
        issues = [issue for entry in self.entries for issue in entry.issues]
        kinds, severities, categories = (
            Counter(issue[part] for issue in issues) for part in range(3)
        )
        return {
            "warnings": kinds["warnings"],
            "errors": kinds["errors"],
            "by_severity": {level: severities[level] for level in ("low", "medium", "high")},
            "by_category": dict(sorted(categories.items())),
        }

    @property
    def events(self) -> list[dict[str, Any]]:
        """Numbered by position, so that the ids have no gap or repeat, even after a merge."""
        events: list[dict[str, Any]] = []
        reached: set[str] = set()

        def emit(kind: str, entry: Entry, message: str) -> None:
            where = {"phase": entry.phase, "step": entry.step} if entry.step else {}
            head = {
                "event_id": len(events) + 1,
                "type": kind,
                "timestamp": entry.timestamp,
                "run_id": self.run_id,
            }
            events.append({**head, **where, "message": message})

        for entry in self.entries:
            if entry.type == "finish":
                emit("workflow_execution_logged", entry, entry.status)
                continue
            if entry.attempt > 1:
                emit("step_retry", entry, f"attempt {entry.attempt}")
            emit("response_captured", entry, entry.status)
            for limit in sorted(set(entry.limits) - reached):
                emit("limit_reached", entry, limit)
                reached.add(limit)
        return events

    def render(self) -> bytes:
        head = {"format": FORMAT, "run_id": self.run_id, "response_totals": self.totals}
        return json_with_records(head, (compact_json(entry._asdict()) for entry in self.entries))

    @staticmethod
    def parse(data: bytes | None) -> "Run | None":
        with suppress(ValueError, KeyError, TypeError):
            stored = json.loads(data or b"")
            if stored["format"] == FORMAT:
                return Run(stored["run_id"], []).plus(Entry(**entry) for entry in stored["records"])
        return None
