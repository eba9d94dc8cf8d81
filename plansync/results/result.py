"""An executor's result: its fields, and the rules that decide its verdict."""

import json
from collections.abc import Callable
from typing import Any

from plansync.errors import InvalidInput
from plansync.results import issues
from plansync.results.checked import Checked
from plansync.results.document import Document
from plansync.results.fields import MAX_NUMBER, Fields, Reader
from plansync.results.load import load, mapping_of
from plansync.scrub import Scrubber
from plansync.text import digest

STATUSES = ("success", "failure", "blocked")
ALIASES = {"task": "task_name", "plan_id": "plan"}
_NO_ERROR = ("", "none", "null", "nil", "n/a", "false")


def check_result(document: Document, scrubber: Scrubber) -> Checked:
    return check(document, scrubber, result_rules)


def check(
    document: Document,
    scrubber: Scrubber,
    rules: Callable[[Fields, dict[str, Any]], dict[str, Any]],
) -> Checked:
    if document.problem:
        return Checked({}, [], [document.problem])
    try:
        tree, repairs = load(document)
        given = mapping_of(tree, document.line)
    except InvalidInput as error:
        return Checked({}, [], [error.note._replace(line=error.note.line or document.line)])
    fields = Fields(tree, document.line, scrubber.text)
    data = rules(fields, given)
    return Checked(
        data, repairs[:50] + fields.warnings, fields.errors, lambda field: fields.line((field,))
    )


def _readers(fields: Fields) -> dict[str, Reader]:
    def group(readers: dict[str, Reader]) -> Reader:
        return lambda value, path: fields.mapping(value, path, readers)

    return {
        "status": fields.choice(*STATUSES),
        "task_name": fields.text,
        "plan": fields.text,
        "files_modified": fields.list_of(fields.text),
        "verification": group(
            {
                "command": fields.prose,
                "exit_code": fields.integer(-MAX_NUMBER),
                "output_summary": fields.prose,
            }
        ),
        "done_criteria_met": fields.boolean,
        "evidence": fields.prose,
        "error": fields.prose,
        "blocked_by": fields.list_of(fields.text),
        "result_id": fields.text,
        "metadata": group(
            {
                "duration_ms": fields.milliseconds,
                "attempt": fields.integer(0),
                "executor_id": fields.text,
            }
        ),
        **issues.readers(fields),
    }


def result_rules(fields: Fields, given: dict[str, Any]) -> dict[str, Any]:
    data = fields.mapping(given, (), _readers(fields), ALIASES) or {}
    fields.require(data, "status", "Add status: success, failure or blocked.")
    fields.require(data, "task_name", 'Add task_name: "…" with the task\'s title or ref.', ["task"])
    status = data.get("status")
    if status == "success":
        _check_success(fields, data)
    elif status and not reason(data):
        fields.warn(
            "no-error", ("error",), f"A {status} result has no error.", "Say what went wrong."
        )
    if status == "blocked" and data.get("files_modified"):
        message = "A blocked result lists modified files."
        fields.warn(
            "blocked-with-files",
            ("files_modified",),
            message,
            "If work began and failed, report a failure.",
        )
    return data


def _check_success(fields: Fields, data: dict[str, Any]) -> None:
    fix, verification = (
        "Report status: failure, or finish the task first.",
        data.get("verification") or {},
    )
    if code := verification.get("exit_code"):
        fields.error(
            "contradiction", ("verification", "exit_code"), f"A success has exit_code {code}.", fix
        )
    if type(code := data.get("exit_code")) is int and code:  # Misplaced, but its meaning is plain.
        fields.error("contradiction", ("exit_code",), f"A success has exit_code {code}.", fix)
    if data.get("done_criteria_met") is False:
        fields.error(
            "contradiction", ("done_criteria_met",), "A success has done_criteria_met: false.", fix
        )
    if (data.get("error") or "").strip().lower() not in _NO_ERROR:
        fields.error(
            "contradiction",
            ("error",),
            "A success has an error.",
            "Set error: null, or report a failure.",
        )
    if data.get("errors"):
        fields.warn(
            "success-with-errors",
            ("errors",),
            "A success lists errors.",
            "If they stand, report a failure.",
        )
    if not (data.get("evidence") or "").strip():
        fields.warn(
            "no-evidence", ("evidence",), "A success has no evidence.", "Say what was done."
        )
    if not any(value not in (None, "") for value in verification.values()):
        fields.warn(
            "no-verification",
            ("verification",),
            "A success has no verification.",
            "Name the check you ran.",
        )


def reason(data: dict[str, Any]) -> str:
    """Why a result is a failure or a block."""
    listed = "\n".join(issue["text"] for issue in data.get("errors") or ())
    waits = "Waits for " + ", ".join(data["blocked_by"]) if data.get("blocked_by") else ""
    return str(data.get("error") or listed or waits).strip()


def content_digest(data: dict[str, Any]) -> str:
    """The same for the same result, however it was wrapped, ordered or quoted."""
    return digest(
        json.dumps(
            {key: value for key, value in data.items() if value is not None}, sort_keys=True
        ),
        16,
    )
