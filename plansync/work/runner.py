"""The loop: hand out tasks to workers while there are any, and deal with how each one ends."""

import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

from plansync.core.errors import Busy, PlansyncError, StorageError, explain
from plansync.core.text import duration, one_line
from plansync.records.record import DOUBTS
from plansync.reports.last_run import AtWork
from plansync.reports.needs import need_of
from plansync.results.model import ResultStatus
from plansync.state.idle import Idle, Reason
from plansync.state.peers import SharedRecord
from plansync.work.agent import no_cost_reported
from plansync.work.budget import Allowance, Budget, Halt
from plansync.work.committing import Landed
from plansync.work.events import Announcer, EventKind, LandedTask, Moment
from plansync.work.landing import Outcome, Setback
from plansync.work.run import (
    Conflict,
    Interrupted,
    OverBudget,
    Overtaken,
    Postponed,
    Reworded,
    Run,
    Unavailable,
)
from plansync.work.scheduler import Scheduler
from plansync.work.store import Stage, Store, output_file
from plansync.work.workers import SECONDS_BETWEEN_TRIES, SECONDS_OF_PATIENCE, Retry, Worker, Workers

_TICK_SECONDS = 0.25


class Runner:
    def __init__(
        self, run: Run, scheduler: Scheduler, workers: Workers, budget: Budget, announcer: Announcer
    ) -> None:
        self._run = run
        self._scheduler = scheduler
        self._workers = workers
        self._budget = budget
        self._say = announcer.say
        self._announcer = announcer
        self._busy: dict[Future[Outcome], Worker] = {}
        unfinished = (Stage.FINISHED, Stage.CUT_SHORT)
        left = [attempt for attempt in Store(run).all() if attempt.stage in unfinished]
        self._retries = [] if run.settings.task else [Retry(attempt.address) for attempt in left]
        self._why_it_waits = ""
        self._is_red = False
        self._ask_again_at = 0.0
        self._is_idle_for_good = False
        self._offline_since: float | None = None
        self.halt: Halt | None = None
        self.landed: list[LandedTask] = []

    def run(self) -> None:
        with ThreadPoolExecutor(self._run.settings.jobs) as pool:
            try:
                while self._take_a_turn(pool):
                    self._announcer.show(self._moment())
            except BaseException:
                self._run.stopping.set()
                self._run.children.end()
                raise

    def _take_a_turn(self, pool: ThreadPoolExecutor) -> bool:
        """Returns whether the run goes on."""
        self._budget.is_asked_to_stop = self._announcer.is_asked_to_stop
        self.halt = self.halt or self._budget.halt()
        self._tell_of_a_red_branch()
        if self._run.stopping.is_set():
            self._run.children.end()
        elif not self.halt:
            self._hand_out(pool)
        if not self._busy:
            if self.halt or self._is_idle_for_good or self._run.stopping.is_set():
                return False
            time.sleep(_TICK_SECONDS)
        self._renew_claims()
        finished, _ = wait(self._busy, _TICK_SECONDS, FIRST_COMPLETED)
        for future in finished:
            self._finish(self._busy.pop(future), future)
        return True

    def _tell_of_a_red_branch(self) -> None:
        red = next((worker.red for worker in self._busy.values() if worker.red), "")
        if red and not self._is_red:
            self._why_it_waits = f"{self._run.branch} is red without any change: {red}"
            advice = "The run goes on when it is green."
            self._say(EventKind.WAITING, f"{self._why_it_waits} {advice}", notifies=True)
        self._is_red = bool(red)

    # Handing out tasks.

    def _hand_out(self, pool: ThreadPoolExecutor) -> None:
        if self._budget.is_paused or self._is_red or time.monotonic() < self._ask_again_at:
            return
        try:
            while (number := self._free_number()) and (worker := self._next_worker(number)):
                self._budget.note_start(worker.job.task.ref)
                self._say(EventKind.STARTED, _opening_of(worker), worker.job.task)
                self._busy[pool.submit(self._workers.work, worker)] = worker
            self._offline_since = None
        except Busy as error:
            self._wait_out(error)
        except (OSError, PlansyncError, Interrupted) as error:
            self._stop_for(error)

    def _free_number(self) -> int | None:
        busy = self._busy.values()
        retries = [*self._retries, *(worker.retry for worker in busy)]
        if busy and any(retry.must_run_alone for retry in retries):
            return None
        free = set(range(1, self._run.settings.jobs + 1)) - {worker.number for worker in busy}
        return min(free, default=None)

    def _next_worker(self, number: int) -> Worker | None:
        executor = f"{self._run.name}-{number}"
        allowance = self._budget.allowance([worker.allowance for worker in self._busy.values()])
        if allowance is None:
            return None
        self._retries.sort(key=lambda retry: not retry.must_run_alone)
        while self._retries:
            job = self._scheduler.take(executor, self._retries[0].address)
            retry = self._retries.pop(0)  # Only now, since the remote may have been away.
            if not isinstance(job, Idle):
                return Worker(number, job, retry, allowance)
        return self._worker_for_a_new_task(number, executor, allowance)

    def _worker_for_a_new_task(
        self, number: int, executor: str, allowance: Allowance
    ) -> Worker | None:
        if halt := self._budget.halt_for_new_tasks():
            self.halt = None if self._busy else halt
            return None
        job = self._scheduler.take(executor)
        if isinstance(job, Idle):
            self._idle(job)
            return None
        if any(worker.job.is_about_the_task_of(job) for worker in self._busy.values()):
            self._scheduler.give_back(executor)  # A person's record has ended its first claim.
            return None
        return Worker(number, job, Retry(job.address), allowance)

    def _idle(self, idle: Idle) -> None:
        self._ask_again_at = time.monotonic() + SECONDS_BETWEEN_TRIES
        if self._busy:
            return
        lander = self._workers.lander
        if self._scheduler.carried and self._scheduler.carried_in_vain():
            with suppress(Overtaken):
                for setback in lander.give_up_carrying():
                    self._scheduler.give_back(setback.job.executor, self._after_a_setback(setback))
            self._ask_again_at = 0
        elif blocks := lander.host and lander.host.turned_down(self._scheduler):
            for attempt, job in blocks:
                setback = lander.record_unclaimed(attempt, job)
                self._scheduler.give_back(setback.job.executor, self._after_a_setback(setback))
            self._ask_again_at = 0
        elif lander.has_merged_a_persons_commits():
            self._ask_again_at = 0
        elif idle.reason is Reason.WAITING and self._expects_news():
            self._ask_again_at = time.monotonic() + (
                1 if self._run.settings.push else SECONDS_BETWEEN_TRIES
            )
        else:
            self._is_idle_for_good = True

    def _expects_news(self) -> bool:
        settings = self._run.settings
        if settings.pull_requests:  # Merges may take days, so it waits only if it knows how long.
            return settings.max_time is not None
        return settings.push and self._scheduler.expects_news()

    def _wait_out(self, error: Busy) -> None:
        now = time.monotonic()
        self._ask_again_at = now + SECONDS_BETWEEN_TRIES
        if self._offline_since is None:
            self._offline_since = now
            self._say(EventKind.WAITING, f"{error} Trying again.")
        elif now - self._offline_since > SECONDS_OF_PATIENCE:
            self._stop_for(error)

    def _renew_claims(self) -> None:
        interval = self._scheduler.seconds_between_renewals
        for future, worker in self._busy.items():
            if time.monotonic() - worker.renewed > interval and not future.done():
                with suppress(PlansyncError, Overtaken):  # Its landing asks again, and decides.
                    self._scheduler.confirm(worker.job)
                worker.renewed = time.monotonic()

    # How an attempt ends.

    def _finish(self, worker: Worker, future: Future[Outcome]) -> None:
        task = worker.job.task
        news: list[SharedRecord] = []
        try:
            news = self._after(future.result(), worker)
        except Conflict as conflict:
            self._say(
                EventKind.REDO, f"Its change conflicts with what has landed: {conflict}", task
            )
            self._retries.append(Retry(worker.job.address, worker.retry.redos + 1))
        except Reworded:
            self._say(EventKind.REDO, "Its text has changed since the agent read it.", task)
            self._retries.append(Retry(worker.job.address, worker.retry.redos))
        except Overtaken as overtaken:
            self._say(EventKind.DROPPED, f"{overtaken} Nothing of this attempt has landed.", task)
        except Unavailable as cause:
            self._pause(cause, worker)
        except OverBudget:
            self._say(
                EventKind.NOTE, "It has used its share of --max-cost. Its work is kept.", task
            )
            self._retries.append(worker.retry)
        except Postponed:
            self._say(EventKind.NOTE, "It cannot land yet. Its work is kept.", task)
        except (OSError, PlansyncError, Interrupted) as error:
            self._stop_for(error)
        with suppress(Busy):  # The claim is renewed or expires, and the news is told next time.
            self._scheduler.give_back(worker.job.executor, news)
        self._ask_again_at = 0

    def _pause(self, cause: Unavailable, worker: Worker) -> None:
        try:
            seconds = self._budget.pause(cause)
        except PlansyncError as error:
            self._stop_for(error)
            return
        self._why_it_waits = str(cause)
        self._say(EventKind.WAITING, f"For {duration(1000 * seconds)}: {cause}", worker.job.task)
        self._retries.append(worker.retry)

    def _after(self, outcome: Outcome, worker: Worker) -> list[SharedRecord]:
        """Returns the news for other clones."""
        if worker.allowance.lacks_a_cost:
            self._stop_for(no_cost_reported("The agent"))
        if isinstance(outcome, Landed):
            return self._after_landing(outcome)
        if isinstance(outcome, Setback):
            return self._after_a_setback(outcome)
        message = "New tests still fail. It lands with the task that makes them pass."
        self._say(EventKind.CARRIED, message, worker.job.task)
        return []

    def _after_landing(self, landed: Landed) -> list[SharedRecord]:
        self._budget.note_record(ResultStatus.SUCCESS)
        grades = {shared.row.id: shared.row.evidence_source for shared in landed.news}
        for attempt, job in landed.work:
            task = job.task
            if not landed.about_its_pull_request:
                self.landed.append(
                    LandedTask(task.ref, task.title, landed.commit, grades[attempt.id])
                )
            doubts = [warning.message for warning in attempt.warnings if warning.code in DOUBTS]
            message = " ".join([landed.about_its_pull_request, *doubts]).strip()
            kind = EventKind.PROPOSED if landed.about_its_pull_request else EventKind.LANDED
            self._say(kind, message, task, commit=landed.commit)
        if landed.about_its_pull_request:
            return []  # They were told with its branch.
        return [shared for shared in landed.news if shared.row.ends_the_task]

    def _after_a_setback(self, setback: Setback) -> list[SharedRecord]:
        task = setback.job.task
        row = setback.record.row
        status = ResultStatus(row.status)
        self._budget.note_record(status)
        kind = EventKind.FAILED if status is ResultStatus.FAILURE else EventKind.BLOCKED
        self._say(
            EventKind.HELD if row.awaits_review else kind, one_line(setback.record.error, 400), task
        )
        with self._scheduler.view() as snapshot:
            stuck = snapshot.records.locate(setback.job.address)
            need = stuck and need_of(snapshot, stuck)
        if need:
            self._say(EventKind.NEEDS_PERSON, need.reason, task, command=need.command)
        elif status is ResultStatus.FAILURE:
            self._retries.append(Retry(setback.job.address))
        return [setback.record]

    def _stop_for(self, error: OSError | PlansyncError | Interrupted) -> None:
        """Attempts that are under way still finish. An error outranks a limit."""
        if isinstance(error, Interrupted) or self._run.stopping.is_set():
            return
        if isinstance(error, OSError):
            error = StorageError(explain(error))
        if not (self.halt and self.halt.is_an_error):
            self.halt = Halt.of(error)

    def _moment(self) -> Moment:
        workers = [
            AtWork(
                worker=worker.number,
                task=worker.job.task.ref,
                title=worker.job.task.title,
                attempt=worker.job.task.attempt,
                stage=worker.stage,
                started=worker.started,
                output=output_file(worker.attempt_id),
            )
            for worker in sorted(self._busy.values(), key=lambda worker: worker.number)
        ]
        budget = self._budget
        return Moment(
            workers=workers,
            progress=self._scheduler.progress,
            cost_usd=budget.used.cost_usd,
            seconds=budget.seconds,
            waits_for=self._why_it_waits if budget.is_paused or self._is_red else None,
            waits_until=budget.paused_until if budget.is_paused else None,
        )


def _opening_of(worker: Worker) -> str:
    if worker.kept:
        return "With the finished attempt that was kept."
    if worker.job.task.attempt > 1:
        return f"Attempt {worker.job.task.attempt}."
    return ""
