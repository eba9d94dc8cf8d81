"""Recognising an input's format by its content, and reading it line by line."""

import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, BinaryIO

from plansync import yamlio
from plansync.errors import InvalidInput, Note
from plansync.feedback.formats import claude_code, codex, copilot, session_data
from plansync.feedback.session import Session
from plansync.text import Encoding, count

MAX_BYTES = 512 * 1024 * 1024

_READERS = (claude_code.Reader, codex.Reader, copilot.Reader)
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def _too_large() -> InvalidInput:
    return InvalidInput(
        "The input is over the limit of 512 MiB for a transcript. Split it.", code="too-large"
    )


def read(
    source: BinaryIO, session: Session, progress: Callable[[int, int], None] | None
) -> tuple[str, list[Note]]:
    """Fill `session`. Returns the name of the format, and warnings about lines that could not be read."""
    lines, opening = _lines(source, progress), []
    for line in lines:
        opening.append(line)
        record = _record(line)
        if reader := next(
            (reader for reader in _READERS if record and reader.recognises(record)), None
        ):
            warnings = _read_transcript(chain(opening, lines), reader(session).read)
            if not session.exchanges:
                raise InvalidInput(
                    f"The {reader.name} has no exchanges: nobody typed a prompt.", code="incomplete"
                )
            return reader.name, warnings
        if record is None and len(opening) == 1 and line.strip() in ("{", "---"):
            break  # One document: a line of it that looks like a record is only quoted.
        if record and "exchanges" in record:
            break
    text = "".join(chain(opening, lines))
    opening.clear()
    session_data.read(_document(text), session)
    return session_data.NAME, []


def _lines(source: BinaryIO, progress: Callable[[int, int], None] | None) -> Iterator[str]:
    size = 0
    with suppress(OSError, ValueError):
        size = os.fstat(source.fileno()).st_size
    if size > MAX_BYTES:
        raise _too_large()
    buffered: Any = source if hasattr(source, "peek") else io.BufferedReader(source)
    encoding = Encoding.of(buffered.peek(4))
    buffered.read(len(encoding.mark))
    text, done = io.TextIOWrapper(buffered, encoding.codec, "replace"), 0
    text.close = lambda: None  # type: ignore[method-assign]  # The caller owns the file.
    pieces: list[str] = []
    while piece := text.readline(1 << 20):
        if (done := done + len(piece)) > MAX_BYTES:
            raise _too_large()
        pieces.append(piece)
        if piece.endswith("\n"):
            yield _joined(pieces)
        if progress:
            progress(done, size)
    if pieces:
        yield _joined(pieces)


def _joined(pieces: list[str]) -> str:
    line = "".join(pieces)
    pieces.clear()
    return line


def _record(line: str) -> dict[str, Any] | None:
    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            return dict(_DECODER.decode(line))
    return None


def _read_transcript(
    lines: Iterator[str], read_record: Callable[[dict[str, Any]], None]
) -> list[Note]:
    skipped, last = [], 0
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            last = number
            try:
                read_record(_DECODER.decode(line))
            except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
                # These formats change without notice; one odd line must not cost the rest.
                skipped.append(number)
    notes = (
        [Note("cut-off", "The last line is cut off, and was left out.", line=skipped.pop())]
        if skipped[-1:] == [last]
        else []
    )
    if skipped:
        notes.append(
            Note(
                "unreadable-lines",
                f"Left out {count(len(skipped), 'line')} that could not be read.",
                line=skipped[0],
            )
        )
    return notes


def _document(text: str) -> Any:
    if not text.lstrip().startswith(("{", "[")):
        return yamlio.typed(yamlio.read(text).value)
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise yamlio.too_deep() from None
    except ValueError as error:
        if getattr(error, "msg", "") == "Extra data":
            return None
        with suppress(InvalidInput):
            return yamlio.typed(yamlio.read(text, max_size=1 << 20).value)
        raise InvalidInput(
            f"The input is not valid JSON: {error}. Is it cut off?", code="syntax"
        ) from error
