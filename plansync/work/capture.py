"""Reading an agent's worktree into git, whatever the agent has staged or committed there."""

import os
import shutil
from collections.abc import Iterable

from plansync.core.git import FATAL, NOTHING_FOUND
from plansync.work.entries import Entry
from plansync.work.run import NO_HOOKS, Run, nul_separated
from plansync.work.worktrees import Worktree

_SOME_FILES_FAILED = 1
_ANY_LINE_ENDINGS = ("-c", "core.safecrlf=false")


class Capture:
    """It uses an index of its own. Paths are from the top of the repository."""

    def __init__(self, run: Run, tree: Worktree) -> None:
        self._run = run
        self._tree = tree
        index = os.path.join(tree.git_dir, "plansync-index")
        if not os.path.exists(index):
            shutil.copy2(os.path.join(tree.git_dir, "index"), index)
        self._as_the_agent_sees_it = run.git_in(tree.top, tree.top).with_variables(
            GIT_DIR=tree.git_dir, GIT_WORK_TREE=tree.top
        )
        self.git = self._as_the_agent_sees_it.with_variables(GIT_INDEX_FILE=index)

    def untracked(self) -> list[str]:
        """Ignored files too."""
        return self.git.files("--others", under=[""])

    def take_in_all(self) -> str:
        """Returns the id of the tree."""
        add = (*_ANY_LINE_ENDINGS, "add", "-A", "--ignore-errors")
        self.git.run(*NO_HOOKS, *add, allow=[_SOME_FILES_FAILED])
        return self.git.text("write-tree")

    def take_in_forced_files(self, base: str) -> None:
        """An ignored file that the agent has added with `git add -f` is meant to land."""
        staged = self._as_the_agent_sees_it.changes(base, staged=True)
        added = [path for path, change in staged.items() if change.old is None]
        files = [path for path in added if os.path.isfile(os.path.join(self._tree.top, path))]
        if files:
            update = (*_ANY_LINE_ENDINGS, "update-index", "--add", "--replace", "-z", "--stdin")
            self.git.run(*NO_HOOKS, *update, feed=nul_separated(files))

    def left_behind(self) -> set[str]:
        """What `take_in_all` could not take, such as edits inside a submodule."""
        new = self.git.files("--others", "--exclude-standard", under=[""])
        edited = self.git.text("diff", "--name-only", "-z", "--ignore-submodules=none")
        return {*new, *edited.split("\0")[:-1]}

    def is_only_here(self, path: str, entry: Entry) -> bool:
        """git stores only the id of a nested repository's commit, which goes with the worktree."""
        if not entry.is_a_repository:
            return False
        listing = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$")
        if f"\n{path}\0" not in self.git.text(*listing, allow=[NOTHING_FOUND]):
            return True
        folder = os.path.join(self._tree.top, path)
        inner = self._run.git_in(folder, folder)
        return not inner.text("branch", "-r", "--contains", entry.object_id, allow=[FATAL])

    def take_in_as_plain_folders(self, repositories: Iterable[str]) -> str:
        """So that their files are kept. Returns the id of the tree."""
        for number, path in enumerate(repositories):
            inner = os.path.join(self._tree.top, path, ".git")
            if os.path.lexists(inner):
                shutil.move(inner, os.path.join(self._tree.git_dir, f"nested-{number}"))
                self.git.run(*NO_HOOKS, "update-index", "--force-remove", "--", path.rstrip("/"))
        return self.take_in_all()

    def messages_since(self, base: str) -> list[str]:
        log = ("log", "-z", "--reverse", "--format=%B", f"{base}..HEAD", "--")
        return [text.strip() for text in self.git.text(*log, allow=[FATAL]).split("\0") if text]
