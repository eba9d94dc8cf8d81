"""A project folder as one command has opened it: its settings, clock, caches and history."""

import os
import time
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from plansync.claims.worktrees import Worktrees
from plansync.core.checkout import branch_of, checkout_of, default_branch
from plansync.core.errors import Note
from plansync.core.secrets import Scrubber
from plansync.core.settings import BranchWrites, Settings, load_settings
from plansync.plans.progress import with_parts_kept_open
from plansync.records.history import History
from plansync.state.committed import Committed
from plansync.state.peers import Peers
from plansync.state.plan_files import PlanCache, Plans
from plansync.state.snapshot import Snapshot
from plansync.storage.cache import Cache
from plansync.storage.layout import PRIVATE, Layout

if TYPE_CHECKING:
    from plansync.claims.remote import Remote
    from plansync.state.due import Due


WORKTREE_VARIABLE = "PLANSYNC_WORK"
TASK_VARIABLE = "PLANSYNC_TASK"
# An MCP server does not inherit its agent's variables.
ASSIGNMENT_FILE = f"{PRIVATE}/assignment"

ONLY_VALIDATED = Note(
    "only-validated",
    "Under `plansync work`, this only validates.",
    fix="End your last message with the result, and the runner records it.",
)


class Clock:
    def __init__(self, fixed_at: datetime | None = None) -> None:
        self._fixed_at = fixed_at

    def now(self) -> datetime:
        """Always with a time zone."""
        if self._fixed_at is None:
            now = datetime.now().astimezone()
            return now.replace(microsecond=now.microsecond // 1000 * 1000)
        if self._fixed_at.tzinfo is None:
            return self._fixed_at.astimezone()
        return self._fixed_at

    def today(self) -> str:
        return self.now().date().isoformat()

    def sequence_after(self, last_known: int) -> int:
        """The real time in microseconds, but always after `last_known`.

        So a record comes after those that led to it, even if some machine's clock is wrong.
        """
        return max(time.time_ns() // 1000, last_known + 1)


class StandIn(Struct, frozen=True):
    """What makes a worktree of `plansync work` stand in for the user's own checkout."""

    home: str  # The project's root in that checkout.
    config: Settings
    branch: str  # Empty if each change gets a branch of its own.
    scrubber: Scrubber


class Workspace:
    """Belongs to one thread. A stream of results uses one, and so parses each plan only once."""

    def __init__(
        self,
        root: str,
        *,
        start: str,
        clock: Clock,
        lock_timeout: float | None,
        are_caches_writable: bool,
        stand_in: StandIn | None = None,
    ) -> None:
        """`start` is where the command was run. `lock_timeout` replaces the setting."""
        self._stand_in = stand_in
        self.named_plans: list[str] = []  # They are read though no pattern or record names them.
        self.start = start
        self.clock = clock
        self.config = stand_in.config if stand_in else load_settings(root)
        if lock_timeout is not None:
            self.config = replace(self.config, lock_timeout=lock_timeout)
        self.layout = Layout(root, self.config)
        own_scrubber = Scrubber(self.config.scrub_patterns, [root, start])
        self.scrubber = stand_in.scrubber if stand_in else own_scrubber
        self.history = History(self.layout, is_cache_writable=are_caches_writable)
        self.assigned_ref = None if stand_in else _assigned_ref(self.layout)
        # In the runner's worktrees, nothing is certain until it has landed.
        self.shares_its_records = stand_in is None and self.assigned_ref is None
        self._home = Layout(stand_in.home, self.config) if stand_in else self.layout
        self.worktrees = Worktrees(self._home, landing_on=stand_in.branch if stand_in else None)
        self.remote = self._open_remote()
        self.peers: Peers = self.remote or self.worktrees
        cache = Cache(self.layout, writable=are_caches_writable)
        self.plan_cache = PlanCache(cache, self.config.words)

    def _open_remote(self) -> "Remote | None":
        if self.config.claims.remote is None or self.assigned_ref is not None:
            return None
        from plansync.claims.remote import Remote

        return Remote(self.worktrees, self.layout, self._home.root, self.config, self.clock.now)

    def close(self) -> None:
        self.history.close()
        self.plan_cache.save()

    def writes_here(self) -> BranchWrites:
        """What a result changes on the branch that is checked out now."""
        setting = self.config.branch_writes
        if setting is BranchWrites.ALL:
            return setting
        checkout = checkout_of(self.layout.root)
        if checkout is None:
            return BranchWrites.ALL
        default = self.config.default_branch or default_branch(checkout)
        branch = self._stand_in.branch if self._stand_in else branch_of(self.layout.root)
        return BranchWrites.ALL if branch == default else setting

    def snapshot(self) -> Snapshot:
        """The project as it is now."""
        return self.snapshot_of(self.read_plans())

    def read_plans(self, *, is_history_fresh: bool = False) -> Plans:
        """As they are written.

        A writer ticks before it writes the record. So the history is read first: the other way
        round, a tick could seem lost.
        """
        if not is_history_fresh:
            self.history.refresh()
        return Plans(
            self.layout,
            self.config,
            self.plan_cache,
            adopted=[*self.history.adopted_plans, *self.named_plans],
            start=self.start,
        )

    def require_plan(self, plan_flag: str | None) -> None:
        """Call this before taking the lock, so that nothing is created in the wrong folder."""
        self.snapshot().plans.chosen_by(plan_flag)

    def snapshot_with_plans(self, only: str | None = None) -> Snapshot:
        """With `only`, it sees just that plan. Then nothing may be written from it."""
        if only:
            plans = self.read_plans()
            return self.snapshot_of(plans.only(plans.named(only)))
        snapshot = self.snapshot()
        snapshot.plans.require_any()
        return snapshot

    def snapshot_with_plans_or_logs(self, only: str | None = None) -> Snapshot:
        """For commands about the history, which outlives its plans."""
        if not only and self.layout.visible_names(self.layout.logs):
            return self.snapshot()
        return self.snapshot_with_plans(only)

    def snapshot_of(self, plans: Plans) -> Snapshot:
        """These plans with any edits that are due, joined with the history as it was last read."""
        if due := self.due_in(plans):
            plans = plans.with_versions(due.edited)
        return self.snapshot_as_written(plans)

    def snapshot_as_written(self, plans: Plans) -> Snapshot:
        return self._snapshot(plans, self.peers)

    def due_in(self, plans: Plans) -> "Due | None":
        if not self.history.due:
            return None
        from plansync.state.due import Due

        return Due(self._snapshot(plans.as_written(), peers=None))

    def snapshot_of_the_files(self, plans: Plans) -> Snapshot:
        """The same from any folder and in any clone, as STATE.md and `check` must be."""
        return self._snapshot(plans.seen_from_the_root(self.history.adopted_plans), peers=None)

    def _snapshot(self, plans: Plans, peers: Peers | None) -> Snapshot:
        snapshot = self._joined(plans, peers)
        versions = {}
        for plan in plans:
            if parents := snapshot.records.parents_ticked_by_a_result(plan):
                versions[plan.path] = with_parts_kept_open(plan, parents)
        return self._joined(plans.with_versions(versions), peers) if versions else snapshot

    def _joined(self, plans: Plans, peers: Peers | None) -> Snapshot:
        return Snapshot(
            plans,
            self.history,
            peers,
            committed=Committed(self.layout, self.plan_cache),
            config=self.config,
            scrubber=self.scrubber,
            now=self.clock.now().timestamp(),
        )


def _assigned_ref(layout: Layout) -> str | None:
    """The task of an agent's worktree under `plansync work`, where only the runner records."""
    with suppress(OSError):
        if stored := layout.read(ASSIGNMENT_FILE):
            return stored.decode("utf-8", "replace")
    worktree = os.environ.get(WORKTREE_VARIABLE)
    checkout = checkout_of(layout.root) if worktree else None
    if worktree and checkout and os.path.realpath(worktree) in (layout.root, checkout.top):
        return os.environ.get(TASK_VARIABLE, "")
    return None
