"""`work --push`: the remote's branch decides what has landed, and the local one follows it."""

import threading
from contextlib import suppress

from plansync.engine.sync import sync
from plansync.errors import UsageError
from plansync.git.network import Network, Refused
from plansync.git.repository import FATAL
from plansync.history.documents import has_conflict_markers
from plansync.storage import files
from plansync.work.branch import LocalBranch
from plansync.work.site import Site
from plansync.work.stops import Moved, NeedsAPerson
from plansync.work.trees import Trees

_REFUSALS_THAT_ARE_FINAL = 3


class PushedBranch:
    def __init__(self, site: Site, local: LocalBranch, trees: Trees) -> None:
        self._site = site
        self._local = local
        self._trees = trees
        self._lock = threading.Lock()
        git = site.git
        remote = (
            site.config.claims.remote or git.setting(f"branch.{site.branch}.remote") or "origin"
        )
        if remote not in git.text("remote").split():
            raise UsageError(f"--push needs a remote, and there is none called {remote}.")
        self._network = Network(git, remote, site.config.claims.timeout)

    def fetch(self) -> str | None:
        tracking = f"refs/remotes/{self._network.remote}/{self._site.branch}"
        return self._network.fetch_branch(self._site.branch, into=tracking)

    def latest(self) -> str:
        with self._lock:
            while True:
                self._site.raise_if_stopping()
                with suppress(Moved):
                    return self._bring_together()

    def advance(self, old: str, new: str) -> None:
        with self._lock:
            self._push(old, new)
            # It has landed now. What keeps the local branch back comes up again in `latest`.
            with suppress(Moved, NeedsAPerson):
                self._local.advance(old, new)

    def _bring_together(self) -> str:
        git = self._site.git
        theirs = self.fetch()
        ours = self._local.latest()
        if theirs and not git.is_ancestor(theirs, ours):
            joined = theirs if git.is_ancestor(ours, theirs) else self._merged(ours, theirs)
            self._local.advance(ours, joined)
            ours = joined
        if ours != theirs:
            self._push(theirs, ours)
        return ours

    def _push(self, old: str | None, new: str) -> None:
        """Never by force, so the remote refuses it if another machine was first."""
        for _ in range(_REFUSALS_THAT_ARE_FINAL):
            try:
                self._network.push(new, f"refs/heads/{self._site.branch}")
                return
            except Refused as error:
                refusal = error
            now = self.fetch()
            if now and self._site.git.is_ancestor(new, now):
                return
            if now != old:
                raise Moved
        raise NeedsAPerson(f"The push was refused. {refusal}", code="push-refused")

    def _merged(self, ours: str, theirs: str) -> str:
        """The user's commits stay as they are, so they are merged and not rebased."""
        with self._trees.borrowed(theirs) as tree:
            tree.run("merge", "--no-ff", "--no-commit", ours, allow=(1, FATAL))
            conflicts = tree.run("diff", "--name-only", "-z", "--diff-filter=U").split("\0")[:-1]
            with self._site.workspace(tree.root) as workspace:
                mended = sync(workspace, restore=False, drop_due=False, progress=None).changed
            unmended = [
                path
                for path in conflicts
                if path.removeprefix(tree.git.prefix) not in mended
                or has_conflict_markers(files.read(f"{tree.top}/{path}") or b"")
            ]
            if unmended or not tree.git.commit("MERGE_HEAD"):
                raise NeedsAPerson(
                    f"{self._site.branch} conflicts with {self._network.remote}'s "
                    f"({', '.join(unmended) or 'no common commit'}). Pull, and run this again.",
                    code="diverged",
                )
            tree.run("add", "-A")
            tree.run("commit", "-q", "-m", f"Merge local commits into {self._site.branch}")
            return tree.run("rev-parse", "HEAD")
