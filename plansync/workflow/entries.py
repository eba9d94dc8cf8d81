"""Entries: the short form of a run's records, from which its totals and events follow."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from plansync.results.response import ResponseStatus
from plansync.text import JsonObject
from plansync.workflow.issues import IssueKind, Rating, Severity


class StepType(StrEnum):
    STEP = "step"
    HOOK = "hook"


class Decision(StrEnum):
    """What the workflow should do after a response."""

    CONTINUE = "continue"
    CHECK_IN = "check_in"
    STOP = "stop"


class Limit(StrEnum):
    """A setting under `[autonomy.limits]` that a run can reach."""

    WARNINGS = "max_total_warnings"
    ERRORS = "max_total_errors"


class FinalStatus(StrEnum):
    COMPLETED = "completed"
    COMPLETED_WITH_WARNINGS = "completed_with_warnings"
    FAILED = "failed"
    PAUSED = "paused"
    CANCELLED = "cancelled"


class ResponseEntry(NamedTuple):
    """One response of a step or hook."""

    id: str
    sequence: int
    timestamp: str
    file: str  # The whole record, as DAY/NAME in the executions folder.
    type: StepType
    status: ResponseStatus
    phase: str
    step: str
    step_id: str
    attempt: int
    duration_ms: int | None
    issues: list[Rating]
    decision: Decision | None  # None until the response is judged.
    limits: list[Limit]

    @staticmethod
    def of_record(fields: JsonObject, file: str) -> "ResponseEntry":
        return ResponseEntry(
            id=str(fields["id"]),
            sequence=int(fields["sequence"]),
            timestamp=str(fields["logged_at"]),
            file=file,
            type=StepType(fields["type"]),
            status=ResponseStatus(fields["status"]),
            phase=fields["phase"],
            step=fields["step_name"],
            step_id=fields["step_id"],
            attempt=fields["attempt"],
            duration_ms=fields["duration_ms"],
            issues=_ratings(fields),
            decision=decision_named(fields.get("decision")),
            limits=[Limit(name) for name in fields.get("limits_reached", [])],
        )


class FinishEntry(NamedTuple):
    """The end of a run."""

    id: str
    sequence: int
    timestamp: str
    file: str
    status: FinalStatus

    @staticmethod
    def of_record(fields: JsonObject, file: str) -> "FinishEntry":
        return FinishEntry(
            id=str(fields["id"]),
            sequence=int(fields["sequence"]),
            timestamp=str(fields["logged_at"]),
            file=file,
            status=FinalStatus(fields["final_status"]),
        )


Entry = ResponseEntry | FinishEntry


def decision_named(name: str | None) -> Decision | None:
    if not name:
        return None
    return Decision(name)


def issues_of(entries: Iterable[ResponseEntry]) -> list[Rating]:
    issues = []
    for entry in entries:
        issues.extend(entry.issues)
    return issues


def _ratings(fields: JsonObject) -> list[Rating]:
    ratings = []
    for kind in IssueKind:
        for issue in fields[kind]:
            severity = Severity(issue["severity"])
            ratings.append(Rating(kind, severity, issue["category"]))
    return ratings
