"""Landing attempts, one at a time.

A success is put on the latest commit and checked there. One commit then gets its code, its tick
and its record. Anything else only gets a record.
"""

import random
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.transaction import Transaction
from plansync.commands.verify import OVERRULED, Command, checks_for
from plansync.commands.writing import open_transaction
from plansync.core.errors import UsageError
from plansync.core.text import count
from plansync.records.record import Verification
from plansync.results.model import ResultStatus
from plansync.state.peers import SharedRecord
from plansync.state.snapshot import Snapshot
from plansync.state.views import assignment_of
from plansync.storage.layout import Layout
from plansync.work.branch import Branch, LocalBranch, merge_in
from plansync.work.check import Rejected, doubt_about
from plansync.work.job import Job, require_open
from plansync.work.landing_tree import LandingTree, RefusedByAHook
from plansync.work.message import message_for, title_of
from plansync.work.own_changes import is_being_reworded
from plansync.work.pull_requests import PullRequests
from plansync.work.records import Unlanded, record_of, write_success
from plansync.work.run import Conflict, Moved, Overtaken, Postponed, Red, Reworded, Run
from plansync.work.scheduler import Carried, Scheduler
from plansync.work.store import Attempt, Stage, Store
from plansync.work.wording import wording_of

_LONGEST_PAUSE_SECONDS = 3
_BEING_REWORDED = "Its text has an uncommitted edit, which the agent did not see."
_ABOUT_TESTS = re.compile(r"test|\bspecs?\b", re.IGNORECASE)

Work = list[tuple[Attempt, Job]]


class Landed(Struct, frozen=True):
    commit: str
    work: Work  # With the tasks that were carried into it.
    news: list[SharedRecord]
    about_its_pull_request: str = ""


class Setback(Struct, frozen=True):
    """A failure, a block, or a change that is held for review."""

    attempt: Attempt
    job: Job
    record: SharedRecord


Outcome = Landed | Setback | Carried


class _InDoubt(Exception):
    def __init__(self, held: Attempt, verification: Verification | None) -> None:
        self.held = held
        self.verification = verification


