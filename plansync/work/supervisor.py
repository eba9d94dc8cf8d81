"""One run of `plansync work`, from its first look at the checkout to its last event."""

from contextlib import suppress

from plansync.commands.verify import CannotStart
from plansync.core.errors import PlansyncError
from plansync.core.text import count
from plansync.plans.model import Task
from plansync.reports.last_run import note_on_unmerged_work
from plansync.reports.needs import needs_in
from plansync.state.idle import Idle, Reason
from plansync.work.agent import AgentCommand
from plansync.work.attempts import Attempts
from plansync.work.budget import Budget, Halt
from plansync.work.events import Announcer, EventKind, LandedTask, RunEnd, Watcher
from plansync.work.landing import Lander
from plansync.work.preflight import (
    check_the_checkout,
    notes_on_the_settings,
    require_a_committed_plan,
)
from plansync.work.pull_requests import awaited_in
from plansync.work.records import Unlanded
from plansync.work.run import Interrupted, NeedsAPerson, Red, Run
from plansync.work.runner import Runner
from plansync.work.scheduler import Scheduler
from plansync.work.session import Session
from plansync.work.store import Store
from plansync.work.workers import Workers


class Supervisor:
    def __init__(self, run: Run, watcher: Watcher) -> None:
        self._run = run
        self._announcer = Announcer(run, watcher)
        self._budget = Budget(run.settings)
        self._session = Session(run, "work")

    def run(self) -> RunEnd:
        """Raises if the run cannot start."""
        run = self._run
        command = AgentCommand(run.settings)
        command.require_usable()
        with self._session.opened(patience=1):
            for warning in check_the_checkout(run):
                self._announcer.say(EventKind.NOTE, warning)
            self._announcer.note_the_start()
            try:
                ending = self._work(command)
            except PlansyncError as error:
                self._announcer.note_the_end(f"The run on {run.branch} could not start. {error}")
                raise
            self._announcer.note_the_end(_why_it_stopped_early(ending))
        self._announcer.notify(ending)
        return ending

    def _work(self, command: AgentCommand) -> RunEnd:
        run = self._run
        trees = self._session.trees
        scheduler, lander = self._session.landing_place()
        attempts = Attempts(run, trees, scheduler, command)
        try:
            with lander.turn():
                tip = lander.latest()
            require_a_committed_plan(scheduler, run)
            scheduler.end_earlier_claims()
            attempts.salvage()
            scheduler.forget_attempts_at_closed_tasks()
            Store(run).prune()
            self._require_green(lander, scheduler, tip, command)
        except NeedsAPerson as error:
            return self._ending(scheduler, Halt.of(error), landed=[])
        except Interrupted:
            return self._ending(scheduler, None, landed=[])
        workers = Workers(run, trees, command, attempts, lander, self._budget)
        runner = Runner(run, scheduler, workers, self._budget, self._announcer)
        runner.run()
        with suppress(PlansyncError, Interrupted):  # They count anyway, and land next time.
            lander.land_setbacks()
        return self._ending(scheduler, runner.halt, runner.landed)

    def _require_green(
        self, lander: Lander, scheduler: Scheduler, tip: str, command: AgentCommand
    ) -> None:
        """Otherwise every task would fail, whatever its agent did."""
        run = self._run
        with scheduler.view() as snapshot:
            choice = scheduler.next_in(snapshot)
        if isinstance(choice, Idle) and choice.reason is not Reason.WAITING:
            return
        for note in notes_on_the_settings(run, command):
            self._announcer.say(EventKind.NOTE, note)
        try:
            if run.project_checks:
                with lander.turn():
                    lander.committer.require_green(tip)
        except Red as red:
            if isinstance(red.__cause__, CannotStart) and not run.settings.allow_red:
                raise red.__cause__ from None
            message = f"{run.branch} is red before any work: {red}"
            if not run.settings.allow_red:
                raise NeedsAPerson(f"{message} (--allow-red goes on.)", code="red") from None
            self._announcer.say(EventKind.NOTE, message)

    def _ending(self, scheduler: Scheduler, halt: Halt | None, landed: list[LandedTask]) -> RunEnd:
        run = self._run
        with scheduler.view() as snapshot:
            choice = scheduler.next_in(snapshot)
            needs = needs_in(snapshot, snapshot.plans.chosen_by(run.settings.plan))
            awaited = awaited_in(snapshot)
        if scheduler.carried:
            if isinstance(choice, Idle) and choice.reason is Reason.COMPLETE:
                choice = Idle(Reason.WAITING, "Finished work waits for new tests to pass.")
            scheduler.carry([])
            with scheduler.view():  # It counts what is done.
                pass
        halt = self._session.interruption or _why_it_ended(choice, halt)
        behind = None
        with suppress(NeedsAPerson):  # The branch has gone, which is why the run has ended.
            behind = None if run.settings.pull_requests else self._session.local.finish()
        if behind and halt.exit_code == 0:
            halt = Halt("in-the-way", behind.message)
        if awaited and halt.reason == Reason.WAITING:
            halt = Halt(halt.reason, f"It awaits the merge of {count(len(awaited), 'task')}.")
        Unlanded(run).prune()
        return RunEnd(
            at=self._announcer.now,
            reason=halt.reason,
            message=run.scrubber.text(halt.message),
            exit_code=halt.exit_code,
            branch=run.branch,
            landed=landed,
            needs_person=needs,
            tasks_done=scheduler.progress.done,
            tasks_total=scheduler.progress.total,
            cost_usd=self._budget.used.cost_usd,
            duration_ms=round(1000 * self._budget.seconds),
            unmerged=behind or note_on_unmerged_work(run.layout, run.branch),
            pull_requests=awaited,
        )


def _why_it_ended(choice: Task | Idle, halt: Halt | None) -> Halt:
    """`choice` is what the scheduler would offer now. A limit says nothing once all is done."""
    if halt and halt.is_an_error:
        return halt
    if not isinstance(choice, Idle):
        return halt or Halt(Reason.WAITING.value, "A task has just become ready. Run this again.")
    if choice.reason in (Reason.COMPLETE, Reason.EMPTY):
        return Halt(choice.reason.value, choice.message, exit_code=0)
    return halt or Halt(choice.reason.value, choice.message)


def _why_it_stopped_early(ending: RunEnd) -> str | None:
    if ending.reason in set(Reason):  # `status` works those out for itself.
        return None
    return f"The run on {ending.branch} stopped ({ending.reason}). {ending.message}"
