"""A run's state: one entry for each of its records, oldest first."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from plansync.text import JsonObject, digest, json_with_records, slug
from plansync.workflow import run_file
from plansync.workflow.entries import Entry, FinishEntry, ResponseEntry, issues_of
from plansync.workflow.events import events_of
from plansync.workflow.issues import Totals


def run_key(run_id: str) -> str:
    """A safe file name for any run id. The hash keeps `a/b` and `a-b` apart."""
    readable = slug(run_id, limit=32) or "run"
    return f"{readable}-{digest(run_id, length=10)}"


def record_prefix(key: str = "") -> str:
    """How the names of a run's record files begin. Without a key, those of every run."""
    if key:
        return f"run-{key}-"
    return "run-"


class Run(NamedTuple):
    run_id: str
    entries: list[Entry]

    @staticmethod
    def of(run_id: str, entries: Iterable[Entry]) -> "Run":
        """A run with these entries, put in order. Of two with one id, the later one stays."""
        by_id = {entry.id: entry for entry in entries}
        in_order = sorted(by_id.values(), key=lambda entry: (entry.sequence, entry.id))
        return Run(run_id, in_order)

    def plus(self, entries: Iterable[Entry]) -> "Run":
        return Run.of(self.run_id, [*self.entries, *entries])

    @property
    def responses(self) -> list[ResponseEntry]:
        return [entry for entry in self.entries if isinstance(entry, ResponseEntry)]

    @property
    def finish(self) -> FinishEntry | None:
        """None while the run is open. If two branches each finished it, the later finish."""
        for entry in reversed(self.entries):
            if isinstance(entry, FinishEntry):
                return entry
        return None

    @property
    def last_sequence(self) -> int:
        return max((entry.sequence for entry in self.entries), default=0)

    def has_record(self, record_id: str) -> bool:
        return any(entry.id == record_id for entry in self.entries)

    @property
    def totals(self) -> Totals:
        return Totals.of(issues_of(self.responses))

    def totals_json(self) -> JsonObject:
        return self.totals._asdict()

    @property
    def events(self) -> list[JsonObject]:
        """Numbered by position, so that the ids have no gap or repeat, even after a merge."""
        return [
            event.to_json(self.run_id, event_id)
            for event_id, event in enumerate(events_of(self.entries), start=1)
        ]

    def render(self) -> bytes:
        """The content of the run's file."""
        head = {
            "format": run_file.FORMAT,
            "run_id": self.run_id,
            "response_totals": self.totals_json(),
        }
        return json_with_records(head, map(run_file.render_entry, self.entries))

    @staticmethod
    def parse(data: bytes) -> "Run | None":
        """The run in a run's file. None if the file is damaged or has another format."""
        try:
            stored = json.loads(data)
            if stored["format"] != run_file.FORMAT:
                return None
            entries = [run_file.parse_entry(fields) for fields in stored["records"]]
            return Run.of(stored["run_id"], entries)
        except (ValueError, KeyError, TypeError):
            return None
