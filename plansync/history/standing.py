"""What a task's records add up to."""

from collections.abc import Iterable
from typing import NamedTuple

from plansync.history.rows import Action, Row, in_order
from plansync.results.model import ResultStatus


class Standing(NamedTuple):
    latest: Row | None
    successes: tuple[Row, ...]  # Since the last reopen.
    failures: tuple[Row, ...]  # Since the last reopen or success.
    reopen: Row | None  # The last reopen of the task, or restart of its plan.

    @staticmethod
    def of(rows: Iterable[Row]) -> "Standing":
        latest = None
        reopen = None
        successes: list[Row] = []
        failures: list[Row] = []
        for row in in_order(rows):
            latest = row
            if row.status in (Action.REOPEN, Action.RESTART):
                reopen = row
                successes.clear()
                failures.clear()
            elif row.status is ResultStatus.SUCCESS:
                successes.append(row)
                failures.clear()
            elif row.status is ResultStatus.FAILURE:
                failures.append(row)
        return Standing(latest, tuple(successes), tuple(failures), reopen)

    @property
    def attempts(self) -> int:
        """The attempts used.

        Two branches that each failed once have used two, though both wrote `attempt: 1`.
        """
        used = 0
        for failure in self.failures:
            used = max(used + 1, failure.attempt)
        return used

    @property
    def block(self) -> Row | None:
        """A block lasts only until the task's next record."""
        if self.latest and self.latest.status is ResultStatus.BLOCKED:
            return self.latest
        return None
