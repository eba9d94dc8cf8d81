"""JSON Schemas for what plansync reads. The readers also mend slips, such as "0" for 0, that these refuse."""

from typing import Any

from plansync.feedback.session import METADATA
from plansync.results import response, result

Schema = dict[str, Any]


def _optional(kind: str, **rest: Any) -> Schema:
    return {"type": [kind, "null"], **rest}


def _object(properties: Schema, *required: str, **rest: Any) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        **({"required": list(required)} if required else {}),
        **rest,
    }


def _word(*words: str) -> Schema:
    """One of these words, in any letter case."""
    any_case = ("".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in word) for word in words)
    return {
        "type": "string",
        "anyOf": [{"enum": list(words)}, {"pattern": f"^(?:{'|'.join(any_case)})$"}],
    }


def _items(main: str, others: Schema) -> Schema:
    return _optional("array", items={"anyOf": [_FILLED, _object({main: _FILLED, **others}, main)]})


def _when(status: str, then: Schema) -> Schema:
    return {"if": _object({"status": _word(status)}, "status"), "then": then}


def _document(title: str, schema: Schema) -> Schema:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, **schema}


_TEXT, _TIME = _optional("string"), _optional("string", description="ISO 8601")
_FILLED = {"type": "string", "pattern": r"\S"}
_TEXTS = _optional("array", items={"type": "string"})
_AMOUNT = _optional("number", minimum=0)
_SEVERITY = {"anyOf": [_word("low", "medium", "high"), {"type": "null"}]}
_ISSUES = _items("text", {"severity": _SEVERITY, "category": _TEXT, "suggested_fix": _TEXT})
_ISSUE_FIELDS = {
    "warnings": _ISSUES,
    "errors": _ISSUES,
    "messages": _items("text", {"category": _TEXT}),
    "suggested_fixes": _items("description", {"command": _TEXT, "file": _TEXT}),
    "warning_analysis": _TEXT,
    "error_analysis": _TEXT,
}

_RESULT = _object(
    {
        "status": _word(*result.STATUSES),
        "task_name": {
            **_FILLED,
            "description": "The task's ref, its id and title, or either alone.",
        },
        "task": {**_FILLED, "description": "The same field as task_name."},
        "plan": _optional("string", description="The plan's id or path."),
        "plan_id": _optional("string", description="The same field as plan."),
        "files_modified": _TEXTS,
        "verification": _optional(
            "object",
            properties={
                "command": _TEXT,
                "exit_code": _optional("integer"),
                "output_summary": _TEXT,
            },
        ),
        "done_criteria_met": _optional("boolean"),
        "evidence": _optional("string", description="What was done, and how it meets the task."),
        "error": _optional("string", description="What went wrong, for a failure or a block."),
        "blocked_by": {**_TEXTS, "description": "The tasks that must be done first."},
        "result_id": _optional("string", description="Makes resending safe."),
        "metadata": _optional(
            "object",
            properties={
                "duration_ms": _AMOUNT,
                "attempt": _optional("integer", minimum=0),
                "executor_id": _TEXT,
            },
        ),
        **_ISSUE_FIELDS,
    },
    "status",
    anyOf=[{"required": ["task_name"]}, {"required": ["task"]}],
    **_when(
        "success",
        _object(
            {
                "verification": {"properties": {"exit_code": {"enum": [0, None]}}},
                "done_criteria_met": {"enum": [True, None]},
                "error": {"enum": ["", None]},
            }
        ),
    ),
)

_RESPONSE = _object(
    {
        "status": _word(*response.STATUSES),
        "message": _FILLED,
        "details": _optional("object"),
        **_ISSUE_FIELDS,
    },
    "status",
    "message",
    allOf=[
        _when(status, _object({name: {"type": "array", "minItems": 1}}, name))
        for status, name in (("failure", "errors"), ("warning", "warnings"))
    ],
)

_CALL = _object(
    {
        "name": _FILLED,
        "parameters": {"not": {"type": "null"}},
        "result": {},
        "error": {},
        "timestamp": _TIME,
        "duration_ms": _AMOUNT,
        "retry_count": _AMOUNT,
    },
    "name",
    "parameters",
)
_EXCHANGE = _object(
    {
        "user_prompt": _TEXT,
        "assistant_response": _TEXT,
        "tool_calls": _optional("array", items=_CALL),
        "timestamp": _TIME,
        **dict.fromkeys(
            ("input_tokens_estimate", "output_tokens_estimate", "exchange_duration_ms"), _AMOUNT
        ),
    },
    "user_prompt",
)
_SESSION = _object(
    {
        "metadata": _optional("object", properties=dict.fromkeys(METADATA, _TEXT)),
        "environment": _optional("object"),
        "exchanges": {"type": "array", "minItems": 1, "items": _EXCHANGE},
        "errors": _optional(
            "array",
            items={
                "anyOf": [
                    {"type": "string"},
                    _object({"type": _TEXT, "message": _TEXT, "context": {}, "timestamp": _TIME}),
                ]
            },
        ),
        "debug_logs": _optional("array"),
        "statistics": {"description": "Ignored: plansync computes these."},
    },
    "exchanges",
)

SCHEMAS = {
    "result": _document("An executor's result, for plansync apply", _RESULT),
    "response": _document("A workflow step's response, for plansync capture", _RESPONSE),
    "session": _document("Session data, for plansync feedback write", _SESSION),
}
