"""A response's whole record, as a run's report reads it."""

from typing import NamedTuple

from plansync.text import JsonObject
from plansync.workflow.issues import IssueKind, Severity


class ReportedIssue(NamedTuple):
    """A warning or error, with where it came from. The fields are those of the run's record."""

    phase: str
    step_id: str
    attempt: int
    text: str
    severity: Severity
    category: str
    suggested_fix: str | None
    analysis: str | None
    timestamp: str
    superseded: bool  # Its step has had a later attempt.


class ResponseRecord:
    """Typed access to a `step-response` record."""

    def __init__(self, fields: JsonObject) -> None:
        self._fields = fields

    @property
    def id(self) -> str:
        return str(self._fields["id"])

    @property
    def workflow_id(self) -> str | None:
        return self._fields.get("workflow_id")

    @property
    def work_id(self) -> str | None:
        return self._fields.get("work_id")

    @property
    def target(self) -> str | None:
        return self._fields.get("target")

    @property
    def artifacts(self) -> list[object]:
        """`details.artifacts` may be a list, a mapping of names to artifacts, or a single one."""
        given = self._fields["details"].get("artifacts")
        if not given:
            return []
        if isinstance(given, list):
            return given
        if isinstance(given, dict):
            return [{name: artifact} for name, artifact in given.items()]
        return [given]

    def issues(self, kind: IssueKind, *, superseded: bool) -> list[ReportedIssue]:
        fields = self._fields
        return [
            ReportedIssue(
                phase=fields["phase"],
                step_id=fields["step_id"],
                attempt=fields["attempt"],
                text=issue.get("text"),
                severity=Severity(issue["severity"]),
                category=issue.get("category"),
                suggested_fix=issue.get("suggested_fix"),
                analysis=fields.get(f"{kind.noun}_analysis"),
                timestamp=fields["timestamp"],
                superseded=superseded,
            )
            for issue in fields[kind]
        ]
