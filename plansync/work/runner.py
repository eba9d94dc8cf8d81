"""The loop: hand out tasks while there are any, and deal with how each one ends."""

import gc
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

from plansync.engine.receipts import Route
from plansync.errors import Busy, PlansyncError, StorageError, explain
from plansync.history.records import DOUBTS
from plansync.report.needs import need_of
from plansync.results.model import ResultStatus
from plansync.schedule.idle import Idle
from plansync.schedule.peers import SharedRecord
from plansync.schedule.states import Reason
from plansync.text import duration, one_line
from plansync.work.agent_command import no_cost_reported
from plansync.work.budget import Budget, Halt
from plansync.work.desk import Desk, Job
from plansync.work.events import Announcer, AtWork, Kind, LandedTask, Moment
from plansync.work.keeping import Keeper
from plansync.work.landing import Landed
from plansync.work.site import Site
from plansync.work.stops import Conflict, Interrupted, Limited, Overtaken, Reworded
from plansync.work.workers import (
    SECONDS_BETWEEN_TRIES,
    SECONDS_OF_PATIENCE,
    Comeback,
    Shift,
    Workers,
)

_TICK_SECONDS = 0.25


class Runner:
    def __init__(
        self, site: Site, desk: Desk, workers: Workers, budget: Budget, announcer: Announcer
    ) -> None:
        self._site = site
        self._desk = desk
        self._workers = workers
        self._budget = budget
        self._say = announcer.say
        self._watcher = announcer.watcher
        self._keeper = Keeper(site)
        self._shifts: dict[Future[Landed], Shift] = {}
        self._comebacks = [Comeback(left.address, attempt=left) for left in self._keeper.pending()]
        self._ask_again_at = 0.0
        self._is_idle_for_good = False
        self._offline_since: float | None = None
        self.halt: Halt | None = None
        self.landed: list[LandedTask] = []

    def run(self) -> None:
        with ThreadPoolExecutor(self._site.settings.jobs) as pool:
            try:
                while self._take_a_turn(pool):
                    self._watcher.on_moment(self._moment())
            except BaseException:
                self._site.stopping.set()
                self._site.children.end()
                raise

    def _take_a_turn(self, pool: ThreadPoolExecutor) -> bool:
        """Returns whether the run goes on."""
        self.halt = self.halt or self._budget.halt()
        if self._site.stopping.is_set():
            self._site.children.end()
        elif not self.halt:
            self._hand_out(pool)
        if not self._shifts:
            if self.halt or self._is_idle_for_good or self._site.stopping.is_set():
                return False
            time.sleep(_TICK_SECONDS)
        self._renew_claims()
        finished, _ = wait(self._shifts, _TICK_SECONDS, FIRST_COMPLETED)
        for future in finished:
            self._end_shift(self._shifts.pop(future), future)
            gc.collect()  # Snapshots hold cycles, and `cli.main` has made collections rare.
        return True

    # Handing out tasks.

    def _hand_out(self, pool: ThreadPoolExecutor) -> None:
        if self._budget.is_paused or time.monotonic() < self._ask_again_at:
            return
        try:
            while (worker := self._free_worker()) and (shift := self._next_shift(worker)):
                self._budget.note_start(shift.job.task.ref)
                self._say(Kind.STARTED, _opening_of(shift), shift.job.task)
                self._shifts[pool.submit(self._workers.work, shift)] = shift
            self._offline_since = None
        except Busy as error:
            self._wait_out(error)
        except (OSError, PlansyncError, Interrupted) as error:
            self._stop_for(error)

    def _free_worker(self) -> int | None:
        shifts = self._shifts.values()
        comebacks = [*self._comebacks, *(shift.comeback for shift in shifts)]
        if shifts and any(comeback.must_run_alone for comeback in comebacks):
            return None
        free = set(range(1, self._site.settings.jobs + 1)) - {shift.worker for shift in shifts}
        return min(free, default=None)

    def _next_shift(self, worker: int) -> Shift | None:
        executor = f"{self._site.name}-{worker}"
        return self._shift_for_a_comeback(worker, executor) or self._new_shift(worker, executor)

    def _shift_for_a_comeback(self, worker: int, executor: str) -> Shift | None:
        self._comebacks.sort(key=lambda comeback: not comeback.must_run_alone)
        while self._comebacks:
            job = self._take_again(executor, self._comebacks[0])
            comeback = self._comebacks.pop(0)  # Only now, since the remote may have been away.
            if job:
                return Shift(worker, job, comeback)
            if comeback.attempt:
                self._keeper.forget(comeback.attempt)
        return None

    def _new_shift(self, worker: int, executor: str) -> Shift | None:
        if halt := self._budget.halt_for_new_tasks():
            self.halt = None if self._shifts else halt
            return None
        job = self._desk.take(executor)
        if isinstance(job, Idle):
            self._idle(job)
            return None
        if any(shift.job.is_about_the_task_of(job) for shift in self._shifts.values()):
            self._desk.give_back(executor)  # A person's record has ended its first claim.
            return None
        return Shift(worker, job, Comeback(job.address))

    def _take_again(self, executor: str, comeback: Comeback) -> Job | None:
        job = self._desk.take(executor, comeback.address)
        if isinstance(job, Idle):
            return None
        if self._has_landed(comeback):
            self._desk.give_back(executor)
            return None
        return job

    def _has_landed(self, comeback: Comeback) -> bool:
        """The run before may have ended between a landing and its note of that."""
        if comeback.attempt is None:
            return False
        with self._desk.view() as snapshot:
            task = snapshot.locate(comeback.address)
            rows = snapshot.rows(task) if task else []
        return any(row.id == comeback.attempt.id for row in rows)

    def _idle(self, idle: Idle) -> None:
        """Others' work arrives only with `--push`, so only then is it worth waiting for."""
        self._ask_again_at = time.monotonic() + SECONDS_BETWEEN_TRIES
        if self._shifts:
            return
        if idle.reason is Reason.WAITING and self._site.settings.push and self._desk.expects_news():
            self._ask_again_at = time.monotonic() + 1
        else:
            self._is_idle_for_good = True

    def _wait_out(self, error: Busy) -> None:
        now = time.monotonic()
        self._ask_again_at = now + SECONDS_BETWEEN_TRIES
        if self._offline_since is None:
            self._offline_since = now
            self._say(Kind.WAITING, f"{error} Trying again.")
        elif now - self._offline_since > SECONDS_OF_PATIENCE:
            self._stop_for(error)

    def _renew_claims(self) -> None:
        interval = self._desk.seconds_between_renewals
        for future, shift in self._shifts.items():
            if time.monotonic() - shift.renewed > interval and not future.done():
                with suppress(PlansyncError, Overtaken):  # Its landing asks again, and decides.
                    self._desk.confirm(shift.job)
                shift.renewed = time.monotonic()

    # How a shift ends.

    def _end_shift(self, shift: Shift, future: Future[Landed]) -> None:
        task = shift.job.task
        news: list[SharedRecord] = []
        try:
            landed = future.result()
            news = landed.news
            self._after_landing(shift, landed)
        except Conflict as conflict:
            self._say(Kind.REDO, f"Its change conflicts with what has landed: {conflict}", task)
            self._comebacks.append(Comeback(shift.job.address, shift.comeback.redos + 1))
        except Reworded:
            self._say(Kind.REDO, "Its text has changed since the agent read it.", task)
            self._comebacks.append(Comeback(shift.job.address, shift.comeback.redos))
        except Overtaken as overtaken:
            self._say(Kind.DROPPED, f"{overtaken} Nothing of this attempt has landed.", task)
        except Limited as limit:
            seconds = self._budget.pause(limit.resets_at)
            self._say(Kind.WAITING, f"For {duration(1000 * seconds)}: {limit}", task)
            self._comebacks.append(shift.comeback)
        except (OSError, PlansyncError, Interrupted) as error:
            self._stop_for(error)
        with suppress(Busy):  # The claim is renewed or expires, and the news is told next time.
            self._desk.give_back(shift.job.executor, news)
        self._ask_again_at = 0

    def _after_landing(self, shift: Shift, landed: Landed) -> None:
        task = shift.job.task
        receipt = landed.receipt
        self._budget.note_record(task.ref, receipt.status)
        if shift.lacks_a_cost and self._site.settings.max_cost is not None:
            self._stop_for(no_cost_reported("The agent"))
        if receipt.status == ResultStatus.SUCCESS:
            self.landed.append(LandedTask(task.ref, task.title, landed.commit))
            doubts = [warning.message for warning in receipt.warnings if warning.code in DOUBTS]
            self._say(Kind.LANDED, " ".join(doubts), task, commit=landed.commit)
            return
        kind = Kind.BLOCKED if receipt.status == ResultStatus.BLOCKED else Kind.FAILED
        self._say(kind, one_line(landed.reason, 400), task, commit=landed.commit)
        if receipt.route == Route.RETRY:
            self._comebacks.append(Comeback(shift.job.address))
            return
        with self._desk.view() as snapshot:
            stuck = snapshot.locate(shift.job.address)
            need = stuck and need_of(snapshot, stuck)
        if need:
            self._say(Kind.NEEDS_PERSON, need.reason, task, command=need.command)

    def _stop_for(self, error: OSError | PlansyncError | Interrupted) -> None:
        """Attempts that are under way still finish. An error outranks a limit."""
        if isinstance(error, Interrupted) or self._site.stopping.is_set():
            return
        if isinstance(error, OSError):
            error = StorageError(explain(error))
        if not (self.halt and self.halt.is_an_error):
            self.halt = Halt.of(error)

    def _moment(self) -> Moment:
        now = time.monotonic()
        workers = [
            AtWork(shift.worker, shift.job.task, shift.stage, now - shift.started)
            for shift in self._shifts.values()
        ]
        workers.sort(key=lambda at_work: at_work.worker)
        return Moment(
            workers, self._desk.progress, self._budget.used.cost_usd, self._budget.seconds
        )


def _opening_of(shift: Shift) -> str:
    if shift.comeback.attempt:
        return "With the attempt that an earlier run has kept."
    if shift.job.task.attempt > 1:
        return f"Attempt {shift.job.task.attempt}."
    return ""
