"""A worker's part, in its own thread: make an attempt at a job, have it judged, and land it."""

import shutil
import time

from msgspec import Struct
from msgspec.structs import replace

from plansync.core import files
from plansync.core.errors import Busy, StorageError
from plansync.records.rows import TaskAddress
from plansync.results.model import ResultStatus
from plansync.work.agent import AgentCommand
from plansync.work.attempts import Attempts
from plansync.work.budget import Allowance, Budget
from plansync.work.gate import Gate
from plansync.work.job import Job
from plansync.work.landing import Lander, Outcome
from plansync.work.run import Conflict, Overtaken, Postponed, Red, Reworded, Run
from plansync.work.store import Attempt, Stage, Store
from plansync.work.worktrees import Trees

SECONDS_BETWEEN_TRIES = 3
SECONDS_OF_PATIENCE = 1800  # For a remote that is away.
_LONGEST_WAIT_FOR_GREEN = 120
_MOST_REDOS = 5
_BYTES_LEFT_ON_A_FULL_DISK = 1_000_000


class Retry(Struct, frozen=True):
    """A task that comes before any new one."""

    address: TaskAddress
    redos: int = 0

    @property
    def must_run_alone(self) -> bool:
        return self.redos >= 2


class Worker:
    """One worker's time on one job."""

    def __init__(self, number: int, job: Job, retry: Retry, allowance: Allowance) -> None:
        self.number = number
        self.job = job
        self.retry = retry
        self.allowance = allowance
        is_kept = job.earlier and job.earlier.stage is Stage.FINISHED
        self.kept = job.earlier if is_kept else None
        self.attempt_id = self.kept.id if self.kept else files.unique()
        self.started = time.time()
        self.renewed = time.monotonic()
        self.stage = "working"
        self.red = ""  # How the branch fails its check, while it waits for that to end.


class Workers:
    def __init__(
        self,
        run: Run,
        trees: Trees,
        command: AgentCommand,
        attempts: Attempts,
        lander: Lander,
        budget: Budget,
    ) -> None:
        self._run = run
        self._trees = trees
        self._command = command
        self._attempts = attempts
        self.lander = lander
        self._budget = budget
        self._store = Store(run)

    def work(self, worker: Worker) -> Outcome:
        attempt = worker.kept or self._attempt(worker)
        if not attempt.is_judged:
            attempt = self._judged(attempt, worker)
        worker.stage = "queued"
        try:
            return self._land(attempt, worker)
        except (Conflict, Overtaken, Reworded):
            self._store.keep(replace(attempt, stage=Stage.OUTDATED))
            raise

    def _attempt(self, worker: Worker) -> Attempt:
        if self.lander.host:
            worker.job = self.lander.host.with_its_code(worker.job)
        attempt = self._attempts.make(
            worker.attempt_id, worker.job, worker.number, worker.allowance
        )
        is_full = shutil.disk_usage(self._trees.folder).free < _BYTES_LEFT_ON_A_FULL_DISK
        if is_full and attempt.result.status is ResultStatus.FAILURE:
            self._store.keep(replace(attempt, stage=Stage.CUT_SHORT))
            raise StorageError(f"The disk with {self._trees.folder} is full.")
        return attempt

    def _judged(self, attempt: Attempt, worker: Worker) -> Attempt:
        worker.stage = "judging"
        checker = self.lander.tree.checker
        gate = Gate(self._run, self._trees, checker, self._command, worker.job, worker.number)
        judged = gate.judged(attempt, worker.allowance)
        return attempt if judged == attempt else self._store.keep(replace(judged, is_judged=True))

    def _land(self, attempt: Attempt, worker: Worker) -> Outcome:
        try:
            return self._land_patiently(attempt, worker)
        except Conflict as conflict:
            if worker.retry.redos < _MOST_REDOS:
                raise
            error = f"Its change kept conflicting with others, last in {conflict}."
        return self._land_patiently(attempt.failing(error), worker)

    def _land_patiently(self, attempt: Attempt, worker: Worker) -> Outcome:
        def on_turn() -> None:
            worker.stage = "checking"

        began = time.monotonic()
        while True:
            try:
                return self.lander.land(attempt, worker.job, on_turn)
            except Busy:
                if time.monotonic() > began + SECONDS_OF_PATIENCE or self._budget.halt():
                    raise
                worker.stage = "offline"
                self._wait(SECONDS_BETWEEN_TRIES)
            except Red as red:
                worker.stage = "paused"
                worker.red = str(red)
                waited = time.monotonic() - began
                self._wait(min(SECONDS_BETWEEN_TRIES + waited / 4, _LONGEST_WAIT_FOR_GREEN))
                if self._budget.halt():
                    raise Postponed from red

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not self._budget.halt():
            self._run.stopping.wait(0.25)
            self._run.raise_if_stopping()
