"""What a task's records add up to."""

from collections.abc import Iterable
from typing import NamedTuple

from plansync.history.rows import REOPEN, Row, in_order

_KEPT_SUCCESSES = 20
_KEPT_FAILURES = 5


class Standing(NamedTuple):
    latest: Row | None = None
    successes: tuple[Row, ...] = ()  # Since the last reopen.
    failures: tuple[Row, ...] = ()  # Since the last reopen or success.
    reopen: Row | None = None

    @staticmethod
    def of(rows: Iterable[Row]) -> "Standing":
        latest = reopen = None
        successes: list[Row] = []
        failures: list[Row] = []
        for latest in in_order(rows):
            if latest.status == REOPEN:
                reopen, successes, failures = latest, [], []
            elif latest.status == "success":
                successes.append(latest)
                failures = []
            elif latest.status == "failure":
                failures.append(latest)
        return Standing(latest, tuple(successes), tuple(failures), reopen)

    @property
    def attempts(self) -> int:
        """Attempts used. Branches that each failed once count twice, though both wrote `attempt: 1`."""
        used = 0
        for failure in self.failures:
            used = max(used + 1, failure.attempt)
        return used

    @property
    def block(self) -> Row | None:
        return self.latest if self.latest and self.latest.status == "blocked" else None

    def reason(self, trouble: str) -> str:
        """Why a task is `blocked`, `failing` or `escalated`."""
        cause = self.block if trouble == "blocked" and self.block else self.failures[-1]
        return cause.reason or "no reason given"

    def essential(self) -> list[Row]:
        """The few rows that give this standing again. No later record can make a dropped one matter."""
        kept = (
            self.reopen,
            *self.successes[-_KEPT_SUCCESSES:],
            *self.failures[-_KEPT_FAILURES:],
            self.latest,
        )
        return in_order(row for row in kept if row)
