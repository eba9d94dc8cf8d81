"""The branches and the stash, which an agent's worktree shares with the user's checkout."""

import os
from collections.abc import Collection
from contextlib import suppress

from plansync.core import files
from plansync.core.checkout import branch_of
from plansync.core.errors import PlansyncError, StorageError
from plansync.work.run import NO_HOOKS, NeedsAPerson, Run
from plansync.work.worktrees import Worktree

_BRANCHES = "refs/heads/"
_STASH = "refs/stash"


class SharedRefs:
    def __init__(self, run: Run, tree: Worktree) -> None:
        """Call this before the agent starts."""
        self._run = run
        self._tree = tree
        self._refs = run.git.text("for-each-ref", "--format=%(refname)", _BRANCHES, _STASH).split()
        self._stashed = self._stash() if _STASH in self._refs else {}

    def require_off_the_landing_branch(self) -> None:
        branch = self._run.branch
        if branch_of(self._tree.top) == branch:
            raise NeedsAPerson(
                f"An agent has checked out {branch}, so it may have committed there with no check. "
                "Look at that branch's latest commits, and run this again.",
                code="in-the-way",
            )

    def how_it_strayed(self, base: str) -> str | None:
        """On another commit, all that differs there would count as the agent's change."""
        branch = branch_of(self._tree.top)
        if branch and self._existed(branch):
            return f"it switched to the branch {branch}"
        head = self._tree.git.commit("HEAD")
        if not (head and self._tree.git.is_ancestor(base, head)):
            return "it left or rewrote the commit that it started on"
        return None

    def restore_popped_stash(self, changed: Collection[str]) -> bool:
        """Returns whether the agent had popped any. One that is not in its change, the user has."""
        if not self._stashed:
            return False
        git = self._run.git
        left = self._stash()
        gone = [commit for commit in reversed(self._stashed) if commit not in left]
        popped = [commit for commit in gone if not self._paths_in(commit).isdisjoint(changed)]
        popped = [commit for commit in popped if not self._is_in_the_checkout(commit)]
        for commit in popped:
            git.run(*NO_HOOKS, "stash", "store", "-m", self._stashed[commit], commit)
        return bool(popped)

    def delete_its_own_branch(self) -> None:
        branch = branch_of(self._tree.top)
        if branch and not self._existed(branch):
            with suppress(PlansyncError):
                self._run.git.run("update-ref", "-d", _BRANCHES + branch)

    def _existed(self, branch: str) -> bool:
        """A person may have made it since. To make a branch, and go there, moves no commit."""
        log = os.fsdecode(files.read(f"{self._tree.git_dir}/logs/HEAD") or b"")
        visits = [line.split() for line in log.splitlines() if line.endswith(f" to {branch}")]
        return _BRANCHES + branch in self._refs or any(old != new for old, new, *_ in visits[:1])

    def _stash(self) -> dict[str, str]:
        """Each entry's commit, with its message. The newest is first."""
        lines = self._run.git.text("stash", "list", "--format=%H %gs").splitlines()
        entries = (line.partition(" ") for line in lines)
        return {commit: message for commit, _, message in entries}

    def _is_in_the_checkout(self, stash: str) -> bool:
        patch = self._run.git.run("diff-tree", "-p", "--binary", f"{stash}^", stash)
        try:
            self._run.git.run("apply", "--reverse", "--check", feed=patch)
        except StorageError:
            return False
        return True

    def _paths_in(self, stash: str) -> set[str]:
        git = self._run.git_in(self._run.git.top, self._run.git.top)
        paths = set(git.changes_between(f"{stash}^", stash))
        if untracked := git.commit(f"{stash}^3"):
            paths.update(git.changes_between(None, untracked))
        return paths
