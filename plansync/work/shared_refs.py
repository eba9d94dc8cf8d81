"""The branches and the stash, which an agent's worktree shares with the user's checkout."""

from collections.abc import Collection
from contextlib import suppress

from plansync.errors import PlansyncError
from plansync.git.branches import branch_of
from plansync.work.site import NO_HOOKS, Site
from plansync.work.stops import NeedsAPerson
from plansync.work.trees import Tree

_BRANCHES = "refs/heads/"
_STASH = "refs/stash"


class SharedRefs:
    def __init__(self, site: Site, tree: Tree) -> None:
        """Call this before the agent starts."""
        self._site = site
        self._tree = tree
        self._refs = site.git.text("for-each-ref", "--format=%(refname)", _BRANCHES, _STASH).split()
        self._stashed = self._stash() if _STASH in self._refs else {}

    def require_off_the_landing_branch(self) -> None:
        branch = self._site.branch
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
        git = self._site.git
        left = self._stash()
        gone = [commit for commit in reversed(self._stashed) if commit not in left]
        popped = [commit for commit in gone if not self._paths_in(commit).isdisjoint(changed)]
        for commit in popped:
            git.run(*NO_HOOKS, "stash", "store", "-m", self._stashed[commit], commit)
        return bool(popped)

    def delete_its_own_branch(self) -> None:
        branch = branch_of(self._tree.top)
        if branch and not self._existed(branch):
            with suppress(PlansyncError):
                self._site.git.run("update-ref", "-d", _BRANCHES + branch)

    def _existed(self, branch: str) -> bool:
        return _BRANCHES + branch in self._refs

    def _stash(self) -> dict[str, str]:
        """Each entry's commit, with its message. The newest is first."""
        lines = self._site.git.text("stash", "list", "--format=%H %gs").splitlines()
        entries = (line.partition(" ") for line in lines)
        return {commit: message for commit, _, message in entries}

    def _paths_in(self, stash: str) -> set[str]:
        git = self._site.git_in(self._site.git.top, self._site.git.top)
        paths = set(git.changes_between(f"{stash}^", stash))
        if untracked := git.commit(f"{stash}^3"):
            paths.update(git.changes_between(None, untracked))
        return paths
