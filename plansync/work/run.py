"""Where a run takes place, its processes, and what can stop it."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from msgspec.structs import replace

from plansync.commands.usual_check import usual_check
from plansync.commands.verify import Command
from plansync.commands.workspace import Clock, StandIn, Workspace
from plansync.core import files, lock
from plansync.core.checkout import branch_of, checkout_of
from plansync.core.data import JsonObject
from plansync.core.errors import PlansyncError, UsageError
from plansync.core.git import NO_HOUSEKEEPING, Repository
from plansync.core.git_network import Network
from plansync.core.secrets import Scrubber
from plansync.core.settings import BranchWrites, Settings, WorkSettings, load_settings
from plansync.core.text import digest, one_line
from plansync.plans import discover
from plansync.storage.layout import Layout, find_root
from plansync.work.children import Children

# Why an attempt, or the whole run, cannot go on. None of these uses up an attempt.


class Interrupted(Exception):
    """The run is being stopped, so whatever has just failed says nothing about the work."""


class Unavailable(Exception):
    """The agent's service has failed, or has hit a limit."""

    def __init__(self, message: str, until: float | None, *, is_known_to_pass: bool) -> None:
        super().__init__(message)
        self.until = until
        self.is_known_to_pass = is_known_to_pass


class OverBudget(Exception):
    """An agent has spent its share of --max-cost."""


class Red(Exception):
    """The check fails without any change."""


class Conflict(Exception):
    """A change does not fit what has landed meanwhile."""


class Reworded(Exception):
    """A task now asks for something other than what its agent was given."""


class Overtaken(Exception):
    """A task was finished, removed or taken over by someone else."""


class Postponed(Exception):
    """A finished attempt cannot land now. It is kept, and lands when its turn comes again."""


class Moved(Exception):
    """The branch got another commit during a landing."""


class NeedsAPerson(PlansyncError):
    """The run ends, and its code is the `reason`."""

    exit_code = 3


# Where a run takes place: the user's checkout, the branch, and the run's own folders.

# For the runner's own git commands.
NO_UPKEEP = (*NO_HOUSEKEEPING, "-c", "rerere.enabled=false")
NO_HOOKS = (*NO_UPKEEP, "-c", f"core.hooksPath={os.devnull}")
_A_DAY = 24 * 3600
_MOST_NAMED = 5


class Run:
    """It reads the settings once. Threads share it."""

    def __init__(self, start: str, flags: JsonObject, clock: Clock) -> None:
        """`flags` take the place of their settings."""
        self.start = os.path.realpath(start)
        self.clock = clock
        root = find_root(self.start)
        self.config = load_settings(root)
        self.settings = _with_flags(self.config.work, flags)
        self.has_the_usual_check = not self.config.verify.command
        if self.has_the_usual_check:
            verify = replace(self.config.verify, command=usual_check(root))
            self.config = replace(self.config, verify=verify)
        self.layout = Layout(root, self.config)
        self.scrubber = Scrubber(self.config.scrub_patterns, [root, self.start])
        checkout = checkout_of(root)
        if checkout is None:
            raise UsageError("`work` needs a git repository. Run `git init`, and commit the plan.")
        self.checkout = checkout
        branch = self.settings.branch or branch_of(root)
        if branch is None:
            raise UsageError("No branch is checked out. Check one out, or give --branch NAME.")
        self.branch = branch

        self.run_id = files.unique()
        self.children = Children(self.run_id)
        self.stopping = threading.Event()
        self._locks: dict[str, threading.Lock] = {}
        self.git = self.git_in(root, checkout.top)
        # The same for every run of this project on this branch.
        self.name = f"work-{digest(repr([self.git.prefix, branch]), 6)}"
        self.folder = os.path.join(checkout.common_dir, "plansync", self.name)
        self.own_refs = f"refs/plansync/{self.name}"
        if self.settings.push or self.settings.pull_requests:
            self.config = self._with_a_remote(self.config)
        self.known_plans: set[str] = set()  # With those that no pattern finds.

    def _with_a_remote(self, config: Settings) -> Settings:
        """Runners that share a branch must share their claims too."""
        if self.settings.push and self.settings.pull_requests:
            raise UsageError("Give either --push or --pull-requests.")
        remote = (
            config.claims.remote or self.git.setting(f"branch.{self.branch}.remote") or "origin"
        )
        if remote not in self.git.text("remote").split():
            flag = "--push" if self.settings.push else "--pull-requests"
            raise UsageError(f"{flag} needs a remote, and there is none called {remote}.")
        config = replace(config, claims=replace(config.claims, remote=remote))
        if self.settings.pull_requests:
            return replace(config, branch_writes=BranchWrites.RECORDS, default_branch=self.branch)
        return config

    def network(self, *, for_a_branch: bool = False) -> Network:
        timeout = self.config.claims.timeout
        if for_a_branch and os.path.exists(self.git.git_path("hooks/pre-push")):
            timeout += self.config.verify.timeout  # It may run all the tests.
        return Network(self.git, self.config.claims.remote or "", timeout)

    def is_a_plan(self, path: str) -> bool:
        return path in self.known_plans or discover.is_plan(path, self.config)

    @property
    def project_checks(self) -> list[Command]:
        command = self.config.verify.command
        return [command] if command else []

    @property
    def lands_in_the_checkout(self) -> bool:
        return not self.settings.pull_requests and branch_of(self.layout.root) == self.branch

    def git_in(self, root: str, top: str) -> Repository:
        repository = Repository(root, top).with_variables(**self.children.for_git)
        repository.finishes_despite_signals = True
        return repository

    @contextmanager
    def workspace(self, root: str) -> Iterator[Workspace]:
        """Of the project in the checkout, or in one of the run's worktrees."""
        branch = "" if self.settings.pull_requests else self.branch
        workspace = Workspace(
            root,
            start=os.path.normpath(
                os.path.join(root, os.path.relpath(self.start, self.layout.root))
            ),
            clock=self.clock,
            lock_timeout=None,
            are_caches_writable=True,
            stand_in=StandIn(self.layout.root, self.config, branch, self.scrubber),
        )
        with closing(workspace):
            yield workspace

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        """Against threads, and against `approve` and `undo`, which run beside `work`."""
        among_threads = self._locks.setdefault(name, threading.Lock())  # They need not poll.
        with among_threads, lock.exclusive(os.path.join(self.folder, f"{name}.lock"), _A_DAY):
            yield

    def raise_if_stopping(self) -> None:
        if self.stopping.is_set():
            raise Interrupted


def _with_flags(settings: WorkSettings, flags: JsonObject) -> WorkSettings:
    if flags.get("agent") or flags.get("command"):
        settings = replace(settings, agent=None, command=None)
    if flags.get("push") or flags.get("pull_requests"):
        settings = replace(settings, push=False, pull_requests=False)
    return replace(settings, **{name: value for name, value in flags.items() if value is not None})


def nul_separated(lines: Iterable[str]) -> bytes:
    """For git's `-z --stdin`."""
    return os.fsencode("".join(f"{line}\0" for line in lines))


def some_of(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMED])
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return one_line(shown, 200) + more
