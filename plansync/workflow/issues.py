"""The warnings and errors that steps report, and how they add up."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from plansync.config import SEVERITIES


class IssueKind(StrEnum):
    """Each value is the name of the list that holds such issues in a response."""

    WARNING = "warnings"
    ERROR = "errors"

    @property
    def noun(self) -> str:
        return self.name.lower()


class Severity(StrEnum):
    NONE = "none"  # No issue has it. As a tolerance, it allows nothing.
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self)

    def exceeds(self, tolerance: "Severity") -> bool:
        return self.rank > tolerance.rank


class Rating(NamedTuple):
    """An issue without its words: all that is needed to count and judge it."""

    kind: IssueKind
    severity: Severity
    category: str


class Totals(NamedTuple):
    warnings: int
    errors: int
    by_severity: dict[str, int]
    by_category: dict[str, int]

    @staticmethod
    def of(issues: Sequence[Rating]) -> "Totals":
        kinds = Counter(issue.kind for issue in issues)
        severities = Counter(issue.severity for issue in issues)
        categories = Counter(issue.category for issue in issues)
        levels = (Severity.LOW, Severity.MEDIUM, Severity.HIGH)
        return Totals(
            warnings=kinds[IssueKind.WARNING],
            errors=kinds[IssueKind.ERROR],
            by_severity={level.value: severities[level] for level in levels},
            by_category=dict(sorted(categories.items())),
        )
