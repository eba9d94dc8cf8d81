"""Reading a transcript: one JSON record on each line, in the format of one of the agents."""

import json
from collections.abc import Iterable
from enum import Enum, auto
from typing import Protocol

from plansync.errors import InvalidInput, Note
from plansync.feedback.decoding import TooDeep, decode_json
from plansync.feedback.formats import claude_code, codex, copilot
from plansync.feedback.formats.values import UnreadableRecord, mapping
from plansync.feedback.recorder import Recorder
from plansync.feedback.session import Session
from plansync.text import JsonObject, count


class Reader(Protocol):
    """What one agent's format needs. To add a format, write a reader and list it below."""

    name: str

    @staticmethod
    def recognises(record: JsonObject) -> bool:
        """Whether this record shows that the transcript has this format."""

    def __init__(self, recorder: Recorder) -> None: ...

    def read(self, record: JsonObject) -> None:
        """Tell the recorder what happened. A record of an unknown type is passed over.

        Raises `UnreadableRecord` if the record has an unexpected shape.
        """


_READERS: list[type[Reader]] = [claude_code.Reader, codex.Reader, copilot.Reader]


class _Fault(Enum):
    """Why a line was left out."""

    NOT_JSON = auto()
    UNREADABLE = auto()


def format_of(record: JsonObject) -> type[Reader] | None:
    for reader in _READERS:
        if reader.recognises(record):
            return reader
    return None


def read(lines: Iterable[str], reader_class: type[Reader], session: Session) -> list[Note]:
    """Fill `session`. One odd line must not cost the rest, so it only gives a warning."""
    reader = reader_class(Recorder(session))
    left_out = []
    last_fault = None
    for number, line in enumerate(lines, start=1):
        if line.isspace():
            continue
        last_fault = _read_line(line, reader)
        if last_fault:
            left_out.append(number)

    if not session.exchanges:
        message = f"The {reader.name} has no exchanges: nobody typed a prompt."
        raise InvalidInput(message, code="incomplete")

    warnings = []
    if last_fault is _Fault.NOT_JSON:
        message = "The last line is cut off, and was left out."
        warnings.append(Note("cut-off", message, line=left_out.pop()))
    if left_out:
        message = f"Left out {count(len(left_out), 'line')} that could not be read."
        warnings.append(Note("unreadable-lines", message, line=left_out[0]))
    return warnings


def _read_line(line: str, reader: Reader) -> _Fault | None:
    try:
        record = decode_json(line)
    except json.JSONDecodeError:
        return _Fault.NOT_JSON
    except (ValueError, TooDeep):
        return _Fault.UNREADABLE

    # Any other exception from a reader is a bug, and must not pass for a fault of the input.
    try:
        reader.read(mapping(record))
    except (UnreadableRecord, TooDeep):
        return _Fault.UNREADABLE
    return None
