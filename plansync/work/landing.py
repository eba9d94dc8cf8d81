"""Landing attempts, one at a time.

A success is put on the latest commit and checked there. One commit then gets its code, its tick
and its record. Anything else only gets a record.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.verify import OVERRULED
from plansync.core.text import count
from plansync.records.record import Verification
from plansync.results.model import ResultStatus
from plansync.state.peers import SharedRecord
from plansync.work.branch import Branch, LocalBranch, merge_in
from plansync.work.check import Rejected
from plansync.work.committing import Committer, InDoubt, Landed
from plansync.work.job import Job
from plansync.work.landing_tree import LandingTree
from plansync.work.own_changes import is_being_reworded
from plansync.work.pull_requests import PullRequests
from plansync.work.records import Unlanded, record_of
from plansync.work.run import Conflict, Moved, Run
from plansync.work.scheduler import Carried, Scheduler
from plansync.work.store import Attempt, Stage, Store

_LONGEST_PAUSE_SECONDS = 3
_BEING_REWORDED = "Its text has an uncommitted edit, which the agent did not see."


class Setback(Struct, frozen=True):
    """A failure, a block, or a change that is held for review."""

    attempt: Attempt
    job: Job
    record: SharedRecord


Outcome = Landed | Setback | Carried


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
        self.committer = Committer(run, scheduler, tree)
        self._store = Store(run)
        self._unlanded = Unlanded(run)
        # The last commit that was offered to the branch. A push may fail after it has got through.
        self._offered: dict[str, Landed] = {}
        self._unmergeable: str | None = None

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
            except InDoubt as doubt:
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
            outcome = self.committer.commit_on(tip, attempt, job)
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
                with self.committer.recording() as (_, news):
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

    def _note(self, landed: Landed) -> Landed:
        if len(landed.work) > 1:
            self._scheduler.drop_carried(landed.work[-1][1].task.plan)
        for attempt, _ in landed.work:
            self._store.note_landing(attempt)
        return landed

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


def _as_a_block(attempt: Attempt) -> Attempt:
    block = {"status": ResultStatus.BLOCKED.value, "error": attempt.doubt}
    return replace(attempt, reported=attempt.reported | block)