class Lander:
    def __init__(
        self, run: Run, local: LocalBranch, branch: Branch, scheduler: Scheduler, tree: LandingTree
    ) -> None:
        self._run = run
        self._local = local
        self._branch = branch
        self.host = branch if isinstance(branch, PullRequests) else None
        self._scheduler = scheduler
        self.tree = tree
        self._store = Store(run)
        self._unlanded = Unlanded(run)
        # The last commit that was offered to the branch. A push may fail after it has got through.
        self._offered: dict[str, Landed] = {}
        self._unmergeable: str | None = None
        self._is_red = False

    def land(self, attempt: Attempt, job: Job, on_turn: Callable[[], None]) -> Outcome:
        """Raises if nothing is recorded. It can then be called again."""
        if attempt.result.status is not ResultStatus.SUCCESS:
            return self.record_setback(attempt, job)
        with self.turn():
            on_turn()
            if is_being_reworded(self._run, job):
                attempt = replace(attempt, doubt=f"{_BEING_REWORDED} {attempt.doubt}".strip())
            try:
                return self.land_in_turn(attempt, job)
            except _InDoubt as doubt:
                return self.record_setback(doubt.held, job, doubt.verification)
            except Rejected as rejected:
                failure = attempt.failing(f"{OVERRULED} {rejected}")
                return self.record_setback(failure, job, rejected.verification)

    def land_in_turn(self, attempt: Attempt, job: Job) -> Landed | Carried:
        """Raises `Rejected`."""
        while True:
            tip = self.latest()
            offered = self._offered.pop(attempt.id, None)
            if offered and self._run.git.is_ancestor(offered.commit, tip):
                return self._note(offered)
            outcome = self._commit_on(tip, attempt, job)
            if isinstance(outcome, Carried):
                self._scheduler.carry([*self._scheduler.carried, outcome])
                return outcome
            self._scheduler.confirm(job)
            if self.host:
                return self._propose(outcome, self.host)
            self._offered[attempt.id] = outcome
            if self.advance(tip, outcome.commit, outcome.news):
                return self._note(self._offered.pop(attempt.id))

    def _propose(self, landed: Landed, host: PullRequests) -> Landed:
        branch = host.push(landed.commit, *landed.work[-1])
        self._scheduler.tell([replace(shared, branch=branch) for shared in landed.news])
        self._unlanded.note_landing(landed.news, f"the pull request from {branch}")
        said = host.open(branch, landed.work, landed.news)
        return self._note(replace(landed, about_its_pull_request=said))

    def land_setbacks(self) -> None:
        """Those that no success has taken along get one commit."""
        if self.host:
            return
        with self.turn():
            while True:
                tip = self.latest()
                if not self._unlanded.setbacks():
                    return
                self.tree.tree.reset(tip)
                with self.recording() as (_, news):
                    pass
                message = f"Record {count(len(news), 'attempt')} that did not land"
                if self.advance(tip, self.tree.commit(message), news):
                    return

    def has_merged_a_persons_commits(self) -> bool:
        """They may bring new tasks."""
        if self._local.commit_to_merge() is None:
            return False
        with self.turn():
            return self._scheduler.catch_up() != self.latest()

    def give_up_carrying(self) -> list[Setback]:
        """No task is left that could make the new tests pass. The last gets one more try at it."""
        last = self._scheduler.carried_in_vain()[-1]
        group = self._scheduler.carried_in(last.job.task.plan)
        if last.job.task.attempt == 1 and not last.attempt.only_adds_tests:
            blamed = [last]
            self._scheduler.carry([each for each in self._scheduler.carried if each is not last])
        else:
            blamed = [carried for carried in group if carried.attempt.only_adds_tests]
            self._scheduler.drop_carried(last.job.task.plan)
        error = f"{OVERRULED} the new tests never passed: {last.failure}"
        verification = last.failure.verification
        return [
            self.record_setback(each.attempt.failing(error), each.job, verification)
            for each in blamed
        ]

    # The steps of any landing.

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Whoever waits holds the door, so a busy run cannot keep `approve` out for ever."""
        with ExitStack() as held:
            with self._run.locked("door"):
                held.enter_context(self._run.locked("landing"))
            yield

    def latest(self) -> str:
        """With what a person has committed while the branch was behind, if that fits."""
        tip = self._scheduler.catch_up()
        theirs = self._local.commit_to_merge()
        if theirs is None or theirs == self._unmergeable:
            return tip
        self.tree.tree.reset(theirs)
        with suppress(Conflict):
            merged = merge_in(self._run, self.tree.tree, tip, "Merge what plansync has landed")
            if self.tree.failure_of(merged, self._run.project_checks) is None:
                with suppress(Moved):
                    self._local.advance(tip, merged, merged_in=theirs)
                return self._scheduler.catch_up()
        self._unmergeable = theirs
        return tip

    @contextmanager
    def recording(self) -> Iterator[tuple[Transaction, list[SharedRecord]]]:
        """What is written is staged, and the list gets all new records."""
        root = self.tree.tree.root
        paths: list[str] = []
        news: list[SharedRecord] = []
        if not self.host:  # Two of those must share no file.
            paths, news = self._unlanded.write_setbacks(Layout(root, self._run.config))
        with (
            self._run.workspace(root) as workspace,
            open_transaction(workspace, tidy=False) as transaction,
        ):
            transaction.needs_deriving = True
            yield transaction, news
        news += transaction.task_records
        self.tree.stage([*paths, *transaction.also_changed])

    def advance(self, tip: str, commit: str, news: list[SharedRecord]) -> bool:
        """Returns False if another commit was first."""
        try:
            self._branch.advance(tip, commit)
        except Moved:
            if self._run.settings.push:  # So that those who lost do not all meet again.
                self._run.stopping.wait(random.uniform(0, _LONGEST_PAUSE_SECONDS))
            return False
        self._scheduler.move_to(commit)
        place = self._local.own_ref if self._local.obstacle else f"the branch {self._run.branch}"
        self._unlanded.note_landing(news, place)
        return True

    def require_green(self, tip: str) -> None:
        failure = self.tree.failure_of(tip, self._run.project_checks)
        self._is_red = failure is not None
        if failure and tip in self.tree.checker.green:
            self._refuse_a_check_of_our_own_files(failure)
        if failure:
            raise Red(str(failure)) from failure.__cause__
        self.tree.checker.green.add(tip)

    def _refuse_a_check_of_our_own_files(self, failure: Rejected) -> None:
        """They are written after the check. Waiting would not mend that."""
        own = (f"{self._run.layout.logs}/", self._run.layout.state_file)
        output = failure.verification.output if failure.verification else ""
        if any(name in output for name in own):
            advice = f"Have it pass over {' and '.join(own)}. The finished change is kept."
            message = f"Your check reads plansync's own files, and so {failure} {advice}"
            raise UsageError(message, code="check-reads-the-logs")

    # A success.

    def _commit_on(self, tip: str, attempt: Attempt, job: Job) -> Landed | Carried:
        self._run.raise_if_stopping()
        if self._is_red and not self._run.settings.allow_red:
            self.require_green(tip)
        carried = [(each.attempt, each.job) for each in self._scheduler.carried_in(job.task.plan)]
        try:
            return self._commit_work(tip, carried, attempt, job)
        except RefusedByAHook:
            subject = self._run.settings.commit_subject.replace("{title}", title_of(job))
            self.tree.require_working_hooks(tip, subject)
            raise
        except Rejected as rejected:
            failure = rejected
        if not self._run.settings.allow_red:
            self.require_green(tip)
        if self._can_be_carried(tip, carried, attempt, job):
            return Carried(attempt, job, failure)
        flaky = attempt.warning(
            "flaky-check", f"It passed only at a second try. At first {failure}"
        )
        return self._commit_work(tip, carried, flaky, job)

    def _commit_work(self, tip: str, carried: Work, attempt: Attempt, job: Job) -> Landed:
        tree = self.tree
        work = [*carried, (attempt, job)]
        doubts = [f"{its_job.task.ref}: {each.doubt}" for each, its_job in carried if each.doubt]
        doubt = " ".join(filter(None, [attempt.doubt, *doubts])) or self._doubt_on(tip, work)
        checks = self._staged_on(tip, carried, attempt, job)
        if any(each.only_adds_tests for each, _ in carried):
            work = [(replace(each, is_proved=True), its_job) for each, its_job in work]
        with tree.checker.set_up(tree.tree):
            own_files = [path for each, _ in work for path in each.files]
            verification = tree.check(checks, job.variables, own_files)
            if doubt and self.host:
                work[-1] = (_with_its_doubt(work[-1][0], doubt), job)
            elif doubt:
                with_it = [each.id for each, _ in carried]
                held = replace(attempt, stage=Stage.HELD, doubt=doubt, lands_with=with_it)
                raise _InDoubt(held, verification)
            tree.tree.end_processes()
            with self.recording() as (transaction, news):
                for each, its_job in work:
                    record = record_of(self._run, each, its_job, verification)
                    transaction.also_changed += write_success(
                        transaction,
                        record,
                        each,
                        its_job,
                        may_edit_the_plan=not self.host,
                    )
            message = message_for(self._run.settings.commit_subject, work)
            commit, was_changed_by_a_hook = tree.commit_with_hooks(message)
        if was_changed_by_a_hook and (failure := tree.failure_of(commit, checks, job.variables)):
            raise failure
        self._run.raise_if_stopping()
        tree.checker.green.add(commit)
        return Landed(commit, work, news)

    def _doubt_on(self, tip: str, work: Work) -> str:
        """The gate has judged each change on its own base. That says little of several together."""
        *carried, (attempt, job) = work
        editors = [each for each, _ in work if each.edits_tests]
        if not editors or (not carried and self._run.git.commit(f"{attempt.commit}^") == tip):
            return ""
        tree = self.tree.tree
        suites = [(tip, [each for each, _ in work])]
        if carried and (others := [each for each in editors if not each.only_adds_tests]):
            tree.reset(tip)
            for each in (each for each, _ in work if each.only_adds_tests):
                tree.take(each.commit)
            suites.append((tree.run("write-tree"), others))
        for suite, attempts in suites:
            checks = self._staged_on(tip, carried, attempt, job)
            paths = [path for each in attempts for path in each.protected]
            self.tree.put_back(paths, as_in=suite)
            if failure := self.tree.checker.failure_in(tree, checks, job.variables):
                return doubt_about([path for each in editors for path in each.protected], failure)
        return ""

    def _staged_on(self, tip: str, carried: Work, attempt: Attempt, job: Job) -> list[Command]:
        """Returns the checks that the tasks have at `tip`."""
        tree = self.tree.tree
        tree.reset(tip)
        with self._run.workspace(tree.root) as workspace:
            snapshot = workspace.snapshot()
            checks = _checks_for(attempt, job, snapshot)
            try:
                for earlier, its_job in carried:
                    others = _checks_for(earlier, its_job, snapshot)
                    checks += [check for check in others if check not in checks]
                for earlier, _ in carried:
                    tree.take(earlier.commit)
            except (Conflict, Overtaken, Reworded):
                self._scheduler.drop_carried(job.task.plan)
                raise Postponed from None
        tree.take(attempt.commit)
        return checks

    def _can_be_carried(self, tip: str, carried: Work, attempt: Attempt, job: Job) -> bool:
        """Whether it is only new tests that fail."""
        if self._run.settings.task:
            return False
        if attempt.only_adds_tests and job.has_followers and _ABOUT_TESTS.search(job.task.text):
            return True
        if not carried:
            return False
        tree = self.tree.tree
        tree.reset(tip)
        with suppress(Conflict):
            for each, _ in [*carried, (attempt, job)]:
                if each is attempt or not each.only_adds_tests:
                    tree.take(each.commit)
            return not self.tree.checker.failure_in(tree, self._run.project_checks, job.variables)
        return False

    def _note(self, landed: Landed) -> Landed:
        if len(landed.work) > 1:
            self._scheduler.drop_carried(landed.work[-1][1].task.plan)
        for attempt, _ in landed.work:
            self._store.note_landing(attempt)
        return landed

    # Anything else.

    def record_setback(
        self, attempt: Attempt, job: Job, verification: Verification | None = None
    ) -> Setback:
        self._run.raise_if_stopping()
        self._scheduler.catch_up()
        self._scheduler.confirm(job)
        return self.record_unclaimed(attempt, job, verification)

    def record_unclaimed(
        self, attempt: Attempt, job: Job, verification: Verification | None = None
    ) -> Setback:
        is_held = attempt.stage is Stage.HELD
        record = record_of(
            self._run, _as_a_block(attempt) if is_held else attempt, job, verification
        )
        with self._scheduler.view() as snapshot:
            shared = self._unlanded.add_setback(
                replace(record, awaits_review=is_held), job, snapshot
            )
        self._store.keep(attempt if is_held else replace(attempt, stage=Stage.RECORDED))
        return Setback(attempt, job, shared)


def _checks_for(attempt: Attempt, job: Job, snapshot: Snapshot) -> list[Command]:
    task = require_open(snapshot, job.address)
    if wording_of(assignment_of(snapshot, task)) != attempt.wording:
        raise Reworded
    return checks_for(task, snapshot)


def _with_its_doubt(attempt: Attempt, doubt: str) -> Attempt:
    is_noted = any(note.message == doubt for note in attempt.warnings)
    return attempt if is_noted else attempt.warning("edited-tests", doubt)


def _as_a_block(attempt: Attempt) -> Attempt:
    block = {"status": ResultStatus.BLOCKED.value, "error": attempt.doubt}
    return replace(attempt, reported=attempt.reported | block)
