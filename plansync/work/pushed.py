"""`work --push`: the remote's branch decides what has landed, and the local one follows it."""

import threading
from contextlib import suppress

from plansync.core.git import NOTHING_FOUND
from plansync.core.git_network import Refused
from plansync.work.branch import LocalBranch, merge_in
from plansync.work.run import Conflict, Moved, NeedsAPerson, Run
from plansync.work.worktrees import Trees

_REFUSALS_THAT_ARE_FINAL = 3


class PushedBranch:
    def __init__(self, run: Run, local: LocalBranch, trees: Trees) -> None:
        self._run = run
        self._local = local
        self._trees = trees
        self._lock = threading.Lock()
        self._network = run.network()
        self._network_for_pushes = run.network(for_a_branch=True)
        self._tracking = f"refs/remotes/{self._network.remote}/{run.branch}"

    def fetch(self) -> str | None:
        return self._network.fetch_branch(self._run.branch, into=self._tracking)

    def latest(self) -> str:
        with self._lock:
            while True:
                self._run.raise_if_stopping()
                with suppress(Moved):
                    return self._bring_together()

    def advance(self, old: str, new: str) -> None:
        with self._lock:
            self._push(old, new)
            # It has landed now. What keeps the local branch back comes up again in `latest`.
            with suppress(Moved, NeedsAPerson):
                self._local.advance(old, new)

    def _bring_together(self) -> str:
        git = self._run.git
        theirs = self.fetch()
        ours = self._local.latest()
        if ours == theirs:
            return ours
        if theirs and git.is_ancestor(ours, theirs):
            self._local.advance(ours, theirs)
            return theirs
        if theirs:
            self._require_nothing_withdrawn(ours, theirs)
        if theirs and not git.is_ancestor(theirs, ours):
            merged = self._merged(ours, theirs)
            self._local.advance(ours, merged)
            ours = merged
        self._push(theirs, ours)
        return ours

    def _require_nothing_withdrawn(self, ours: str, theirs: str) -> None:
        """A commit that someone has taken off the remote, such as a leak, must not come back."""
        git = self._run.git
        fork_point = ("merge-base", "--fork-point", self._tracking, ours)
        once_there = git.text(*fork_point, allow=[NOTHING_FOUND])
        if once_there and not git.is_ancestor(once_there, theirs):
            raise NeedsAPerson(
                f"{self._network.remote} no longer has {once_there[:7]}, which {self._run.branch} "
                "still has. Drop it with `git pull --rebase`, or push it, and run this again.",
                code="diverged",
            )

    def _push(self, old: str | None, new: str) -> None:
        """Never by force, so the remote refuses it if another machine was first."""
        for _ in range(_REFUSALS_THAT_ARE_FINAL):
            try:
                self._network_for_pushes.push(new, f"refs/heads/{self._run.branch}")
                return
            except Refused as error:
                refusal = error
            now = self.fetch()
            if now and self._run.git.is_ancestor(new, now):
                return
            if now != old:
                raise Moved
        advice = "If the branch is protected, use --pull-requests. Finished changes are kept."
        raise NeedsAPerson(f"The push was refused. {refusal} {advice}", code="push-refused")

    def _merged(self, ours: str, theirs: str) -> str:
        """The user's commits stay as they are, so they are merged and not rebased."""
        with self._trees.borrowed(theirs) as tree:
            try:
                return merge_in(
                    self._run, tree, ours, f"Merge local commits into {self._run.branch}"
                )
            except Conflict as conflict:
                raise NeedsAPerson(
                    f"{self._run.branch} conflicts with {self._network.remote}'s "
                    f"({conflict}). Pull, and run this again.",
                    code="diverged",
                ) from None
