"""The branch that work lands on. It only ever moves forward."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from plansync.engine.writing import open_transaction
from plansync.errors import StorageError, UsageError
from plansync.git import locate
from plansync.git.branches import branch_of
from plansync.git.repository import FATAL, Repository
from plansync.storage import files
from plansync.text import one_line
from plansync.work import own_changes
from plansync.work.site import NO_HOOKS, Site
from plansync.work.stops import Moved, NeedsAPerson

_FAST_FORWARD = ("merge", "-q", "--ff-only", "--no-overwrite-ignore", "--no-verify-signatures")
_AS_IT_IS = ("-c", "merge.autoStash=false", "-c", "submodule.recurse=false")


class Branch(Protocol):
    def latest(self) -> str:
        """The commit that the next attempt, or the next landing, starts from."""

    def advance(self, old: str, new: str) -> None:
        """Raises `Moved` if the branch is no longer at `old`."""


class LocalBranch:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._ref = f"refs/heads/{site.branch}"
        self._lock = threading.Lock()
        self._move_file = os.path.join(site.folder, "moving")

    def create_if_new(self, commit: str) -> None:
        git = self._site.git
        if git.commit(self._ref):
            return
        try:
            git.run(*NO_HOOKS, "branch", "--no-track", "--", self._site.branch, commit)
        except StorageError as error:
            raise UsageError(f"The branch could not be made: {error}") from error

    def latest(self) -> str:
        with self._own_changes_committed():
            return self.tip()

    def tip(self) -> str:
        tip = self._site.git.commit(self._ref)
        if tip is None:
            raise NeedsAPerson(f"The branch {self._site.branch} has gone.", code="in-the-way")
        return tip

    def advance(self, old: str, new: str) -> None:
        with self._own_changes_committed():
            if self.tip() != old:
                raise Moved
            try:
                self._move(old, new)
            except StorageError as error:
                if self.tip() != old:
                    raise Moved from error
                raise self._in_the_way(one_line(str(error), 400)) from error

    @contextmanager
    def _own_changes_committed(self) -> Iterator[None]:
        """It holds the project's lock, so that no command writes while the checkout changes."""
        site = self._site
        with self._lock:
            if not site.lands_in_the_checkout or _is_unfinished(site.checkout.git_dir):
                yield
                return
            with site.workspace(site.layout.root) as home, open_transaction(home, tidy=False):
                with suppress(StorageError):  # Then they are in the way, which is reported.
                    own_changes.commit(site)
                yield

    def _move(self, old: str, new: str) -> None:
        git = self._checkout_that_has_it()
        if git is None:
            self._site.git.run(*NO_HOOKS, "update-ref", "-m", "plansync work", self._ref, new, old)
            return
        if blocking := _changed_in_both(git, old, new):
            raise self._in_the_way(f"{', '.join(blocking)} has changes that are not committed.")
        files.write(self._move_file, f"{old} {new}".encode(), self._site.folder)
        try:
            no_options = f"branch.{self._site.branch}.mergeOptions="
            git.run(*NO_HOOKS, *_AS_IT_IS, "-c", no_options, *_FAST_FORWARD, new)
        finally:
            files.discard(self._move_file)

    def recover(self) -> None:
        """After a power cut, a checkout may hold some files of a commit that never landed."""
        old, _, new = (files.read(self._move_file) or b"").decode().partition(" ")
        git = self._checkout_that_has_it() if new else None
        if git and self.tip() == old and git.commit(new):
            arrived = git.changes_between(old, new).keys() - _differing_on_disk(git, old, new)
            for path in arrived:
                git.run(*NO_HOOKS, "reset", "-q", old, "--", git.pathspec(path))
                files.discard(os.path.join(git.top, path))
                git.run(*NO_HOOKS, "checkout-index", "-q", "--", path, allow=[1, FATAL])
        files.discard(self._move_file)

    def _checkout_that_has_it(self) -> Repository | None:
        site = self._site
        for git_dir, top in locate.worktrees(site.checkout.common_dir).items():
            if _is_being_rebased(git_dir, self._ref):
                raise self._in_the_way(f"it is being rebased in {top}.")
            if branch_of(top) == site.branch:
                return site.git_in(top, top)
        return None

    def _in_the_way(self, cause: str) -> NeedsAPerson:
        message = f"{self._site.branch} cannot move: {cause}"
        advice = "Clear the way, and run this again. Finished attempts are kept, and land then."
        return NeedsAPerson(f"{message} {advice}", code="in-the-way")


def _changed_in_both(git: Repository, old: str, new: str) -> list[str]:
    """git would refuse most of these too, but not a file that the user has deleted."""
    landing = git.changes_between(old, new)
    new_files = [path for path in landing if landing[path].old is None]
    untracked = [path for path in new_files if os.path.isfile(os.path.join(git.top, path))]
    edited = git.text("diff", "--name-only", "-z", "--no-renames", "HEAD", "--").split("\0")
    return sorted({*untracked, *(landing.keys() & set(edited))})


def _differing_on_disk(git: Repository, old: str, new: str) -> set[str]:
    paths = list(git.changes_between(old, new))
    contents = git.blobs([f"{new}:{path}" for path in paths])
    pairs = zip(paths, contents, strict=True)
    return {path for path, data in pairs if files.read(os.path.join(git.top, path)) != data}


def _is_being_rebased(git_dir: str, ref: str) -> bool:
    names = [files.read(f"{git_dir}/rebase-{kind}/head-name") for kind in ("merge", "apply")]
    return any(name and os.fsdecode(name).strip() == ref for name in names)


def _is_unfinished(git_dir: str) -> bool:
    """A commit would conclude the user's merge, and wrongly."""
    marks = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "SQUASH_MSG")
    return any(os.path.exists(os.path.join(git_dir, mark)) for mark in marks)
