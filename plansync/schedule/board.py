"""Plans joined with their records and claims, at one moment."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from plansync.config import Config
from plansync.history.ledger import Ledger
from plansync.history.rows import Row
from plansync.history.standing import Standing
from plansync.plans.follow import follow
from plansync.plans.model import Identity, PhaseProgress, Plan
from plansync.plans.progress import tally
from plansync.plans.titles import one_within_other, words
from plansync.schedule.catalog import Catalog
from plansync.schedule.shared import Claim, Remote, Shared


class Board:
    """Without `shared`, it knows only this checkout's plans and records, as STATE.md must."""

    def __init__(
        self, catalog: Catalog, ledger: Ledger, config: Config, now: float, shared: Shared | None
    ) -> None:
        self.catalog, self.ledger, self.config, self.now, self._shared = (
            catalog,
            ledger,
            config,
            now,
            shared,
        )
        self._standings: dict[tuple[Plan, int], Standing] = {}
        self._troubled: dict[Plan, set[int]] = {}
        self._remote: dict[Plan, dict[int, list[Remote]]] = {}
        self._claims: dict[Plan, dict[int, Claim]] = {}

    def is_retired(self, path: str) -> bool:
        return self.catalog.places[path].origin is not None or self.ledger.is_closed(path)

    @property
    def live(self) -> list[Plan]:
        return [plan for path, plan in self.catalog.plans.items() if not self.is_retired(path)]

    @property
    def retired(self) -> list[Plan]:
        return [plan for path, plan in self.catalog.plans.items() if self.is_retired(path)]

    def paths(self, plan: Plan) -> list[str]:
        """The paths that a plan's records carry: its own, and the one it had before it was archived."""
        place = self.catalog.places.get(plan.path)
        origin = place.origin if place else None
        return [plan.path, origin] if origin and origin not in self.catalog.plans else [plan.path]

    @cached_property
    def _by_path(self) -> dict[str, Plan]:
        return {path: plan for plan in self.catalog.plans.values() for path in self.paths(plan)}

    def plan_at(self, path: str) -> Plan | None:
        return self.catalog.plans.get(path) or self._by_path.get(path)

    def locate(self, path: str, identity: Identity | None) -> tuple[Plan, int] | None:
        plan = self.plan_at(path)
        found = follow(plan, identity) if plan and identity else None
        return (plan, found.task.index) if plan and found else None

    def own_rows(self, plan: Plan, index: int, *, reworded: bool = True) -> list[Row]:
        """The records here that follow to a task. `reworded` includes those under its earlier titles."""
        task, rows = plan.tasks[index], []
        for path in self.paths(plan):
            keys = [task.key]
            if reworded and task.id:
                earlier = self.ledger.titles_with_id(path, task.id).items()
                keys += [
                    k
                    for k, title in earlier
                    if k not in plan.by_key and one_within_other(words(title), words(task.title))
                ]
            for trail in (trail for key in keys for trail in self.ledger.trails(path, key)):
                found = follow(plan, trail.identity)
                rows += trail.rows if found and found.task.index == index else []
        return rows

    def standing(self, plan: Plan, index: int) -> Standing:
        """Failures and blocks count from every worktree; a success counts only where it is merged."""
        if (plan, index) not in self._standings:
            remote = [
                note.row
                for note in self.remote(plan).get(index, ())
                if note.row.status != "success"
            ]
            heading = plan.tasks[index].heading  # Reopening it reopens its steps.
            above = (
                [] if heading is None else filter(None, [self.standing(plan, heading.index).reopen])
            )
            self._standings[plan, index] = Standing.of(
                [*remote, *above, *self.own_rows(plan, index)]
            )
        return self._standings[plan, index]

    def troubled(self, plan: Plan) -> set[int]:
        """The tasks that may be failing, blocked or reopened. All others need no look at their records."""
        if plan not in self._troubled:
            found = set(self.remote(plan))
            for path in self.paths(plan):
                for key, ids in self.ledger.troubled(path).items():
                    if key in plan.by_key or any(task_id.lower() in plan.by_id for task_id in ids):
                        found.update(
                            self._followed(
                                plan, (t.identity for t in self.ledger.trails(path, key))
                            )
                        )
            self._troubled[plan] = found
        return self._troubled[plan]

    @staticmethod
    def _followed(plan: Plan, identities: Iterable[Identity]) -> list[int]:
        return [found.task.index for identity in identities if (found := follow(plan, identity))]

    def is_done(self, plan: Plan, index: int) -> bool:
        if plan.tasks[index].is_done or not self.catalog.has_summary(plan.path):
            return plan.tasks[index].is_done
        if index not in self.troubled(plan):
            return True
        standing = self.standing(plan, index)
        undone = [*standing.failures, *([] if standing.successes else [standing.reopen])]
        return not any(row and row.after_summary for row in undone)

    def open_tasks(self, plan: Plan) -> set[int]:
        unticked = {
            index for index, task in enumerate(plan.tasks) if task.is_counted and not task.is_done
        }
        if not self.catalog.has_summary(plan.path):
            return unticked
        return {index for index in unticked if not self.is_done(plan, index)}

    def tally(self, plan: Plan) -> list[PhaseProgress]:
        if not self.catalog.has_summary(plan.path):
            return plan.outline.tally
        if not self.troubled(plan):
            return [PhaseProgress(phase, total, total) for phase, _, total in plan.outline.tally]
        return tally(plan.tasks, lambda task: self.is_done(plan, task.index))

    def progress(self, plan: Plan) -> tuple[int, int]:
        phases = self.tally(plan)
        return sum(done for _, done, _ in phases), sum(total for _, _, total in phases)

    def trouble(self, plan: Plan, index: int) -> str | None:
        """`escalated`, `blocked` or `failing`, for an open task."""
        if index not in self.troubled(plan) or self.is_done(plan, index):
            return None
        standing = self.standing(plan, index)
        if standing.attempts >= self.config.max_attempts:
            return "escalated"
        if standing.block and not self.is_lifted(standing.block):
            return "blocked"
        return "failing" if standing.failures else None

    def is_lifted(self, block: Row) -> bool:
        """Whether all that a block waits for is done, or gone. One that names nothing waits for `reopen`."""
        found = (self.locate(path, identity) for path, identity in block.waits_for)
        return bool(block.waits_for) and all(hit is None or self.is_done(*hit) for hit in found)

    @cached_property
    def notes(self) -> list[Remote]:
        return self._shared.remote() if self._shared else []

    @cached_property
    def all_claims(self) -> list[Claim]:
        return self._shared.claims() if self._shared else []

    def remote(self, plan: Plan) -> dict[int, list[Remote]]:
        if plan not in self._remote:
            found = defaultdict(list)
            for note in self.notes:
                if (
                    note.row.plan == plan.path
                    and note.row.task
                    and (hit := follow(plan, note.row.task))
                ):
                    found[hit.task.index].append(note)
            self._remote[plan] = dict(found)
        return self._remote[plan]

    def last_sequence(self, plan: Plan, index: int) -> int:
        latest = self.standing(plan, index).latest
        return max(
            [
                latest.sequence if latest else 0,
                *(note.row.sequence for note in self.remote(plan).get(index, ())),
            ]
        )

    def claim_entries(self, plan: Plan) -> dict[int, Claim]:
        """The claims made since each task's latest record, even if they have expired or were released."""
        if plan not in self._claims:
            own = [
                (follow(plan, claim.task), claim)
                for claim in self.all_claims
                if claim.plan == plan.path
            ]
            self._claims[plan] = {
                hit.task.index: claim
                for hit, claim in own
                if hit and self.last_sequence(plan, hit.task.index) <= claim.after
            }
        return self._claims[plan]

    def claim(self, plan: Plan, index: int) -> Claim | None:
        claim = self.claim_entries(plan).get(index)
        return claim if claim and not claim.released and claim.expires > self.now else None

    def finished_elsewhere(self, plan: Plan, index: int) -> str | None:
        """The worktree that finished a task which is still open here."""
        notes = [
            note
            for note in self.remote(plan).get(index, ())
            if note.worktree and note.row.status == "success"
        ]
        if not notes:
            return None
        standing, last = self.standing(plan, index), max(notes, key=lambda note: note.row.sequence)
        endings = [row.sequence for row in (standing.reopen, *standing.successes) if row]
        endings += [
            c.after
            for c in self.all_claims
            if c.released and self.locate(c.plan, c.task) == (plan, index)
        ]
        return None if max(endings, default=0) >= last.row.sequence else last.worktree
