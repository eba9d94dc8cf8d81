"""One run of `plansync work`, from its first look at the checkout to its last word."""

import json
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

from plansync.engine.verify import CannotStart
from plansync.errors import Busy, PlansyncError, UsageError
from plansync.plans.model import Task
from plansync.report import last_runs
from plansync.report.last_runs import LastRun
from plansync.report.needs import needs_in
from plansync.schedule.idle import Idle
from plansync.schedule.states import Reason
from plansync.storage import files, lock
from plansync.work import readiness, trees
from plansync.work.agent_command import AgentCommand
from plansync.work.attempts import Attempts
from plansync.work.branch import Branch, LocalBranch
from plansync.work.budget import Budget, Halt
from plansync.work.children import Children
from plansync.work.desk import Desk
from plansync.work.events import Announcer, Ending, Kind, LandedTask, Watcher
from plansync.work.gate import Gate, Rejected
from plansync.work.keeping import Keeper
from plansync.work.landing import Lander
from plansync.work.pushing import PushedBranch
from plansync.work.runner import Runner
from plansync.work.site import Site
from plansync.work.stops import Interrupted, NeedsAPerson
from plansync.work.trees import Trees
from plansync.work.workers import Workers

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_SIGNAL_EXIT_BASE = 128


class Session:
    def __init__(self, site: Site, watcher: Watcher) -> None:
        self._site = site
        self._announcer = Announcer(site, watcher)
        self._budget = Budget(site.settings)
        self._trees = Trees(site)
        self._local = LocalBranch(site)
        self._interruption: Halt | None = None

    def run(self) -> Ending:
        """Raises if the run cannot start."""
        site = self._site
        command = AgentCommand(site.settings)
        command.require_usable()
        readiness.require_a_usable_repository(site)
        with self._alone_on_the_branch(), site.children.watched(), self._stopping_on_signals():
            self._local.recover()
            for warning in readiness.check_the_checkout(site):
                self._announcer.say(Kind.NOTE, warning)
            self._note_for_status(f"The run on {site.branch} is still going, or was killed.")
            try:
                ending = self._work(command)
            except PlansyncError as error:
                self._note_for_status(f"The run on {site.branch} could not start. {error}")
                raise
            self._note_for_status(_why_it_stopped_early(ending))
        self._announcer.notify(ending)
        return ending

    def _note_for_status(self, why_it_stopped: str | None) -> None:
        site = self._site
        scrubbed = why_it_stopped and site.scrubber.text(why_it_stopped)
        run = LastRun(site.branch, self._announcer.now, scrubbed)
        last_runs.save(site.layout, site.name, run)

    def _work(self, command: AgentCommand) -> Ending:
        site = self._site
        branch = self._open_branch()
        desk = Desk(site, branch, self._trees.add(self._local.tip()))
        attempts = Attempts(site, self._trees, desk, command)
        gate = Gate(site, self._trees.add(self._local.tip()))
        try:
            tip = desk.catch_up()
            readiness.require_a_committed_plan(desk, site)
            desk.end_earlier_claims()
            self._require_green(gate, desk, tip)
        except NeedsAPerson as error:
            return self._ending(desk, Halt.of(error), landed=[])
        except Interrupted:
            return self._ending(desk, None, landed=[])
        workers = Workers(site, attempts, Lander(site, branch, desk, gate), self._budget)
        runner = Runner(site, desk, workers, self._budget, self._announcer)
        runner.run()
        return self._ending(desk, runner.halt, runner.landed)

    def _open_branch(self) -> Branch:
        if not self._site.settings.push:
            self._local.create_if_new("HEAD")
            return self._local
        pushed = PushedBranch(self._site, self._local, self._trees)
        self._local.create_if_new(pushed.fetch() or "HEAD")
        return pushed

    def _require_green(self, gate: Gate, desk: Desk, tip: str) -> None:
        """Otherwise every task would fail, whatever its agent did."""
        site = self._site
        command = site.config.verify.command
        with desk.view() as snapshot:
            choice = desk.next_in(snapshot)
        if isinstance(choice, Idle) and choice.reason is not Reason.WAITING:
            return
        if not command:
            message = "There is no [verify] command, so this takes the agents' word."
            self._announcer.say(Kind.NOTE, message)
            return
        gate.reset(tip)
        try:
            gate.check([command], {})
        except Rejected as rejected:
            if isinstance(rejected.__cause__, CannotStart) and not site.settings.allow_red:
                raise rejected.__cause__ from None
            message = f"{site.branch} is red before any work: {rejected}"
            if not site.settings.allow_red:
                raise NeedsAPerson(f"{message} (--allow-red goes on.)", code="red") from None
            self._announcer.say(Kind.NOTE, message)

    def _ending(self, desk: Desk, halt: Halt | None, landed: list[LandedTask]) -> Ending:
        with desk.view() as snapshot:
            choice = desk.next_in(snapshot)
            needs = needs_in(snapshot, snapshot.plans.chosen_by(self._site.settings.plan))
        halt = self._interruption or _why_it_ended(choice, halt)
        return Ending(
            at=self._announcer.now,
            reason=halt.reason,
            message=self._site.scrubber.text(halt.message),
            exit_code=halt.exit_code,
            branch=self._site.branch,
            landed=landed,
            needs_person=needs,
            tasks_done=desk.progress.done,
            tasks_total=desk.progress.total,
            cost_usd=self._budget.used.cost_usd,
            duration_ms=round(1000 * self._budget.seconds),
            unmerged=last_runs.note_on_unmerged_work(self._site.layout, self._site.branch),
        )

    @contextmanager
    def _alone_on_the_branch(self) -> Iterator[None]:
        """It also clears what a run that was killed has left."""
        site = self._site
        note = os.path.join(site.folder, "run.json")
        files.make_folder(site.folder)
        with ExitStack() as held:
            try:
                held.enter_context(lock.exclusive(os.path.join(site.folder, "lock"), timeout=1))
            except Busy:
                message = f"Another `plansync work` is landing on {site.branch}."
                raise UsageError(f"{message} For more workers, use -j.", code="running") from None
            self._clear_after(note)
            this_run = {"id": site.run_id, "worktrees": self._trees.folder}
            files.write(note, json.dumps(this_run).encode(), site.folder)
            Keeper(site).prune()
            try:
                yield
            finally:
                trees.remove_all(site, self._trees.folder)
                files.discard(note)

    def _clear_after(self, note: str) -> None:
        with suppress(ValueError, KeyError, TypeError):
            earlier = json.loads(files.read(note) or b"")
            children = Children(earlier["id"])
            children.end()
            children.wait_for_git()
            trees.remove_all(self._site, earlier["worktrees"])

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def stop(number: int, _frame: FrameType | None) -> None:
            message = "The run was interrupted. The same command carries on."
            self._interruption = Halt("interrupted", message, _SIGNAL_EXIT_BASE + number)
            self._site.stopping.set()
            self._site.children.end()

        heeded = [number for number in _SIGNALS if not _is_ignored_by_nohup(number)]
        before = {number: signal.signal(number, stop) for number in heeded}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _why_it_ended(choice: Task | Idle, halt: Halt | None) -> Halt:
    """`choice` is what the scheduler would offer now. A limit says nothing once all is done."""
    if halt and halt.is_an_error:
        return halt
    if not isinstance(choice, Idle):
        return halt or Halt(Reason.WAITING.value, "A task has just become ready. Run this again.")
    if choice.reason in (Reason.COMPLETE, Reason.EMPTY):
        return Halt(choice.reason.value, choice.message, exit_code=0)
    return halt or Halt(choice.reason.value, choice.message)


def _why_it_stopped_early(ending: Ending) -> str | None:
    if ending.reason in set(Reason):  # `status` works those out for itself.
        return None
    return f"The run on {ending.branch} stopped ({ending.reason}). {ending.message}"


def _is_ignored_by_nohup(number: int) -> bool:
    return number != signal.SIGINT and signal.getsignal(number) is signal.SIG_IGN
