"""The JSON Schemas that `plansync schema` prints.

They describe the right way to write an input. The readers also mend slips, such as "0" for 0,
that the schemas refuse.
"""

from plansync.agents.json_schema import (
    AMOUNT,
    FILLED_TEXT,
    Schema,
    any_case_of,
    array_of,
    described,
    object_of,
    optional,
)
from plansync.agents.table_schema import schema_of_table
from plansync.feedback.session import METADATA
from plansync.results.model import ResultStatus
from plansync.results.response import NEEDED_LISTS
from plansync.results.tables import RESPONSE, RESULT


def _result() -> Schema:
    no_contradiction = object_of(
        {
            "verification": {"properties": {"exit_code": {"enum": [0, None]}}},
            "done_criteria_met": {"enum": [True, None]},
            "error": {"enum": ["", None]},
        }
    )
    return schema_of_table(RESULT) | _if_status(ResultStatus.SUCCESS, then=no_contradiction)


def _strict_result() -> Schema:
    """For structured output, whose servers want every field listed, required and plainly typed."""
    text: Schema = {"type": "string"}
    check = _closed({"command": text, "exit_code": {"type": "integer"}, "output_summary": text})
    properties = {
        "status": text | {"enum": [status.value for status in ResultStatus]},
        "task_name": text,
        "files_modified": array_of(text),
        "verification": {"anyOf": [check, {"type": "null"}]},
        "evidence": text,
        "error": optional(text),
        "blocked_by": array_of(text),
    }
    for name, schema in properties.items():
        properties[name] = described(schema, RESULT.by_key[name].description)
    return _closed(properties)


def _closed(properties: dict[str, Schema]) -> Schema:
    return object_of(properties, required=list(properties)) | {"additionalProperties": False}


def _response() -> Schema:
    rules = []
    for status, name in NEEDED_LISTS.items():
        has_an_item = object_of({name: {"type": "array", "minItems": 1}}, required=[name])
        rules.append(_if_status(status, then=has_an_item))
    return schema_of_table(RESPONSE) | {"allOf": rules}


def _if_status(status: str, *, then: Schema) -> Schema:
    has_status = object_of({"status": any_case_of([status])}, required=["status"])
    return {"if": has_status, "then": then}


def _session() -> Schema:
    text = optional({"type": "string"})
    time = described(text, "ISO 8601")
    amount = optional(AMOUNT)
    anything: Schema = {}

    tool_call = object_of(
        {
            "name": FILLED_TEXT,
            "parameters": {"not": {"type": "null"}},
            "result": anything,
            "error": anything,
            "timestamp": time,
            "duration_ms": amount,
            "retry_count": amount,
        },
        required=["name", "parameters"],
    )
    exchange = object_of(
        {
            "user_prompt": text,
            "assistant_response": text,
            "tool_calls": optional(array_of(tool_call)),
            "timestamp": time,
            "input_tokens_estimate": amount,
            "output_tokens_estimate": amount,
            "exchange_duration_ms": amount,
        },
        required=["user_prompt"],
    )
    error = object_of(
        {
            "type": text,
            "message": text,
            "context": anything,
            "timestamp": time,
        }
    )
    return object_of(
        {
            "metadata": optional(object_of(dict.fromkeys(METADATA, text))),
            "environment": optional({"type": "object"}),
            "exchanges": {"type": "array", "minItems": 1, "items": exchange},
            "errors": optional(array_of({"anyOf": [{"type": "string"}, error]})),
            "debug_logs": optional({"type": "array"}),
            "statistics": described(anything, "Ignored: plansync computes these."),
        },
        required=["exchanges"],
    )


def _titled(title: str, schema: Schema) -> Schema:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, **schema}


SCHEMAS = {
    "result": _titled("An executor's result, for plansync apply", _result()),
    "response": _titled("A workflow step's response, for plansync capture", _response()),
    "session": _titled("Session data, for plansync feedback write", _session()),
}
STRICT_RESULT = _strict_result()
