"""Reading an agent's worktree into git, whatever the agent has staged or committed there."""

import os
import shutil
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from plansync.git.repository import FATAL, NOTHING_FOUND
from plansync.work.site import NO_HOOKS, Site
from plansync.work.trees import Tree

_MODE_OF_A_REPOSITORY = "160000"
_SOME_FILES_FAILED = 1


class Entry(NamedTuple):
    """A file as git stores it. For a deleted one, both are zeros."""

    mode: str
    object_id: str


class Capture:
    """It uses an index of its own. Paths are from the top of the repository."""

    def __init__(self, site: Site, tree: Tree) -> None:
        self._site = site
        self._top = tree.top
        index = os.path.join(tree.git_dir, "plansync-index")
        shutil.copy2(os.path.join(tree.git_dir, "index"), index)
        self._as_the_agent_sees_it = site.git_in(tree.top, tree.top).with_variables(
            GIT_DIR=tree.git_dir, GIT_WORK_TREE=tree.top
        )
        self.git = self._as_the_agent_sees_it.with_variables(GIT_INDEX_FILE=index)

    def untracked(self) -> list[str]:
        """Ignored files too."""
        return self.git.files("--others", under=[""])

    def take_in_all(self) -> str:
        """Returns the id of the tree."""
        add = ("-c", "core.safecrlf=false", "add", "-A", "--ignore-errors")
        self.git.run(*NO_HOOKS, *add, allow=[_SOME_FILES_FAILED])
        return self.git.text("write-tree")

    def take_in_forced_files(self, base: str) -> None:
        """An ignored file that the agent has added with `git add -f` is meant to land."""
        staged = self._as_the_agent_sees_it.changes(base, staged=True)
        added = [path for path, change in staged.items() if change.old is None]
        files = [path for path in added if os.path.isfile(os.path.join(self._top, path))]
        if files:
            update = ("-c", "core.safecrlf=false", "update-index", "--add", "--replace")
            self.git.run(*NO_HOOKS, *update, "-z", "--stdin", feed=_list_of(files))

    def left_behind(self) -> set[str]:
        """What `take_in_all` could not take, such as edits inside a submodule."""
        new = self.git.files("--others", "--exclude-standard", under=[""])
        edited = self.git.text("diff", "--name-only", "-z", "--ignore-submodules=none")
        return {*new, *edited.split("\0")[:-1]}

    def entries_changed(self, old: str, new: str) -> dict[str, Entry]:
        diff = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none")
        fields = self.git.text(*diff, old, new).split("\0")[:-1]
        entries = {}
        for summary, path in zip(fields[::2], fields[1::2], strict=True):
            _old_mode, mode, _old_id, object_id, _status = summary.split()
            entries[path] = Entry(mode, object_id)
        return entries

    def commit(self, entries: dict[str, Entry], base: str) -> str:
        """A commit on `base` that changes just these."""
        lines = [f"{entry.mode} {entry.object_id}\t{path}" for path, entry in entries.items()]
        self.git.run(*NO_HOOKS, "read-tree", base)
        self.git.run(*NO_HOOKS, "update-index", "-z", "--index-info", feed=_list_of(lines))
        tree = self.git.text("write-tree")
        return self.git.text("commit-tree", "--no-gpg-sign", "-p", base, "-m", "Change", tree)

    def repositories_only_here(self, entries: dict[str, Entry]) -> Iterator[str]:
        """git stores only the id of a nested repository's commit, which goes with the worktree."""
        for path, entry in entries.items():
            if entry.mode == _MODE_OF_A_REPOSITORY and not self._can_be_fetched(path, entry):
                yield path

    def _can_be_fetched(self, path: str, entry: Entry) -> bool:
        listing = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$")
        submodules = self.git.text(*listing, allow=[NOTHING_FOUND])
        if f"\n{path}\0" not in submodules:
            return False
        folder = os.path.join(self._top, path)
        inner = self._site.git_in(folder, folder)
        return bool(inner.text("branch", "-r", "--contains", entry.object_id, allow=[FATAL]))


def _list_of(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\0" for line in lines))
