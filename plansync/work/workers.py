"""A worker's part, which runs in a thread: make an attempt at a job, and land it."""

import time
from functools import partial
from typing import NamedTuple

from plansync.errors import Busy
from plansync.history.rows import TaskAddress
from plansync.results.model import ResultStatus
from plansync.work.attempts import Attempts
from plansync.work.budget import Budget
from plansync.work.desk import Job
from plansync.work.keeping import Attempt, Keeper
from plansync.work.landing import Landed, Lander
from plansync.work.site import Site
from plansync.work.stops import Conflict, Overtaken, Reworded

SECONDS_BETWEEN_TRIES = 3
SECONDS_OF_PATIENCE = 1800  # For a remote that is away.
_MOST_REDOS = 5


class Comeback(NamedTuple):
    """A task that comes before any new one."""

    address: TaskAddress
    redos: int = 0
    attempt: Attempt | None = None  # One that an earlier run did not land.

    @property
    def must_run_alone(self) -> bool:
        return self.redos >= 2


class Shift:
    """One worker's time on one job."""

    def __init__(self, worker: int, job: Job, comeback: Comeback) -> None:
        self.worker = worker
        self.job = job
        self.comeback = comeback
        self.started = time.monotonic()
        self.renewed = self.started
        self.stage = "working"
        self.lacks_a_cost = False


class Workers:
    def __init__(self, site: Site, attempts: Attempts, lander: Lander, budget: Budget) -> None:
        self._site = site
        self._attempts = attempts
        self._lander = lander
        self._budget = budget
        self._keeper = Keeper(site)

    def work(self, shift: Shift) -> Landed:
        attempt = shift.comeback.attempt or self._attempt(shift)
        shift.stage = "queued"
        try:
            landed = self._land(attempt, shift)
        except (Conflict, Overtaken, Reworded):
            self._keeper.forget(attempt)
            raise
        is_a_success = landed.receipt.status == ResultStatus.SUCCESS
        self._keeper.forget(attempt, has_its_code_landed=is_a_success)
        return landed

    def _attempt(self, shift: Shift) -> Attempt:
        meter = partial(self._budget.spend, shift.job.task.ref)
        attempt, has_reported = self._attempts.make(shift.job, meter)
        shift.lacks_a_cost = has_reported and attempt.result.figure("cost_usd") is None
        return attempt

    def _land(self, attempt: Attempt, shift: Shift) -> Landed:
        try:
            return self._land_patiently(attempt, shift)
        except Conflict as conflict:
            if shift.comeback.redos < _MOST_REDOS:
                raise
            error = f"Its change kept conflicting with others, last in {conflict}."
        return self._land_patiently(
            attempt._replace(result=attempt.result.as_failure(error)), shift
        )

    def _land_patiently(self, attempt: Attempt, shift: Shift) -> Landed:
        def on_turn() -> None:
            shift.stage = "checking"

        deadline = time.monotonic() + SECONDS_OF_PATIENCE
        while True:
            try:
                return self._lander.land(attempt, shift.job, on_turn)
            except Busy:
                if time.monotonic() > deadline or self._budget.halt():
                    raise
            shift.stage = "offline"
            self._site.stopping.wait(SECONDS_BETWEEN_TRIES)
