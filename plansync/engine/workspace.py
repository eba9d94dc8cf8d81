"""Everything that one operation needs to know about a project."""

import time
from datetime import datetime
from functools import cached_property

from plansync import config
from plansync.history.ledger import Ledger
from plansync.plans.model import Plan
from plansync.schedule.board import Board
from plansync.schedule.catalog import Catalog, Parser
from plansync.schedule.shared import Shared
from plansync.schedule.views import Viewer
from plansync.scrub import Scrubber
from plansync.storage.cache import Cache
from plansync.storage.layout import Layout


class Workspace:
    """Belongs to one thread. A stream of results reuses one, and with it what was parsed before."""

    def __init__(
        self,
        root: str,
        start: str,
        at: datetime | None,
        lock_timeout: float | None,
        *,
        dry_run: bool = False,
    ) -> None:
        self.start, self._at, self.dry_run = start, at, dry_run
        self.config = config.load(root)
        self.lock_timeout = self.config.lock_timeout if lock_timeout is None else lock_timeout
        self.layout = Layout(root, self.config)
        self.scrubber = Scrubber(self.config.scrub_patterns)
        self._cache = Cache(self.layout, writable=not dry_run)
        self.parser = Parser(self._cache)
        self.is_in_batch = (
            False  # The lock is held already, and the derived files are written later.
        )

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.layout, self._cache)

    @cached_property
    def shared(self) -> Shared:
        return Shared(self.layout)

    def save_caches(self) -> None:
        self.parser.save()
        if "ledger" in vars(self):
            self.ledger.save(now=True)

    def now(self) -> datetime:
        if self._at:
            return self._at if self._at.tzinfo else self._at.astimezone()
        now = datetime.now().astimezone()
        return now.replace(microsecond=now.microsecond // 1000 * 1000)

    def today(self) -> str:
        return self.now().date().isoformat()

    def look(self) -> Viewer:
        """The project as it is now. History is read first: a writer ticks first, so no tick seems lost."""
        self.ledger.refresh()
        return self.view(Catalog(self.layout, self.config, self.parser, self.ledger.adopted))

    def look_at_plans(self) -> Viewer:
        viewer = self.look()
        viewer.board.catalog.require_plans()
        return viewer

    def look_at_history(self) -> Viewer:
        """History outlives its plans, so there need be a plan only if there are no logs."""
        return self.look() if self.ledger.days.names(self.layout.logs) else self.look_at_plans()

    def view(self, catalog: Catalog, *, worktrees: bool = True) -> Viewer:
        board = Board(
            catalog,
            self.ledger,
            self.config,
            self.now().timestamp(),
            self.shared if worktrees else None,
        )
        return Viewer(board, self.scrubber, self.layout.executions)

    def plan_named(self, viewer: Viewer, name: str | None) -> Plan | None:
        """The plan that a `--plan` argument names; without one, any plan will do, but there must be one."""
        if name:
            return viewer.board.catalog.named(name, self.start)
        viewer.board.catalog.require_plans()
        return None


def next_sequence(*earlier: int) -> int:
    """Microseconds, but always after what is known: causes come first even if a clock is wrong."""
    return max(time.time_ns() // 1000, max(earlier, default=0) + 1)
