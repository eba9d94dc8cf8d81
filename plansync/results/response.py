"""Checking the response of a workflow step or hook."""

from typing import Any

from plansync.results.checked import Checked
from plansync.results.document import Document
from plansync.results.fields import AnyMapping, Field, ListOf
from plansync.results.model import ResponseStatus
from plansync.results.problems import Problems
from plansync.results.tables import RESPONSE
from plansync.results.validation import validate
from plansync.scrub import Scrubber
from plansync.text import JsonObject

__all__ = ["NEEDED_LISTS", "ResponseStatus", "check_response"]

# A response with one of these statuses must explain itself in that list.
NEEDED_LISTS = {
    ResponseStatus.FAILURE: "errors",
    ResponseStatus.WARNING: "warnings",
}


def check_response(document: Document, scrubber: Scrubber) -> Checked:
    """The data holds every declared field, and any unknown ones under `extra`."""
    return validate(document, scrubber, RESPONSE, _apply_rules)


def _apply_rules(data: JsonObject, problems: Problems) -> JsonObject:
    for status, name in NEEDED_LISTS.items():
        if data.get("status") == status and not data.get(name):
            message = f"A {status} response needs at least one item in {name}."
            problems.error("missing-field", (name,), message, f'Add {name}: ["…"].')
    return _with_every_field(data)


def _with_every_field(data: JsonObject) -> JsonObject:
    response: JsonObject = {}
    for field in RESPONSE.fields:
        response[field.name] = data.get(field.name) or _empty_value(field)
    unknown = {key: value for key, value in data.items() if key not in response}
    if unknown:
        response["extra"] = unknown
    return response


def _empty_value(field: Field) -> Any:
    if isinstance(field.type, ListOf):
        return []
    if isinstance(field.type, AnyMapping):
        return {}
    return None
