"""Writing indented JSON piece by piece, so that the whole text is never in memory."""

from collections.abc import Iterable, Iterator
from types import GeneratorType

from plansync.feedback.session import Packed
from plansync.text import JsonObject, compact_json, utf8

_INDENT = b"  "


def json_pieces(value: object, line_start: bytes = b"\n") -> Iterator[bytes]:
    """A generator may stand for a list. A `Packed` value is JSON already, and stays on one line.

    `line_start` is a line end and the indentation of the line on which the value begins.
    """
    if isinstance(value, Packed):
        yield value
    elif isinstance(value, dict):
        yield from _object(value, line_start)
    elif isinstance(value, list | GeneratorType):
        yield from _array(value, line_start)
    else:
        yield utf8(compact_json(value))


def _object(fields: JsonObject, line_start: bytes) -> Iterator[bytes]:
    inner_start = line_start + _INDENT
    comma = b""
    yield b"{"
    for key, value in fields.items():
        quoted_key = utf8(compact_json(key))
        yield comma + inner_start + quoted_key + b": "
        yield from json_pieces(value, inner_start)
        comma = b","
    if comma:
        yield line_start
    yield b"}"


def _array(items: Iterable[object], line_start: bytes) -> Iterator[bytes]:
    inner_start = line_start + _INDENT
    comma = b""
    yield b"["
    for item in items:
        yield comma + inner_start
        yield from json_pieces(item, inner_start)
        comma = b","
    if comma:
        yield line_start
    yield b"]"
