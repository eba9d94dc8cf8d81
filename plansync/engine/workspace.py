"""A project folder as one command has opened it: its settings, clock, caches and history."""

from plansync import config
from plansync.engine.clock import Clock
from plansync.history.history import History
from plansync.schedule.past import Past
from plansync.schedule.plan_cache import PlanCache
from plansync.schedule.plans import Plans
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.worktrees import Worktrees
from plansync.scrub import Scrubber
from plansync.storage.cache import Cache
from plansync.storage.layout import Layout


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
    ) -> None:
        """`start` is where the command was run. `lock_timeout` replaces the setting."""
        self.start = start
        self.clock = clock
        self.config = config.load(root)
        if lock_timeout is not None:
            self.config = self.config._replace(lock_timeout=lock_timeout)
        self.layout = Layout(root, self.config)
        self.scrubber = Scrubber(self.config.scrub_patterns)
        self.history = History(self.layout, is_cache_writable=are_caches_writable)
        self.worktrees = Worktrees(self.layout)
        self._cache = Cache(self.layout, writable=are_caches_writable)
        self.plan_cache = PlanCache(self._cache, self.config.words)

    def close(self) -> None:
        self.history.close()
        self.plan_cache.save()

    def snapshot(self) -> Snapshot:
        """The project as it is now.

        A writer ticks before it writes the record. So the history is read first: the other way
        round, a tick could seem lost.
        """
        self.history.refresh()
        plans = Plans(
            self.layout,
            self.config,
            self.plan_cache,
            adopted=self.history.adopted_plans,
            start=self.start,
        )
        return self.snapshot_of(plans)

    def require_plan(self, plan_flag: str | None) -> None:
        """Call this before taking the lock, so that nothing is created in the wrong folder."""
        self.snapshot().plans.chosen_by(plan_flag)

    def snapshot_with_plans(self) -> Snapshot:
        snapshot = self.snapshot()
        snapshot.plans.require_any()
        return snapshot

    def snapshot_with_plans_or_logs(self) -> Snapshot:
        """For commands about the history, which outlives its plans."""
        if self.layout.visible_names(self.layout.logs):
            return self.snapshot()
        return self.snapshot_with_plans()

    def snapshot_of(self, plans: Plans) -> Snapshot:
        """These plans, joined with the history as it was last read."""
        return self._snapshot(plans, self.worktrees)

    def snapshot_of_the_files(self, plans: Plans) -> Snapshot:
        """The same from any folder and in any clone, as STATE.md and `check` must be."""
        return self._snapshot(plans.seen_from_the_root(self.history.adopted_plans), worktrees=None)

    def _snapshot(self, plans: Plans, worktrees: Worktrees | None) -> Snapshot:
        return Snapshot(
            plans,
            self.history,
            worktrees,
            past=Past(self.layout, self._cache),
            config=self.config,
            scrubber=self.scrubber,
            now=self.clock.now().timestamp(),
        )
