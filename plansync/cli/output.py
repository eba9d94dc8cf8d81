"""Printing for people or for programs. A reader that has gone away never interrupts a write."""

import errno
import json
import os
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from plansync.errors import Note, PlansyncError, StorageError
from plansync.text import envelope, one_line, printable


class Output:
    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.exit_code = 0

    @property
    def is_terminal(self) -> bool:
        return sys.stdout is not None and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"

    def result(self, value: Any, text: str | Iterable[str]) -> None:
        """Print `value` for a program, or `text` for a person."""
        if self.as_json:
            self.json(value)
        else:
            self.say(text)

    def json(self, value: Any) -> None:
        self.raw(json.dumps(envelope(value)) + "\n")

    def say(self, text: str | Iterable[str]) -> None:
        if joined := text if isinstance(text, str) else "\n".join(text):
            self.raw(printable(joined) + "\n")

    def raw(self, text: str) -> None:
        failure = _write(sys.stdout, text)
        if failure and failure.errno not in (
            errno.EPIPE,
            errno.EINVAL,
        ):  # Windows reports a closed pipe as EINVAL.
            self.complain(
                f"The output could not be written: {failure.strerror}. The command itself went ahead."
            )
            self.exit_code = StorageError.exit_code

    def complain(self, text: str | Iterable[str]) -> None:
        _write(
            sys.stderr,
            printable("plansync: " + (text if isinstance(text, str) else "\n".join(text))) + "\n",
        )

    def warn(self, notes: Iterable[Note]) -> None:
        """For people only: JSON carries its warnings itself."""
        for note in () if self.as_json else notes:
            self.complain(f"warning: {note}")

    def fail(self, error: PlansyncError) -> int:
        candidates = getattr(error, "candidates", ())
        if self.as_json:
            self.json(
                {"errors": [error.note], "candidates": candidates, "exit_code": error.exit_code}
            )
        self.complain([str(error.note), *map(candidate_line, candidates)])
        return error.exit_code


def candidate_line(task: Any) -> str:
    return f"  closest: {task.ref}  {one_line(task.name, 100)}  ({task.plan}:{task.line})"


def _write(stream: TextIO | None, text: str) -> OSError | None:
    try:
        if stream is not None:
            encoding = stream.encoding or "utf-8"
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            stream.flush()
    except OSError as error:
        return error
    return None
