"""A report's layout: a header for people, then everything as JSON in one fence."""

import json
from collections.abc import Iterable, Iterator

from plansync.errors import InvalidInput
from plansync.feedback.header import header
from plansync.feedback.json_pieces import json_pieces
from plansync.feedback.session import Call, Exchange, Packed, Problem, Session
from plansync.feedback.statistics import Statistics, tokens_of
from plansync.text import JsonObject, to_json, utf8

# The docs promise that the data is exactly what lies between these.
_OPENING = b"```json\n"
_CLOSING = b"\n```"

_ESCAPES = {
    # Inside a string, this could end the fence.
    b"```": rb"\u0060\u0060\u0060",
    # Some readers take these for line ends.
    "\u0085".encode(): rb"\u0085",
    "\u2028".encode(): rb"\u2028",
    "\u2029".encode(): rb"\u2029",
}
_CHUNK_SIZE = 1024 * 1024


def render(session: Session, figures: Statistics, task: str, outcome: str) -> Iterator[bytes]:
    """The report in chunks, so that the whole of it is never in memory."""
    metadata = session.scrubber.data(session.metadata.to_json())
    yield utf8(header(metadata, session.errors, figures, task, outcome))

    data = {
        "metadata": metadata,
        "environment": session.scrubber.data(session.environment),
        "exchanges": (_exchange(exchange) for exchange in session.exchanges),
        "errors": (_problem(problem) for problem in session.errors),
        "debug_logs": session.debug_logs,
        "statistics": to_json(figures),
        **session.extra,
    }
    yield b"\n\n" + _OPENING
    for chunk in _in_chunks(json_pieces(data)):
        yield _escaped(chunk)
    yield _CLOSING + b"\n"


def extract(report: bytes, name: str) -> JsonObject:
    """The data in a report. `name` is for the error message."""
    _, opening, rest = report.replace(b"\r\n", b"\n").partition(_OPENING)
    if not opening:
        raise InvalidInput(f"{name} is not a feedback report: it has no json fence.")

    fenced, _, _ = rest.partition(_CLOSING)
    try:
        return dict(json.loads(fenced).items())
    except (ValueError, AttributeError, RecursionError) as error:
        message = f"{name} is not a feedback report: its JSON is damaged ({error})."
        raise InvalidInput(message) from error


def _exchange(exchange: Exchange) -> JsonObject:
    tokens = tokens_of(exchange)
    fields = {
        "user_prompt": exchange.prompt,
        "assistant_response": _as_paragraphs(exchange.replies),
        "tool_calls": (_call(call) for call in exchange.calls),
        "timestamp": exchange.timestamp,
        "input_tokens_estimate": tokens.input,
        "output_tokens_estimate": tokens.output,
        "exchange_duration_ms": exchange.duration_ms,
    }
    return fields | (exchange.extra or {})


def _call(call: Call) -> JsonObject:
    fields = {
        "name": call.name,
        "parameters": call.parameters,
        "result": call.result,
        "error": call.error,
        "timestamp": call.timestamp,
        "duration_ms": call.duration_ms,
        "retry_count": call.retry_count,
    }
    return fields | (call.extra or {})


def _problem(problem: Problem) -> JsonObject:
    fields = {
        "type": problem.type,
        "message": problem.message,
        "context": problem.context,
        "timestamp": problem.timestamp,
    }
    return fields | (problem.extra or {})


def _as_paragraphs(strings: list[Packed]) -> Packed:
    """Join JSON strings into one, with empty lines between them, without decoding them."""
    unquoted = [string.removeprefix(b'"').removesuffix(b'"') for string in strings]
    return Packed(b'"' + rb"\n\n".join(unquoted) + b'"')


def _in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Join small pieces. No piece is split, so neither is anything that must be escaped."""
    buffer = bytearray()
    for piece in pieces:
        buffer += piece
        if len(buffer) > _CHUNK_SIZE:
            yield bytes(buffer)
            buffer.clear()
    yield bytes(buffer)


def _escaped(chunk: bytes) -> bytes:
    for plain, escaped in _ESCAPES.items():
        chunk = chunk.replace(plain, escaped)
    return chunk
