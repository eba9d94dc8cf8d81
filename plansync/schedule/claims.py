"""Who holds which task."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from plansync.plans.follow import follow
from plansync.plans.model import Plan, Task
from plansync.schedule.worktrees import FORGET_AFTER_SECONDS, Claim, Worktrees

if TYPE_CHECKING:
    from plansync.schedule.snapshot import Snapshot


class Claims:
    """The claims of one snapshot. A release is stored as a claim too, marked as released."""

    def __init__(self, snapshot: Snapshot, worktrees: Worktrees | None) -> None:
        self._snapshot = snapshot
        self._worktrees = worktrees
        self._unanswered: dict[Plan, dict[Task, Claim]] = {}

    @cached_property
    def all(self) -> list[Claim]:
        if not self._worktrees:
            return []
        return self._worktrees.claims()

    def unanswered(self, plan: Plan) -> dict[Task, Claim]:
        """The claims that no record has followed, even if they have expired or were released."""
        if plan not in self._unanswered:
            claims = {}
            for claim in self.all:
                if claim.address.plan != plan.path:
                    continue
                followed = follow(plan, claim.address.task)
                if followed and self._last_sequence(followed.task) <= claim.after:
                    claims[followed.task] = claim
            self._unanswered[plan] = claims
        return self._unanswered[plan]

    def holding(self, task: Task) -> Claim | None:
        """The claim that keeps a task from being offered now."""
        claim = self.unanswered(task.plan).get(task)
        if claim and not claim.is_released and claim.expires > self._snapshot.now:
            return claim
        return None

    def finished_elsewhere(self, task: Task) -> str | None:
        """The worktree that has finished a task which is still open here."""
        successes = [
            shared
            for shared in self._snapshot.shared_records(task)
            if shared.worktree and shared.row.is_success
        ]
        if not successes:
            return None
        latest = max(successes, key=lambda shared: shared.row.sequence)
        if latest.row.sequence <= self._last_settled(task):
            return None
        return latest.worktree

    def with_claim(self, task: Task, executor: str, expires: float) -> list[Claim]:
        """The claims to store once `executor` has claimed `task`."""
        address = self._snapshot.address(task)
        claim = Claim(address, executor, expires, after=self._last_sequence(task))
        return [*self._worth_keeping(task), claim]

    def with_release(self, task: Task) -> list[Claim]:
        """The claims to store once `task` is released."""
        snapshot = self._snapshot
        release = Claim(
            snapshot.address(task),
            executor="",
            expires=snapshot.now,
            after=self._last_sequence(task),
            is_released=True,
        )
        kept = self._worth_keeping(task)
        others = [claim for claim in kept if snapshot.locate(claim.address) is not task]
        return [*others, release]

    def _worth_keeping(self, changing: Task) -> list[Claim]:
        return [claim for claim in self.all if self._is_worth_keeping(claim, changing)]

    def _is_worth_keeping(self, claim: Claim, changing: Task) -> bool:
        if claim.expires <= self._snapshot.now - FORGET_AFTER_SECONDS:
            return False
        if claim.is_released:
            return True  # It also frees a task that was finished elsewhere, whatever came later.
        task = self._snapshot.locate(claim.address)
        if task is None:
            return True  # It may be in another worktree's version of the plan.
        return task is not changing and self.unanswered(task.plan).get(task) == claim

    def _last_sequence(self, task: Task) -> int:
        """Of a task's records in any worktree."""
        rows = [shared.row for shared in self._snapshot.shared_records(task)]
        if latest := self._snapshot.standing(task).latest:
            rows.append(latest)
        return max((row.sequence for row in rows), default=0)

    def _last_settled(self, task: Task) -> int:
        """The sequence at which a task was last finished here, reopened or released."""
        standing = self._snapshot.standing(task)
        sequences = [success.sequence for success in standing.successes]
        if standing.reopen:
            sequences.append(standing.reopen.sequence)
        for claim in self.all:
            if claim.is_released and self._snapshot.locate(claim.address) is task:
                sequences.append(claim.after)
        return max(sequences, default=0)
