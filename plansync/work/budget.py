"""The limits of a run, and what it has used so far. Threads share it."""

import threading
import time

from msgspec import Struct

from plansync.agents.agent import Usage
from plansync.core.errors import PlansyncError, UsageError
from plansync.core.settings import WorkSettings
from plansync.core.text import count, dollars, duration
from plansync.results.model import ResultStatus
from plansync.work.run import Unavailable

_MOST_FAILURES_IN_A_ROW = 6
_MOST_PAUSES_FOR_AN_UNKNOWN_ERROR = 8
_FIRST_PAUSE_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 900
_LEAST_SHARE = 0.0001


class Halt(Struct, frozen=True):
    """Why no new attempt starts."""

    reason: str
    message: str
    exit_code: int = 3
    is_an_error: bool = False

    @staticmethod
    def of(error: PlansyncError) -> "Halt":
        return Halt(error.note.code, str(error), error.exit_code, is_an_error=True)


class Allowance:
    """One worker's share of --max-cost. The shares never add up to more than is left."""

    def __init__(self, budget: "Budget", share: float | None) -> None:
        self._budget = budget
        self.left = share
        self.lacks_a_cost = False

    def spend(self, usage: Usage, *, has_reported: bool = False) -> None:
        """An unknown cost counts as all that the agent was allowed."""
        cost = usage.cost_usd if usage.cost_usd is not None else self.left
        self._budget.count(usage, cost or 0)
        if self.left is not None:
            self.left = max(self.left - (cost or 0), 0)
            self.lacks_a_cost |= has_reported and usage.cost_usd is None


class Budget:
    def __init__(self, settings: WorkSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._tasks: set[str] = set()
        self._failures_in_a_row = 0
        self._pauses_in_a_row = 0
        self._counted = 0.0
        self.used = Usage()
        self.paused_until = 0.0
        self.is_asked_to_stop = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def count(self, usage: Usage, cost: float) -> None:
        with self._lock:
            self.used = self.used.plus(usage)
            self._counted += cost

    def allowance(self, others: list[Allowance]) -> Allowance | None:
        """None while the workers that are busy hold all that is left."""
        if self._settings.max_cost is None:
            return Allowance(self, None)
        held = sum(other.left or 0 for other in others)
        free = self._settings.max_cost - self._counted - held
        share = free / (self._settings.jobs - len(others))
        return Allowance(self, max(share, _LEAST_SHARE)) if free >= _LEAST_SHARE else None

    def note_start(self, ref: str) -> None:
        self._tasks.add(ref)

    def note_record(self, status: ResultStatus) -> None:
        self._pauses_in_a_row = 0
        if status is ResultStatus.FAILURE:
            self._failures_in_a_row += 1
        elif status is ResultStatus.SUCCESS:
            self._failures_in_a_row = 0

    def pause(self, cause: Unavailable) -> float:
        """Returns for how many seconds. Workers that meet one limit together count as one."""
        pauses = self._pauses_in_a_row
        if not cause.is_known_to_pass and pauses >= _MOST_PAUSES_FOR_AN_UNKNOWN_ERROR:
            raise UsageError(f"The agent's service keeps failing: {cause}", code="refused")
        now = time.time()
        until = cause.until
        if until is None and not self.is_paused:
            until = now + min(_FIRST_PAUSE_SECONDS * 2**pauses, _LONGEST_PAUSE_SECONDS)
            self._pauses_in_a_row += 1
        self.paused_until = max(self.paused_until, until or now)
        return self.paused_until - now

    @property
    def is_paused(self) -> bool:
        return time.time() < self.paused_until

    def halt(self) -> Halt | None:
        settings = self._settings
        if self.is_asked_to_stop:
            return Halt("stopped", "A person asked it to stop. The same command carries on.")
        if settings.max_cost is not None and settings.max_cost - self._counted < _LEAST_SHARE:
            message = f"The cost has reached {dollars(settings.max_cost)}."
            if self._counted > (self.used.cost_usd or 0) + _LEAST_SHARE:
                message += " An attempt of unknown cost counts as all that it was allowed."
            return Halt("max-cost", message)
        if settings.max_time is not None and self.seconds >= settings.max_time:
            return Halt("max-time", f"The run has lasted {duration(1000 * settings.max_time)}.")
        if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            return Halt("failures", f"{self._failures_in_a_row} attempts failed in a row.")
        return None

    def halt_for_new_tasks(self) -> Halt | None:
        """Those that are begun may still be tried again."""
        most = self._settings.max_tasks
        if most is not None and len(self._tasks) >= most:
            return Halt("max-tasks", f"The run has taken {count(most, 'task')}.")
        return None
