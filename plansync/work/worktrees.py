"""The run's worktrees.

They lie in the user's cache folder. Inside the project, tools that look upward would find the
user's uncommitted files. In the temporary folder, a sandboxed agent could write to all of them.
"""

import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from platformdirs import user_cache_dir

from plansync.commands.verify import Command, run_check
from plansync.core import files
from plansync.core.errors import StorageError
from plansync.core.text import digest
from plansync.records.record import Verification
from plansync.storage.layout import PRIVATE
from plansync.work.entries import differences
from plansync.work.environment import Environment
from plansync.work.run import NO_HOOKS, Conflict, Run, nul_separated, some_of

LANDING = 0  # The number of the worker that checks and commits.
_INCLUDED = ".worktreeinclude"
_FIRST_PORT = 20_000
_PORTS_OF_A_WORKER = 10
_PORTS_OF_A_RUN = 300
_RUNS_WITH_OWN_PORTS = 40


class SetupFailed(Exception):
    def __init__(self, outcome: Verification) -> None:
        self.outcome = outcome


class Worktree:
    def __init__(self, run: Run, trees: "Trees", name: str, worker: int) -> None:
        self._run = run
        self._trees = trees
        self._worker = worker
        self.name = name
        self.top = os.path.join(trees.folder, name)
        self.root = os.path.normpath(os.path.join(self.top, run.git.prefix))
        self.git_dir = os.path.join(run.checkout.common_dir, "worktrees", name)
        self.git = run.git_in(self.root, self.top)

    def run(self, *arguments: str, allow: tuple[int, ...] = ()) -> str:
        """A git command, without hooks."""
        return self.git.text(*NO_HOOKS, *arguments, allow=allow)

    def reset(self, commit: str) -> None:
        """Ignored files go too. plansync's caches stay."""
        files.discard(os.path.join(self.git_dir, "index.lock"))  # A killed hook may have left it.
        self.run("checkout", "-q", "-f", "--no-recurse-submodules", "--detach", commit)
        self.run("clean", "-qffdx", "-e", f"{PRIVATE}/")

    def take(self, change: str | None) -> None:
        """Stage a commit's change. Raises `Conflict`."""
        if change is None:
            return
        try:
            self._pick(change)
        except StorageError as error:
            conflicts = self.run("diff", "--name-only", "--diff-filter=U").splitlines()
            self.run("reset", "-q", "--hard")
            if not conflicts:
                raise
            raise Conflict(some_of(conflicts)) from error

    def _pick(self, change: str) -> None:
        try:
            self.run("cherry-pick", "--no-commit", change)
        except StorageError:
            # A file that was committed before its line endings were set always looks edited.
            edited = self.run("diff", "--name-only", "-z", "--diff-filter=M").split("\0")
            both = differences(self.git, f"{change}^", change).keys() & edited
            if not both or self.run("ls-files", "--unmerged"):
                raise
            self.git.run(*NO_HOOKS, "update-index", "-z", "--stdin", feed=nul_separated(both))
            self.run("cherry-pick", "--no-commit", "-Xrenormalize", change)

    def variables(self, **others: str) -> dict[str, str]:
        """For a command that runs here."""
        run = self._run
        run_number = int(digest(run.folder), 16) % _RUNS_WITH_OWN_PORTS
        port = _FIRST_PORT + run_number * _PORTS_OF_A_RUN + self._worker * _PORTS_OF_A_WORKER
        return {
            "PWD": self.root,
            "PLANSYNC_WORKER": str(self._worker),
            "PLANSYNC_PORT": str(port),
            "PLANSYNC_CHECKOUT": run.layout.root,
            **self._trees.environment.variables(self.top),
            **run.children.labelled(self.name),
            **others,
        }

    @contextmanager
    def set_up(self) -> Iterator[None]:
        """With all that the checkout has beside its tracked files. Raises `SetupFailed`."""
        settings = self._run.settings
        environment = self._trees.environment
        self._lend_submodules(self._run.checkout.top, self.top)
        self._copy_included_files()
        environment.lend_python(self.top)
        try:
            if settings.setup and not (outcome := self._outcome_of(settings.setup)).has_passed:
                self._run.raise_if_stopping()
                raise SetupFailed(outcome)
            environment.lend_node_modules(self.top)
            yield
        finally:
            if settings.teardown:
                self._outcome_of(settings.teardown, **self._run.children.for_git)
            self.end_processes()

    def end_processes(self) -> None:
        self._run.children.end(self.name)

    def _outcome_of(self, command: Command, **variables: str) -> Verification:
        with self._run.workspace(self.root) as workspace:
            return run_check(workspace, command, self.root, self.variables(**variables))

    def _copy_included_files(self) -> None:
        for path in self._trees.included:
            source = os.path.join(self._run.checkout.top, path)
            target = os.path.join(self.top, path)
            if os.path.isfile(source) and not os.path.lexists(target):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                shutil.copy2(source, target)

    def _lend_submodules(self, theirs: str, ours: str) -> None:
        """Those that the user has checked out. They are cloned from there, with no network."""
        if not os.path.exists(os.path.join(ours, ".gitmodules")):
            return
        git = self._run.git_in(ours, ours)
        for line in git.text("ls-files", "-z", "--stage").split("\0"):
            entry, _, path = line.partition("\t")
            source = os.path.join(theirs, path)
            if entry.startswith("160000") and os.path.exists(os.path.join(source, ".git")):
                self._clone(source, os.path.join(ours, path), commit=entry.split()[1])

    def _clone(self, source: str, target: str, commit: str) -> None:
        _remove(target)
        self.run("clone", "-q", "--shared", "--no-checkout", source, target)
        clone = self._run.git_in(target, target)
        if origin := self._run.git_in(source, source).setting("remote.origin.url"):
            clone.run("remote", "set-url", "origin", origin)
        if not clone.commit(commit):
            clone.run("fetch", "-q", "origin")
        clone.run(*NO_HOOKS, "checkout", "-q", "--detach", commit)
        self._lend_submodules(source, target)


