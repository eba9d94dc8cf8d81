"""What validating a document gives."""

from collections.abc import Callable
from typing import NamedTuple

from plansync.errors import Note
from plansync.text import JsonObject

REPAIRED = "repaired"  # The code of every warning about a mended input.


def _no_line(field: str) -> None:
    """Data that was not parsed from text has no lines."""


class Checked(NamedTuple):
    """A document after validation. `data` is as typed, secrets included, and may be partial."""

    data: JsonObject
    warnings: list[Note]
    errors: list[Note]
    line_of: Callable[[str], int | None] = _no_line
    objection: Note | None = None  # As in `Document`.

    @property
    def was_repaired(self) -> bool:
        return any(warning.code == REPAIRED for warning in self.warnings)
