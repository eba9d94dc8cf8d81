"""Recognising an input's format by its content, and reading it."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

from plansync.errors import Note
from plansync.feedback import transcripts
from plansync.feedback.decoding import TooDeep, decode_document, decode_json
from plansync.feedback.formats import session_data
from plansync.feedback.lines import Progress, open_lines
from plansync.feedback.session import Session
from plansync.text import JsonObject

_DOCUMENT_OPENINGS = ("{", "---")


class Source(NamedTuple):
    format_name: str
    warnings: list[Note]  # About lines that were left out.


class _Opening(NamedTuple):
    """The lines that it took to tell the format."""

    lines: list[str]
    reader: type[transcripts.Reader] | None = None  # None if it is no transcript.


def read(source: BinaryIO, session: Session, progress: Progress | None) -> Source:
    """Fill `session` from a transcript or from session data."""
    with open_lines(source, progress) as rest:
        opening = _read_opening(rest)
        lines = chain(opening.lines, rest)
        if opening.reader:
            warnings = transcripts.read(lines, opening.reader, session)
            return Source(opening.reader.name, warnings)
        text = "".join(lines)

    opening.lines.clear()  # They may be the whole input, and `text` holds them again.
    session_data.read(decode_document(text), session)
    return Source(session_data.NAME, warnings=[])


def _read_opening(lines: Iterator[str]) -> _Opening:
    """A transcript may begin with any number of records that do not show its format."""
    seen: list[str] = []
    for line in lines:
        is_first = not seen
        seen.append(line)
        if is_first and line.strip() in _DOCUMENT_OPENINGS:
            break  # This is one document. A line in it that looks like a record is only quoted.

        record = _record_on(line)
        reader = transcripts.format_of(record)
        if reader:
            return _Opening(seen, reader)
        if "exchanges" in record:
            break
    return _Opening(seen)


def _record_on(line: str) -> JsonObject:
    """Empty if the line is not one JSON object."""
    if not line.startswith("{"):
        return {}
    try:
        record = decode_json(line)
    except (ValueError, TooDeep):
        return {}
    assert isinstance(record, dict)
    return record
