"""The run's worktrees.

They lie in the temporary folder. Inside the project, tools that look upward would find the user's
uncommitted files, and agents refuse to edit anything under `.git`.
"""

import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from plansync.engine.verify import run_check
from plansync.history.records import Verification
from plansync.storage import files
from plansync.storage.layout import PRIVATE
from plansync.work.site import NO_HOOKS, Site


class Tree:
    def __init__(self, site: Site, top: str) -> None:
        self._site = site
        self.top = top
        self.name = os.path.basename(top)
        self.root = os.path.normpath(os.path.join(top, site.git.prefix))
        self.git_dir = os.path.join(site.checkout.common_dir, "worktrees", self.name)
        self.git = site.git_in(self.root, top)

    def run(self, *arguments: str, allow: tuple[int, ...] = ()) -> str:
        """A git command, without hooks."""
        return self.git.text(*NO_HOOKS, *arguments, allow=allow)

    def reset(self, commit: str) -> None:
        """Ignored files go too. plansync's caches stay."""
        files.discard(os.path.join(self.git_dir, "index.lock"))  # A killed hook may have left it.
        self.run("checkout", "-q", "-f", "--detach", commit)
        self.run("clean", "-qffdx", "-e", f"{PRIVATE}/")

    def variables(self, **others: str) -> dict[str, str]:
        """For a command that runs here."""
        return {"PWD": self.root, **self._site.children.labelled(self.name), **others}

    def set_up(self) -> Verification | None:
        """How `[work] setup` failed, if it did."""
        command = self._site.settings.setup
        if not command:
            return None
        with self._site.workspace(self.root) as workspace:
            outcome = run_check(workspace, command, self.root, self.variables())
        self._site.raise_if_stopping()
        return None if outcome.has_passed else outcome

    def end_processes(self) -> None:
        self._site.children.end(self.name)


class Trees:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._numbers = count(1)
        self._lock = threading.Lock()  # git trips over a worktree that is half made.
        self.folder = os.path.join(
            os.path.realpath(tempfile.gettempdir()), _name(site, site.run_id)
        )

    def add(self, commit: str) -> Tree:
        with self._lock:
            os.makedirs(self.folder, mode=0o700, exist_ok=True)
            top = f"{self.folder}/{_name(self._site, str(next(self._numbers)))}"
            self._site.git.run(*NO_HOOKS, "worktree", "add", "--detach", top, commit)
        return Tree(self._site, top)

    @contextmanager
    def borrowed(self, commit: str) -> Iterator[Tree]:
        tree = self.add(commit)
        try:
            yield tree
        finally:
            tree.end_processes()
            with self._lock:
                _remove(tree.git_dir)
            _remove(tree.top)


def remove_all(site: Site, folder: str) -> None:
    """`git worktree prune` would also forget the user's worktrees on disks that are not mounted."""
    known_to_git = os.path.join(site.checkout.common_dir, "worktrees")
    for name in files.names(known_to_git):
        if name.startswith(_name(site, "")):
            _remove(os.path.join(known_to_git, name))
    files.remove_if_empty(known_to_git)
    if os.path.basename(folder).startswith(_name(site, "")):
        _remove(folder)


def _name(site: Site, ending: str) -> str:
    return f"plansync-{site.name}-{ending}"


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
