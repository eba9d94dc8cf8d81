"""How a result fared in validation."""

from collections.abc import Sequence
from enum import StrEnum

from plansync.errors import Note


class Verdict(StrEnum):
    VALID = "VALID"
    VALID_WITH_WARNINGS = "VALID_WITH_WARNINGS"
    INVALID = "INVALID"

    @staticmethod
    def of_accepted(warnings: Sequence[Note]) -> "Verdict":
        if warnings:
            return Verdict.VALID_WITH_WARNINGS
        return Verdict.VALID
