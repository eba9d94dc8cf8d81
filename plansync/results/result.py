"""Checking an executor's result: the rules that tie its status to its other fields."""

from plansync.results.checked import Checked
from plansync.results.contradictions import contradictions_in
from plansync.results.document import Document
from plansync.results.fields import snake_case
from plansync.results.loose_shapes import reshape
from plansync.results.model import Result, ResultStatus
from plansync.results.problems import Problems
from plansync.results.tables import RESULT
from plansync.results.validation import validate
from plansync.scrub import Scrubber
from plansync.text import JsonObject

NO_VERIFICATION = "no-verification"
_WAYS_TO_SAY_NO_ERROR = ("", "none", "null", "nil", "n/a", "false")


def check_result(document: Document, scrubber: Scrubber) -> Checked:
    def reshape_and_name(fields: JsonObject, problems: Problems) -> JsonObject:
        fields = reshape(fields, problems)
        is_named = any(snake_case(key) in ("task", "task_name") for key in fields)
        if document.implied_task and not is_named:
            fields["task_name"] = document.implied_task
        return fields

    checked = validate(document, scrubber, RESULT, _apply_rules, reshape_and_name)
    claims_success = checked.data.get("status") == ResultStatus.SUCCESS
    if checked.objection and (claims_success or (checked.errors and document.run)):
        return checked._replace(errors=[checked.objection, *checked.errors])
    return checked


def _apply_rules(data: JsonObject, problems: Problems) -> JsonObject:
    if not data.get("status"):
        return data
    result = Result(data)
    if result.status is ResultStatus.SUCCESS:
        _refuse_contradictions(result, problems)
        _warn_of_weak_success(result, problems)
    else:
        _warn_of_unclear_setback(result, problems)
    return data


def _refuse_contradictions(success: Result, problems: Problems) -> None:
    """A success must not admit to failure in another field."""
    fix = "Report status: failure, or finish the task first."
    for path, what in contradictions_in(success.fields):
        problems.error("contradiction", path, f"A success has {what}.", fix)

    if success.error.strip().lower() not in _WAYS_TO_SAY_NO_ERROR:
        problems.error(
            "contradiction",
            ("error",),
            "A success has an error.",
            "Set error: null, or report a failure.",
        )


def _warn_of_weak_success(success: Result, problems: Problems) -> None:
    if success.errors:
        problems.warn(
            "success-with-errors",
            ("errors",),
            "A success lists errors.",
            "If they stand, report a failure.",
        )
    if not success.evidence.strip():
        problems.warn(
            "no-evidence",
            ("evidence",),
            "A success has no evidence.",
            "Say what was done.",
        )
    if all(value in (None, "") for value in success.verification.values()):
        problems.warn(
            NO_VERIFICATION,
            ("verification",),
            "A success has no verification.",
            "Name the check you ran.",
        )


def _warn_of_unclear_setback(result: Result, problems: Problems) -> None:
    """The rules for a failure or a block."""
    if not result.reason:
        problems.warn(
            "no-error",
            ("error",),
            f"A {result.status} result has no error.",
            "Say what went wrong.",
        )
    if result.status is ResultStatus.BLOCKED and result.files_modified:
        problems.warn(
            "blocked-with-files",
            ("files_modified",),
            "A blocked result lists modified files.",
            "If work began and failed, report a failure.",
        )
