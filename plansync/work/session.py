"""Opening a place to land in, for `work`, `approve` or `undo`, and clearing it away."""

import json
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

from plansync.core import files, lock
from plansync.core.errors import Busy, UsageError
from plansync.work.branch import Branch, LocalBranch
from plansync.work.budget import Halt
from plansync.work.check import Checker
from plansync.work.children import Children
from plansync.work.landing import Lander
from plansync.work.landing_tree import LandingTree
from plansync.work.preflight import (
    require_a_check_that_sees_the_change,
    require_a_usable_repository,
)
from plansync.work.pull_requests import PullRequests
from plansync.work.pushed import PushedBranch
from plansync.work.run import Run
from plansync.work.scheduler import Scheduler
from plansync.work.store import Store
from plansync.work.worktrees import Trees

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_SIGNAL_EXIT_BASE = 128


class Session:
    def __init__(self, run: Run, command: str) -> None:
        """One of each `command` can be open on a branch at a time."""
        self._run = run
        self._command = command
        self.trees = Trees(run, command)
        self.local = LocalBranch(run)
        self.interruption: Halt | None = None

    @contextmanager
    def opened(self, patience: float) -> Iterator[None]:
        """It also clears what one that was killed has left."""
        run = self._run
        require_a_usable_repository(run)
        require_a_check_that_sees_the_change(run, self.trees.environment)
        files.make_folder(run.folder)
        path = os.path.join(run.folder, self._command)
        with ExitStack() as held:
            try:
                held.enter_context(lock.exclusive(f"{path}.lock", patience))
            except Busy:
                message = f"Another `plansync {self._command}` is landing on {run.branch}."
                raise UsageError(f"{message} For more workers, use -j.", code="running") from None
            self._clear_after(f"{path}.json")
            files.write(f"{path}.json", json.dumps({"id": run.run_id}).encode(), run.folder)
            try:
                with run.children.watched(), self._stopping_on_signals():
                    yield
            finally:
                self._remove_worktrees()
                files.discard(f"{path}.json")

    def landing_place(self) -> tuple[Scheduler, Lander]:
        run = self._run
        branch = self._open_branch()
        tip = branch.latest() if run.settings.pull_requests else self.local.tips().branch
        scheduler = Scheduler(run, branch, self.trees.add(tip))
        tree = LandingTree(run, self.trees.add(tip), Checker(run))
        return scheduler, Lander(run, self.local, branch, scheduler, tree)

    def _open_branch(self) -> Branch:
        if self._run.settings.pull_requests:
            return PullRequests(self._run)
        if not self._run.settings.push:
            self.local.create_if_new("HEAD")
            return self.local
        pushed = PushedBranch(self._run, self.local, self.trees)
        self.local.create_if_new(pushed.fetch() or "HEAD")
        return pushed

    def _clear_after(self, note: str) -> None:
        with suppress(ValueError, KeyError, TypeError):
            children = Children(json.loads(files.read(note) or b"")["id"])
            children.end()
            children.wait_for_git()
        self.local.clear_stale_locks()
        self._remove_worktrees()

    def _remove_worktrees(self) -> None:
        self.trees.remove_all(but=Store(self._run).worktrees_in_use())

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def stop(number: int, _frame: FrameType | None) -> None:
            message = "The run was interrupted. The same command carries on."
            self.interruption = Halt("interrupted", message, _SIGNAL_EXIT_BASE + number)
            self._run.stopping.set()
            self._run.children.end()

        if threading.current_thread() is not threading.main_thread():
            yield  # Only the main thread gets signals, and the board calls from others.
            return
        heeded = [number for number in _SIGNALS if not _is_ignored_by_nohup(number)]
        before = {number: signal.signal(number, stop) for number in heeded}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _is_ignored_by_nohup(number: int) -> bool:
    return number != signal.SIGINT and signal.getsignal(number) is signal.SIG_IGN
