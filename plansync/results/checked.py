"""What validating a document gives."""

from collections.abc import Callable
from typing import NamedTuple

from plansync.errors import Note
from plansync.text import JsonObject


class Checked(NamedTuple):
    """A document after validation. `data` is as typed, secrets included, and may be partial."""

    data: JsonObject
    warnings: list[Note]
    errors: list[Note]
    line_of: Callable[[str], int | None] = lambda field: None

    @property
    def was_repaired(self) -> bool:
        return any(warning.code == "repaired" for warning in self.warnings)
