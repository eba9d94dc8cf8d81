"""The report's layout: a header for people, then everything as JSON in one fence."""

import json
import re
from collections.abc import Iterator
from typing import Any

from plansync.errors import InvalidInput
from plansync.feedback.session import Call, Exchange, Packed, Problem, Session
from plansync.feedback.statistics import tokens
from plansync.text import compact_json, duration, markdown, utf8

_OPENING, _CLOSING = b"```json\n", b"\n```"
_MOST_PROBLEMS = 20

# A fence inside a string could end ours, and some readers take the others for line breaks.
_ESCAPES = [
    (text.encode(), "".join(f"\\u{ord(char):04x}" for char in text).encode())
    for text in ("```", "\x85", "\u2028", "\u2029")
]


def render(session: Session, figures: dict[str, Any], task: str, outcome: str) -> Iterator[bytes]:
    """In pieces, so that the whole report is never in memory."""
    metadata, environment = map(session.scrubber.data, (session.metadata, session.environment))
    yield utf8("\n".join(_header(session, metadata, figures, task, outcome))) + b"\n" + _OPENING
    data = {
        "metadata": metadata,
        "environment": environment,
        "exchanges": map(_exchange, session.exchanges),
        "errors": map(_problem, session.errors),
        "debug_logs": session.debug_logs,
        "statistics": figures,
    }
    buffer = bytearray()
    for piece in _json(data | session.extra, b"\n"):
        for plain, escaped in _ESCAPES:
            piece = piece.replace(plain, escaped) if plain in piece else piece
        buffer += piece
        if len(buffer) > 1 << 20:
            yield bytes(buffer)
            buffer.clear()
    yield bytes(buffer) + _CLOSING + b"\n"


def _header(
    session: Session, metadata: dict[str, Any], figures: dict[str, Any], task: str, outcome: str
) -> list[str]:
    def line(text: Any, limit: int = 300) -> str:
        # As the first thing on a line, these would start a heading or a list.
        return re.sub(
            r"^(?:(?=[#+=-])|(\d+)(?=[.)] ))", r"\1\\", markdown(str(text or "unknown"), limit)
        )

    seconds = figures["duration_seconds"]
    labels = {
        "Date": metadata["start_time"],
        "Model": metadata["model"],
        "Duration": None if seconds is None else duration(seconds * 1000),
        "Session ID": metadata["session_id"],
        "Working Directory": metadata["working_directory"],
        "Git Branch": metadata["git_branch"],
    }
    problems = [
        f"- {line(error.type, 60)}: {line(error.message.value)}"
        for error in session.errors[:_MOST_PROBLEMS]
    ]
    more = [f"- and {len(session.errors) - len(problems)} more, in `errors` below"] * (
        len(session.errors) > len(problems)
    )
    return [
        "# CLI Session Feedback\n",
        *(f"**{label}:** {markdown(value or 'unknown', 300)}  " for label, value in labels.items()),
        "\n## Summary\n",
        f"### Task Attempted\n\n{line(task, 1000)}\n",
        "### Problems Encountered\n",
        *(problems + more or ["None."]),
        f"\n### Outcome\n\n{outcome}\n",
        "## Statistics\n",
        f"- **Total Exchanges:** {figures['total_exchanges']}",
        f"- **Tool Calls:** {figures['total_tool_calls']}",
        f"- **Errors:** {figures['total_errors']}",
        "\n---\n\n## Full Session Data (Machine Readable)\n",
    ]


def _exchange(exchange: Exchange) -> dict[str, Any]:
    read, written = tokens(exchange)
    return {
        "user_prompt": exchange.prompt,
        "assistant_response": Packed(
            b'"' + b"\\n\\n".join(reply[1:-1] for reply in exchange.replies) + b'"'
        ),
        "tool_calls": map(_call, exchange.calls),
        "timestamp": exchange.timestamp,
        "input_tokens_estimate": read,
        "output_tokens_estimate": written,
        "exchange_duration_ms": exchange.duration_ms,
        **(exchange.extra or {}),
    }


def _call(call: Call) -> dict[str, Any]:
    names = ("name", "parameters", "result", "error", "timestamp", "duration_ms", "retry_count")
    return {name: getattr(call, name) for name in names} | (call.extra or {})


def _problem(error: Problem) -> dict[str, Any]:
    return {name: getattr(error, name) for name in ("type", "message", "context", "timestamp")} | (
        error.extra or {}
    )


def _json(value: Any, newline: bytes) -> Iterator[bytes]:
    """Indented JSON from data that may hold iterators and values that are JSON already."""
    if not isinstance(value, dict | list | map):
        yield value if isinstance(value, Packed) else utf8(compact_json(value))
        return
    is_mapping, inner, separator = isinstance(value, dict), newline + b"  ", b""
    yield b"{" if is_mapping else b"["
    for item in value:
        yield separator + inner + (utf8(compact_json(item)) + b": " if is_mapping else b"")
        yield from _json(value[item] if isinstance(value, dict) else item, inner)
        separator = b","
    yield (newline if separator else b"") + (b"}" if is_mapping else b"]")


def extract(report: bytes, name: str) -> dict[str, Any]:
    _, found, rest = report.replace(b"\r\n", b"\n").partition(_OPENING)
    try:
        return dict(json.loads(rest.partition(_CLOSING)[0]).items())
    except (ValueError, AttributeError, RecursionError) as error:
        cause = f"its JSON is damaged ({error})" if found else "it has no json fence"
        raise InvalidInput(f"{name} is not a feedback report: {cause}.") from error
