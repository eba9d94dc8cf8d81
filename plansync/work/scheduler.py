"""The scheduler's view: a worktree at the latest commit, where tasks are chosen and claimed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.claims import Wanted, change_claims, choose
from plansync.core.errors import NoMatch, UsageError
from plansync.plans import edit
from plansync.plans.model import Task
from plansync.records.rows import TaskAddress
from plansync.records.state_block import Share
from plansync.reports.commits import commits_of
from plansync.state.idle import Idle, Reason
from plansync.state.lookup import find_task
from plansync.state.peers import Claim, SharedRecord
from plansync.state.progress import State
from plansync.state.snapshot import Snapshot
from plansync.state.wholes import parts_to_tick
from plansync.storage.layout import Layout
from plansync.work.branch import Branch
from plansync.work.check import Rejected
from plansync.work.job import Job, job_for, require_open
from plansync.work.run import Overtaken, Run
from plansync.work.store import Attempt, Stage, Store
from plansync.work.worktrees import Worktree

T = TypeVar("T")

_RENEWALS_PER_CLAIM = 4


class Carried(Struct, frozen=True):
    """A finished task that waits for the one that makes the new tests pass."""

    attempt: Attempt
    job: Job
    failure: Rejected


class Scheduler:
    """Threads share it."""

    def __init__(self, run: Run, branch: Branch, tree: Worktree) -> None:
        self._run = run
        self._branch = branch
        self._tree = tree
        self._lock = threading.RLock()
        self._commit = ""
        self._store = Store(run)
        self.carried: list[Carried] = []
        self.progress = Share()

    @property
    def seconds_between_renewals(self) -> float:
        return 60 * self._run.config.claim_minutes / _RENEWALS_PER_CLAIM

    def catch_up(self) -> str:
        with self._lock:
            self.move_to(self._branch.latest())
            return self._commit

    def move_to(self, commit: str) -> None:
        with self._lock:
            if commit != self._commit:
                self._commit = commit
                self.carry(self.carried)

    def carried_in(self, plan: str) -> list[Carried]:
        return [carried for carried in self.carried if carried.job.task.plan == plan]

    def carry(self, carried: list[Carried]) -> None:
        """They are ticked in this view alone, so that what follows them is offered."""
        with self._lock:
            self.carried = carried
            self._tree.reset(self._commit)
            for each in carried:
                with self.view() as snapshot:
                    if task := snapshot.records.locate(each.job.address):
                        ticked = edit.tick(task, None, parts_to_tick(snapshot, task) or None)
                        Layout(self._tree.root, self._run.config).write(ticked.path, ticked.data)

    def carried_in_vain(self) -> list[Carried]:
        """Not those that a task may still mend once a person has answered or approved it."""
        with self.view() as snapshot:
            hopeful = {
                plan.path
                for plan in snapshot.schedule.open_plans
                for slot in snapshot.schedule.slots(plan).values()
                if slot.state in (State.BLOCKED, State.REVIEW)
            }
        return [each for each in self.carried if each.job.task.plan not in hopeful]

    def drop_carried(self, plan: str) -> None:
        """They stay finished, and land without an agent when their turn comes again."""
        with self._lock:
            self.carry([each for each in self.carried if each.job.task.plan != plan])

    @contextmanager
    def view(self) -> Iterator[Snapshot]:
        with self._lock, self._run.workspace(self._tree.root) as workspace:
            yield self._prepared(workspace.snapshot())

    def _prepared(self, snapshot: Snapshot) -> Snapshot:
        snapshot.schedule.halts_at_escalation = not self._run.settings.keep_going
        only = snapshot.plans.chosen_by(self._run.settings.plan)
        self._run.known_plans.update(snapshot.plans.ids)
        plans = [only] if only else snapshot.progress.plans_with_tasks
        self.progress = Share.sum(map(snapshot.progress.of, plans))
        return snapshot

    def next_in(self, snapshot: Snapshot, only: TaskAddress | None = None) -> Task | Idle:
        wanted = Wanted(self._run.settings.plan, self._run.settings.task, whole=True)
        if only is None:
            return choose(snapshot, wanted, executor=None)
        snapshot.plans.load(only.plan)
        task = snapshot.records.locate(only)
        if task is None:
            return Idle(Reason.STUCK, "It has left its plan.")
        return choose(snapshot, Wanted(task.plan.path, snapshot.ref(task), whole=True), None)

    def take(self, executor: str, only: TaskAddress | None = None) -> Job | Idle:
        """The lock keeps a landing from giving up its claim while this sees the commit before."""
        with self._lock:
            self.catch_up()
            return self._change(partial(self._take, executor, only))

    def _take(
        self, executor: str, only: TaskAddress | None, snapshot: Snapshot
    ) -> tuple[list[Claim] | None, Job | Idle]:
        task = self.next_in(snapshot, only)
        if isinstance(task, Idle):
            return None, task
        return self._claim(task, executor, snapshot), self.job_for(task, executor, snapshot)

    def job_at(self, address: TaskAddress) -> Job | None:
        """It is not claimed."""
        with self.view() as snapshot, suppress(Overtaken):
            return self.job_for(require_open(snapshot, address), f"{self._run.name}-0", snapshot)
        return None

    def job_for(self, task: Task, executor: str, snapshot: Snapshot) -> Job:
        job = replace(
            job_for(task, executor, self._commit, snapshot),
            earlier=self._latest_attempt_at(task, snapshot),
            carried=[carried.attempt for carried in self.carried_in(task.plan.path)],
        )
        ticks = [row for row in snapshot.records.rows(task) if row.is_tick]
        if not ticks:
            return job
        reopening = snapshot.records.history_of(task).reopen
        record = reopening and snapshot.history.days.record(reopening)
        commit = commits_of(self._run.layout, ticks[-1:]).get(ticks[-1].id)
        return replace(job, landed_before=commit, undone=record.undoes if record else None)

    def _latest_attempt_at(self, task: Task, snapshot: Snapshot) -> Attempt | None:
        for attempt in self._store.all():
            if snapshot.records.locate(attempt.address) is not task:
                continue
            shared = [each.row for each in snapshot.records.shared_about(task)]
            rows = [*snapshot.records.rows(task), *shared]
            # A run may have been killed between a record and its note of that.
            has_a_record = any(row.id == attempt.id for row in rows)
            return replace(attempt, stage=Stage.RECORDED) if has_a_record else attempt
        return None

    def forget_attempts_at_closed_tasks(self) -> None:
        """Their refs stay."""
        with self.view() as snapshot:
            for attempt in self._store.all():
                try:
                    require_open(snapshot, attempt.address)
                except Overtaken:
                    self._store.forget(attempt)

    def confirm(self, job: Job) -> None:
        """Renew its claim if need be. Raises `Overtaken` if the task is no longer this job's."""

        def renew(snapshot: Snapshot) -> tuple[list[Claim] | None, None]:
            task = require_open(snapshot, job.address)
            claims = snapshot.claims
            for claim in filter(None, map(claims.holding, (task, *task.sub_boxes))):
                if claim.holder != job.executor:
                    raise Overtaken(f"{claim.holder} has taken it over.")
            if place := claims.finished_elsewhere(task):
                raise Overtaken(f"It was finished in {place}.")
            own = claims.holding(task)
            if own and self._expiry(snapshot) - own.expires < self.seconds_between_renewals:
                return None, None
            return claims.with_renewal(task, job.executor, self._expiry(snapshot)), None

        self._change(renew)

    def give_back(self, executor: str | None, news: list[SharedRecord] | None = None) -> None:
        """End a worker's claim, or with None all of them. Other clones are told the `news`."""

        def is_to_end(claim: Claim) -> bool:
            return self._is_ours(claim) and executor in (None, claim.executor)

        def decide(snapshot: Snapshot) -> tuple[list[Claim] | None, None]:
            kept = [claim for claim in snapshot.claims.all if not is_to_end(claim)]
            return (None if kept == snapshot.claims.all else kept), None

        self.tell(news or [])
        self._change(decide)

    def tell(self, news: list[SharedRecord]) -> None:
        """Other clones hear of it with the next change to the claims."""
        with self._lock, self._run.workspace(self._tree.root) as workspace:
            for shared in news:
                if workspace.remote:
                    workspace.remote.put_in_outbox(shared)

    def end_earlier_claims(self) -> None:
        """A run that was killed may have landed a task, and not have told the other clones."""
        news = []
        with self.view() as snapshot:
            for claim in filter(self._is_ours, snapshot.claims.all):
                task = snapshot.records.locate(claim.address)
                rows = snapshot.records.rows(task) if task else []
                news += [row for row in rows if row.ends_the_task and row.sequence > claim.after]
        self.give_back(None, [SharedRecord(row) for row in news])

    def _is_ours(self, claim: Claim) -> bool:
        return not claim.machine and claim.executor.startswith(f"{self._run.name}-")

    def expects_news(self) -> bool:
        """Whether others hold tasks, or have landed something since the last look."""
        with self._lock:
            with self.view() as snapshot:
                is_any_held = any(map(snapshot.claims.is_any_held, snapshot.schedule.open_plans))
            last_seen = self._commit
            return is_any_held or self.catch_up() != last_seen

    def is_called(self, job: Job, name: str, plan_name: str) -> bool:
        """Whether a result's names mean its task. Where they are ambiguous, they may."""
        with self.view() as snapshot:
            task = snapshot.records.locate(job.address)
            if task is None or (name == job.task.ref and not plan_name):
                return True
            try:
                if plan_name and snapshot.plans.named(plan_name) is not task.plan:
                    return False
                return find_task(snapshot, name, task.plan) is task
            except NoMatch as error:
                candidates = [candidate.ref for candidate in error.candidates]
                return error.note.code == "ambiguous" and snapshot.ref(task) in candidates
            except UsageError:
                return False

    def _claim(self, task: Task, executor: str, snapshot: Snapshot) -> list[Claim]:
        return snapshot.claims.with_claim(task, executor, self._expiry(snapshot), whole=True)

    def _expiry(self, snapshot: Snapshot) -> float:
        return snapshot.now + 60 * self._run.config.claim_minutes

    def _change(self, decide: Callable[[Snapshot], tuple[list[Claim] | None, T]]) -> T:
        with self._lock, self._run.workspace(self._tree.root) as workspace:
            answer, _ = change_claims(workspace, lambda snapshot: decide(self._prepared(snapshot)))
            return answer
