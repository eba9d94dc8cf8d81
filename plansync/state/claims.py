"""Who holds which task."""

from collections import defaultdict
from functools import cached_property

from msgspec.structs import replace

from plansync.plans.model import Plan, Task, step_keys
from plansync.records.rows import TaskAddress
from plansync.state.peers import FORGET_AFTER_SECONDS, Claim, Peers
from plansync.state.plan_files import Plans
from plansync.state.task_records import TaskRecords

# Another machine's claim lasts this much longer, in case its clock is behind ours.
_CLOCK_DIFFERENCE_MINUTES = 5


class Claims:
    """The claims of one snapshot. A release is stored as a claim too, marked as released."""

    def __init__(
        self,
        plans: Plans,
        records: TaskRecords,
        peers: Peers | None,
        now: float,
        claim_minutes: float,
    ) -> None:
        self._plans = plans
        self._records = records
        self._now = now
        self._claim_minutes = claim_minutes
        self._peers = peers

    @cached_property
    def all(self) -> list[Claim]:
        return self._peers.claims() if self._peers else []

    def unanswered(self, plan: Plan) -> dict[Task, Claim]:
        """The claims that no record has followed, even if they have expired or were released."""
        return self._unanswered.get(plan, {})

    @cached_property
    def _unanswered(self) -> dict[Plan, dict[Task, Claim]]:
        by_plan: dict[Plan, dict[Task, Claim]] = defaultdict(dict)
        for claim in self.all:
            task = self.task_of(claim)
            if task and self._last_sequence(task) <= claim.after:
                held = [task, *task.sub_boxes] if claim.is_whole else [task]
                by_plan[task.plan].update(dict.fromkeys(held, claim))
        return by_plan

    def task_of(self, claim: Claim) -> Task | None:
        return self._records.locate(claim.address)

    @property
    def live(self) -> list[Claim]:
        """Those in force, even if their tasks have gone."""
        unended = [claim for claim in self.without_a_task if self.end_of(claim) > self._now]
        held = [self.holding(task) for tasks in self._unanswered.values() for task in tasks]
        return [*unended, *filter(None, held)]

    @cached_property
    def without_a_task(self) -> list[Claim]:
        """The claims that no record has answered, and whose tasks have gone."""
        gone = [claim for claim in self.all if not (claim.is_released or self.task_of(claim))]
        return [claim for claim in gone if not self._has_a_later_record(claim)]

    def _has_a_later_record(self, claim: Claim) -> bool:
        history = self._records.history
        path, task = claim.address.plan, claim.address.task
        rows = [shared.row for shared in self._records.shared]
        for recorded in history.plans:
            if recorded.path == path:
                rows += history.rows_with_title(recorded.key, task.key)
        its_own = [row for row in rows if row.task and row.task.key == task.key]
        return any(row.sequence > claim.after for row in its_own)

    def task_given_as(self, ref: str) -> Task | None:
        """The task that an executor claimed under this ref, before it was renumbered or moved."""
        with_that_ref = [claim for claim in self.all if claim.ref == ref]
        return self.task_of(with_that_ref[-1]) if with_that_ref else None

    def holding(self, task: Task) -> Claim | None:
        """The claim that keeps a task from being offered now."""
        claim = self.unanswered(task.plan).get(task)
        if claim and not claim.is_released and self.end_of(claim) > self._now:
            return claim
        return None

    def end_of(self, claim: Claim) -> float:
        if not claim.machine:
            return claim.expires
        return claim.expires + 60 * min(_CLOCK_DIFFERENCE_MINUTES, self._claim_minutes)

    def lapses_of(self, task: Task) -> int:
        """How many of its claims in a row have expired with no result."""
        claim = self.unanswered(task.plan).get(task)
        if claim is None or claim.is_released:
            return 0
        return claim.lapses if self.holding(task) else claim.lapses + 1

    def awaits_a_merge(self, task: Task) -> bool:
        """Whether it is finished here, and that keeps other clones from it."""
        history = self._records.history_of(task)
        rows = filter(None, (*history.successes, history.skip))
        return self._peers is not None and any(map(self._peers.awaits_a_merge, rows))

    def is_any_held(self, plan: Plan) -> bool:
        return any(map(self.holding, self.unanswered(plan)))

    def finished_elsewhere(self, task: Task) -> str | None:
        """The place that has finished or skipped a task, or a box around it."""
        place = self._finisher_of(task)
        if place is None and task.parent and task.parent.is_plain:
            return self.finished_elsewhere(task.parent)
        return place

    def _finisher_of(self, task: Task) -> str | None:
        successes = [
            shared
            for shared in self._records.shared_about(task)
            if shared.place and shared.row.ends_the_task
        ]
        if not successes:
            return None
        latest = max(successes, key=lambda shared: shared.row.sequence)
        is_released = not latest.is_merged and latest.row.sequence <= self._last_release(task)
        if is_released or latest.row.sequence <= self._last_decision(task):
            return None
        return latest.place

    def with_claim(
        self, task: Task, executor: str, expires: float, *, whole: bool = False
    ) -> list[Claim]:
        """The claims to store once `executor` has claimed `task`."""
        claim = Claim(
            self._records.address(task),
            executor,
            expires,
            after=self._last_sequence(task),
            ref=self._plans.ref(task),
            is_whole=whole,
            parts=step_keys(task.sub_boxes),
            lapses=self.lapses_of(task),
            top=(task.ancestors or [task])[-1].key,
        )
        renewed = self.holding(task)
        if renewed and renewed.holder == executor and renewed.ref:
            # Its executor may still go by the old ref.
            claim = replace(claim, ref=renewed.ref, is_whole=whole or renewed.is_whole)
        return [*self._worth_keeping(task), claim]

    def with_renewal(self, task: Task, executor: str, expires: float) -> list[Claim]:
        """For a whole. It keeps what the first claim saw, to tell the parts that came later."""
        *others, claim = self.with_claim(task, executor, expires, whole=True)
        first = self.unanswered(task.plan).get(task)
        if first and first.holder == executor and first.address.plan == task.plan.path:
            claim = replace(claim, parts=first.parts, lapses=first.lapses)
        return [*others, claim]

    def with_plan_moved(self, old_path: str, plan: Plan, *, even_if_found: bool) -> list[Claim]:
        """The claims to store once `plan` has come from `old_path`.

        Without `even_if_found`, those that fit the plan which is there now stay with that.
        """
        claims = []
        version = self._records.plan_records.version_of(plan)
        for claim in self.all:
            task = self.task_of(claim)
            is_found_there = task is not None and task.plan.path == old_path
            if claim.address.plan == old_path and (even_if_found or not is_found_there):
                address = TaskAddress.of(plan.path, claim.address.task, version)
                claim = replace(claim, address=address)
            claims.append(claim)
        return claims

    def with_release(self, task: Task) -> list[Claim]:
        """The claims to store once `task` is released, with any whole that it is a part of."""
        holding = self.holding(task)
        for box in task.ancestors:
            if self._finisher_of(box) or (holding and self.holding(box) == holding):
                task = box
        release = Claim(
            self._records.address(task),
            executor="",
            expires=self._now,
            after=self._last_sequence(task),
            is_released=True,
        )
        kept = self._worth_keeping(task)
        others = [claim for claim in kept if self.task_of(claim) is not task]
        return [*others, release]

    def _worth_keeping(self, changing: Task) -> list[Claim]:
        return [claim for claim in self.all if self._is_worth_keeping(claim, changing)]

    def _is_worth_keeping(self, claim: Claim, changing: Task) -> bool:
        if claim.expires <= self._now - FORGET_AFTER_SECONDS:
            return False
        if claim.is_released:
            return True  # It also frees a task that was finished elsewhere, whatever came later.
        task = self.task_of(claim)
        if task is None:
            return True  # It may be in another worktree's version of the plan.
        return task is not changing and self.unanswered(task.plan).get(task) == claim

    def _last_sequence(self, task: Task) -> int:
        """Of a task's records in any worktree."""
        rows = [shared.row for shared in self._records.shared_about(task)]
        if latest := self._records.history_of(task).latest:
            rows.append(latest)
        return max((row.sequence for row in rows), default=0)

    def _last_release(self, task: Task) -> int:
        releases = [claim for claim in self.all if claim.is_released]
        return max((claim.after for claim in releases if self.task_of(claim) is task), default=0)

    def _last_decision(self, task: Task) -> int:
        """The sequence at which a task was last finished here, skipped, blocked or reopened."""
        history = self._records.history_of(task)
        sequences = [success.sequence for success in history.successes]
        sequences += [row.sequence for row in (history.reopen, history.skip, history.block) if row]
        return max(sequences, default=0)