class Trees:
    def __init__(self, run: Run, command: str) -> None:
        """Each `command` runs alone, so all of its worktrees are this process's, or left over."""
        self._run = run
        self._prefix = f"plansync-{run.name}-{command}-"
        self.environment = Environment(run)
        cache = os.path.realpath(user_cache_dir("plansync", appauthor=False))
        self.folder = os.path.join(cache, f"{command}-{digest(run.folder)}")

    @cached_property
    def included(self) -> list[str]:
        """The ignored files that `.worktreeinclude` names."""
        top = self._run.checkout.top
        if not os.path.isfile(os.path.join(top, _INCLUDED)):
            return []
        git = self._run.git_in(top, top)
        named = git.files("--others", "--ignored", f"--exclude-from={_INCLUDED}", under=[""])
        return sorted(git.ignored(named))

    def add(self, commit: str, worker: int = LANDING) -> Worktree:
        run = self._run
        tree = self.named(self._prefix + files.unique()[:6], worker)
        # git-crypt looks for its keys in each worktree's own git folder.
        keys = os.path.join(run.checkout.git_dir, "git-crypt")
        later = ["--no-checkout"] if os.path.isdir(keys) else []
        with run.locked("worktrees"):  # git trips over a worktree that is half made.
            os.makedirs(self.folder, mode=0o700, exist_ok=True)
            run.git.run(*NO_HOOKS, "worktree", "add", *later, "--detach", tree.top, commit)
        if later:
            shutil.copytree(keys, os.path.join(tree.git_dir, "git-crypt"))
            tree.reset(commit)
        return tree

    def named(self, name: str, worker: int = LANDING) -> Worktree:
        return Worktree(self._run, self, name, worker)

    @contextmanager
    def borrowed(self, commit: str, worker: int = LANDING) -> Iterator[Worktree]:
        tree = self.add(commit, worker)
        try:
            yield tree
        finally:
            self.remove(tree)

    def remove(self, tree: Worktree) -> None:
        """`git worktree prune` would also forget the user's worktrees on unmounted disks."""
        with self._run.locked("worktrees"):
            _remove(tree.git_dir)
        _remove(tree.top)
        _remove(f"{tree.top}.env")

    def remove_all(self, *, but: Collection[str]) -> None:
        known_to_git = os.path.join(self._run.checkout.common_dir, "worktrees")
        for name in {*files.names(known_to_git), *files.names(self.folder)}:
            if name.startswith(self._prefix) and name not in but:
                self.remove(self.named(name))
        files.remove_if_empty(known_to_git)
        files.remove_if_empty(self.folder)


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not os.path.lexists(folder):
        return
    for parent, folders, names in os.walk(folder):  # Some tools make their files read-only.
        for path in (os.path.join(parent, name) for name in folders + names):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
