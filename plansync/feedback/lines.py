"""Reading a large input line by line, in any encoding that a byte order mark can announce."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from plansync.errors import InvalidInput
from plansync.text import Encoding

# It is told how much has been read, and the whole size or 0 if that is unknown.
Progress = Callable[[int, int], None]

_MIB = 1024 * 1024
_MAX_MIB = 512
_MAX_MIB_IN_A_LINE = 25  # A record is in memory about fifteen times over while it is read.
_LONGEST_MARK = 4


@contextmanager
def open_lines(source: BinaryIO, progress: Progress | None) -> Iterator[Iterator[str]]:
    """The lines of `source`, which is left open. Bytes that cannot be decoded are replaced."""
    size = _size_of(source)
    _check_size(size)
    with ExitStack() as wrappers:
        # A wrapper that is not detached would close the caller's file.
        buffered: Any = source
        if not hasattr(source, "peek"):
            buffered = io.BufferedReader(buffered)
            wrappers.callback(buffered.detach)
        encoding = Encoding.of(buffered.peek(_LONGEST_MARK))
        buffered.read(len(encoding.mark))
        text = io.TextIOWrapper(buffered, encoding.codec, errors="replace")
        wrappers.callback(text.detach)

        yield _lines(text, size, progress)


def _lines(text: io.TextIOWrapper, size: int, progress: Progress | None) -> Iterator[str]:
    """A line is read in pieces, so that the limit also stops an input without line ends."""
    pieces: list[str] = []
    done = 0
    while piece := text.readline(_MIB):
        done += len(piece)
        _check_size(done)
        pieces.append(piece)
        if len(pieces) > _MAX_MIB_IN_A_LINE:
            message = f"A line is over the limit of {_MAX_MIB_IN_A_LINE} MiB for one record."
            raise InvalidInput(f"{message} Shorten it, or take it out.", code="too-large")
        if piece.endswith("\n"):
            yield _take_joined(pieces)
        if progress:
            progress(done, size)
    if pieces:
        yield _take_joined(pieces)


def _take_joined(pieces: list[str]) -> str:
    """Empties `pieces`, so that a huge line is in memory only once while it is being read."""
    line = "".join(pieces)
    pieces.clear()
    return line


def _size_of(source: BinaryIO) -> int:
    """Zero where it is unknown, as for a pipe or a file in memory."""
    try:
        return os.fstat(source.fileno()).st_size
    except (OSError, ValueError):
        return 0


def _check_size(size: int) -> None:
    if size > _MAX_MIB * _MIB:
        message = f"The input is over the limit of {_MAX_MIB} MiB for a transcript. Split it."
        raise InvalidInput(message, code="too-large")
