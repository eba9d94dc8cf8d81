"""A workflow step's or hook's response: its fields and rules."""

from enum import StrEnum
from typing import Any

from plansync.results import issues
from plansync.results.checked import Checked
from plansync.results.document import Document
from plansync.results.fields import Fields, Reader
from plansync.results.result import check
from plansync.scrub import Scrubber
from plansync.yamlio import Path, typed


class ResponseStatus(StrEnum):
    SUCCESS = "success"
    WARNING = "warning"
    FAILURE = "failure"
    PENDING_INPUT = "pending_input"


STATUSES = tuple(status.value for status in ResponseStatus)


def check_response(document: Document, scrubber: Scrubber) -> Checked:
    return check(document, scrubber, response_rules)


def response_rules(fields: Fields, given: dict[str, Any]) -> dict[str, Any]:
    """The normalised response, with every field present."""

    def details(value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            return typed(value)
        fields.error(
            "wrong-type",
            path,
            "{field} must be a mapping.",
            "Write it like {artifacts: [report.md]}.",
        )
        return None

    readers: dict[str, Reader] = {
        "status": fields.choice(*STATUSES),
        "message": fields.prose,
        "details": details,
        **issues.readers(fields),
    }
    data = fields.mapping(given, (), readers) or {}
    fields.require(data, "status", f"Add status: one of {', '.join(STATUSES)}.")
    fields.require(data, "message", "Add a one-line message.")
    needed = {"failure": "errors", "warning": "warnings"}.get(data.get("status") or "")
    if needed and not data.get(needed):
        message = f"A {data['status']} response needs at least one item in {needed}."
        fields.error("missing-field", (needed,), message, f'Add {needed}: ["…"].')
    empty: dict[str, Any] = {
        "details": {},
        "warnings": [],
        "errors": [],
        "messages": [],
        "suggested_fixes": [],
    }
    known = {name: data.get(name) or empty.get(name) for name in readers}
    unknown = {key: value for key, value in data.items() if key not in readers}
    return known | ({"extra": unknown} if unknown else {})
