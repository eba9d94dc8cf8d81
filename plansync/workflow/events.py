"""A run's events. They are not stored, but derived from its entries."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from plansync.text import JsonObject
from plansync.workflow.entries import Entry, FinishEntry, Limit, ResponseEntry


class EventType(StrEnum):
    RESPONSE_CAPTURED = "response_captured"
    STEP_RETRY = "step_retry"
    LIMIT_REACHED = "limit_reached"
    EXECUTION_LOGGED = "workflow_execution_logged"


class Event(NamedTuple):
    type: EventType
    entry: Entry
    message: str

    def to_json(self, run_id: str, event_id: int) -> JsonObject:
        fields = {
            "event_id": event_id,
            "type": self.type.value,
            "timestamp": self.entry.timestamp,
            "run_id": run_id,
        }
        if isinstance(self.entry, ResponseEntry) and self.entry.step:
            fields["phase"] = self.entry.phase
            fields["step"] = self.entry.step
        fields["message"] = self.message
        return fields


def events_of(entries: Iterable[Entry]) -> Iterator[Event]:
    announced: set[Limit] = set()
    for entry in entries:
        if isinstance(entry, FinishEntry):
            yield Event(EventType.EXECUTION_LOGGED, entry, entry.status.value)
            continue

        if entry.attempt > 1:
            yield Event(EventType.STEP_RETRY, entry, f"attempt {entry.attempt}")
        yield Event(EventType.RESPONSE_CAPTURED, entry, entry.status.value)

        # Every later response is past the limit too, but only the first one is news.
        for limit in sorted(set(entry.limits) - announced):
            yield Event(EventType.LIMIT_REACHED, entry, limit.value)
            announced.add(limit)
