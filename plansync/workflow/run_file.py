"""How entries are spelled in a run's file, `logs/runs/KEY.json`."""

from collections.abc import Sequence
from typing import NamedTuple

from plansync.results.response import ResponseStatus
from plansync.text import JsonObject, compact_json
from plansync.workflow.entries import (
    Entry,
    FinalStatus,
    FinishEntry,
    Limit,
    ResponseEntry,
    StepType,
    decision_named,
)
from plansync.workflow.issues import IssueKind, Rating, Severity

FORMAT = 1
_FINISH_TYPE = "finish"


class _StoredEntry(NamedTuple):
    """Format 1 gives both kinds of entry the same keys. A finish has the defaults."""

    id: str
    sequence: int
    timestamp: str
    file: str
    type: str
    status: str
    phase: str = ""
    step: str = ""
    step_id: str = ""
    attempt: int = 1
    duration_ms: int | None = None
    issues: Sequence[Sequence[str]] = ()  # Each is [kind, severity, category].
    decision: str = ""
    limits: Sequence[str] = ()


def render_entry(entry: Entry) -> str:
    """One line of JSON."""
    if isinstance(entry, FinishEntry):
        stored = _StoredEntry(type=_FINISH_TYPE, **entry._asdict())
    else:
        stored = _StoredEntry(**entry._asdict())._replace(
            issues=[[issue.kind, issue.severity, issue.category] for issue in entry.issues],
            decision=entry.decision or "",
        )
    return compact_json(stored._asdict())


def parse_entry(fields: JsonObject) -> Entry:
    """Raises `TypeError` or `ValueError` for a key or a word that format 1 does not have."""
    stored = _StoredEntry(**fields)
    if stored.type == _FINISH_TYPE:
        return FinishEntry(
            id=stored.id,
            sequence=stored.sequence,
            timestamp=stored.timestamp,
            file=stored.file,
            status=FinalStatus(stored.status),
        )
    return ResponseEntry(
        id=stored.id,
        sequence=stored.sequence,
        timestamp=stored.timestamp,
        file=stored.file,
        type=StepType(stored.type),
        status=ResponseStatus(stored.status),
        phase=stored.phase,
        step=stored.step,
        step_id=stored.step_id,
        attempt=stored.attempt,
        duration_ms=stored.duration_ms,
        issues=[_parse_rating(issue) for issue in stored.issues],
        decision=decision_named(stored.decision),
        limits=[Limit(name) for name in stored.limits],
    )


def _parse_rating(stored: Sequence[str]) -> Rating:
    kind, severity, category = stored
    return Rating(IssueKind(kind), Severity(severity), category)
