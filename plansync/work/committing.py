"""Making the commit for a success: on the latest commit, checked, with its tick and its record."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.transaction import Transaction
from plansync.commands.verify import Command, checks_for
from plansync.commands.writing import open_transaction
from plansync.core.errors import UsageError
from plansync.records.record import Verification
from plansync.state.peers import SharedRecord
from plansync.state.snapshot import Snapshot
from plansync.state.views import assignment_of
from plansync.storage.layout import Layout
from plansync.work.check import Rejected, doubt_about
from plansync.work.job import Job, require_open
from plansync.work.landing_tree import LandingTree, RefusedByAHook
from plansync.work.message import message_for, title_of
from plansync.work.records import Unlanded, record_of, write_success
from plansync.work.run import Conflict, Overtaken, Postponed, Red, Reworded, Run
from plansync.work.scheduler import Carried, Scheduler
from plansync.work.store import Attempt, Stage
from plansync.work.wording import wording_of

_ABOUT_TESTS = re.compile(r"test|\bspecs?\b", re.IGNORECASE)

Work = list[tuple[Attempt, Job]]


class Landed(Struct, frozen=True):
    commit: str
    work: Work  # With the tasks that were carried into it.
    news: list[SharedRecord]
    about_its_pull_request: str = ""


class InDoubt(Exception):
    def __init__(self, held: Attempt, verification: Verification | None) -> None:
        self.held = held
        self.verification = verification


class Committer:
    """It moves no branch."""

    def __init__(self, run: Run, scheduler: Scheduler, tree: LandingTree) -> None:
        self._run = run
        self._scheduler = scheduler
        self.tree = tree
        self._unlanded = Unlanded(run)
        self._is_red = False

    def commit_on(self, tip: str, attempt: Attempt, job: Job) -> Landed | Carried:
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

    def require_green(self, tip: str) -> None:
        failure = self.tree.failure_of(tip, self._run.project_checks)
        self._is_red = failure is not None
        if failure and tip in self.tree.checker.green:
            self._refuse_a_check_of_our_own_files(failure)
        if failure:
            raise Red(str(failure)) from failure.__cause__
        self.tree.checker.green.add(tip)

    @contextmanager
    def recording(self) -> Iterator[tuple[Transaction, list[SharedRecord]]]:
        """What is written is staged, and the list gets all new records."""
        root = self.tree.tree.root
        paths: list[str] = []
        news: list[SharedRecord] = []
        if not self._run.settings.pull_requests:  # Two of those must share no file.
            paths, news = self._unlanded.write_setbacks(Layout(root, self._run.config))
        with (
            self._run.workspace(root) as workspace,
            open_transaction(workspace, tidy=False) as transaction,
        ):
            transaction.needs_deriving = True
            yield transaction, news
        news += transaction.task_records
        self.tree.stage([*paths, *transaction.also_changed])

    def _refuse_a_check_of_our_own_files(self, failure: Rejected) -> None:
        """They are written after the check. Waiting would not mend that."""
        own = (f"{self._run.layout.logs}/", self._run.layout.state_file)
        output = failure.verification.output if failure.verification else ""
        if any(name in output for name in own):
            advice = f"Have it pass over {' and '.join(own)}. The finished change is kept."
            message = f"Your check reads plansync's own files, and so {failure} {advice}"
            raise UsageError(message, code="check-reads-the-logs")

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
            if doubt and self._run.settings.pull_requests:
                work[-1] = (_with_its_doubt(work[-1][0], doubt), job)
            elif doubt:
                with_it = [each.id for each, _ in carried]
                held = replace(attempt, stage=Stage.HELD, doubt=doubt, lands_with=with_it)
                raise InDoubt(held, verification)
            tree.tree.end_processes()
            with self.recording() as (transaction, news):
                for each, its_job in work:
                    record = record_of(self._run, each, its_job, verification)
                    transaction.also_changed += write_success(
                        transaction,
                        record,
                        each,
                        its_job,
                        may_edit_the_plan=not self._run.settings.pull_requests,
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


def _checks_for(attempt: Attempt, job: Job, snapshot: Snapshot) -> list[Command]:
    task = require_open(snapshot, job.address)
    if wording_of(assignment_of(snapshot, task)) != attempt.wording:
        raise Reworded
    return checks_for(task, snapshot)


def _with_its_doubt(attempt: Attempt, doubt: str) -> Attempt:
    is_noted = any(note.message == doubt for note in attempt.warnings)
    return attempt if is_noted else attempt.warning("edited-tests", doubt)
