"""The branch that work lands on. It only ever moves forward.

A landing goes to a ref of the run's own. The branch and its checkout follow when that is safe.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from msgspec import Struct

from plansync.commands.transaction import Transaction
from plansync.commands.upkeep import restore_ticks, sync
from plansync.commands.writing import open_transaction
from plansync.core import files
from plansync.core.checkout import branch_of, worktrees_of
from plansync.core.errors import PlansyncError, StorageError, UsageError, explain
from plansync.core.git import FATAL
from plansync.core.text import one_line
from plansync.records.documents import has_conflict_markers
from plansync.reports.last_run import RunNote
from plansync.work.checkout import Checkout, InTheWay
from plansync.work.own_changes import commit_of_own_changes, uncommitted_changes
from plansync.work.run import NO_HOOKS, Conflict, Moved, NeedsAPerson, Run, some_of
from plansync.work.worktrees import Worktree

_SECONDS_FOR_A_BRIEF_OBSTACLE = 15
_SECONDS_THAT_GIT_LOCKS_A_REF = 2


class Branch(Protocol):
    def latest(self) -> str:
        """The commit that the next attempt, or the next landing, starts from."""

    def advance(self, old: str, new: str) -> None:
        """Raises `Moved` if `old` is no longer the latest."""


class Tips(Struct, frozen=True):
    branch: str
    landed: str | None  # What the branch has yet to reach.
    fork: str | None  # The branch's last commit that `landed` has.


class LocalBranch:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._git = run.git
        self._ref = f"refs/heads/{run.branch}"
        self.own_ref = f"{run.own_refs}/landed"
        self._fork_ref = f"{run.own_refs}/fork"
        self.obstacle: InTheWay | None = None

    def create_if_new(self, commit: str) -> None:
        if self._git.commit(self._ref):
            return
        try:
            self._git.run(*NO_HOOKS, "branch", "--no-track", "--", self._run.branch, commit)
        except StorageError as error:
            raise UsageError(f"The branch could not be made: {error}") from error

    def tips(self) -> Tips:
        refs = (self._ref, self.own_ref, self._fork_ref)
        listing = self._git.text("for-each-ref", "--format=%(refname) %(objectname)", *refs)
        found = dict(line.split() for line in listing.splitlines())
        if self._ref not in found:
            raise NeedsAPerson(f"The branch {self._run.branch} has gone.", code="in-the-way")
        return Tips(found[self._ref], found.get(self.own_ref), found.get(self._fork_ref))

    def latest(self) -> str:
        with self._run.locked("branch"):
            tips = self._caught_up()
        return tips.landed or tips.branch

    def advance(self, old: str, new: str, merged_in: str | None = None) -> None:
        with self._run.locked("branch"):
            tips = self._caught_up()
            if (tips.landed or tips.branch) != old:
                raise Moved
            fork = merged_in or tips.fork or tips.branch
            self._update_refs(f"update {self._fork_ref} {fork}", f"update {self.own_ref} {new}")
            self._follow(Tips(tips.branch, new, fork))

    def commit_to_merge(self) -> str | None:
        """The branch's tip, if a person has committed there while it was behind."""
        tips = self.tips() if self.obstacle else None
        if not (tips and tips.landed) or self._was_rewritten(tips):
            return None
        return None if self._git.is_ancestor(tips.branch, tips.landed) else tips.branch

    def finish(self) -> RunNote | None:
        """What a person must do, if the branch stays behind."""
        deadline = time.monotonic() + _SECONDS_FOR_A_BRIEF_OBSTACLE
        while self.obstacle and self.obstacle.is_brief and time.monotonic() < deadline:
            if self._run.stopping.wait(0.25):
                break
            self.latest()
        tips = self.tips()
        if tips.landed is None:
            return None
        message = f"{self._run.branch} could not follow what has landed: {self.obstacle}."
        command = f"git merge {self.own_ref}"
        if self._was_rewritten(tips):
            pick = f"git cherry-pick --no-merges {self._fork_ref}..{self.own_ref}"
            command = f"{pick} && git update-ref -d {self.own_ref}"
        return RunNote(self._run.branch, message, command)

    def clear_stale_locks(self) -> None:
        """git holds these for a moment only, unless it is killed."""
        common = self._run.checkout.common_dir
        own = [
            f"{top}/{name}"
            for top, _, names in os.walk(f"{common}/refs/plansync")
            for name in names
        ]
        shared = [f"{common}/{self._ref}.lock", f"{common}/packed-refs.lock"]
        heads = [f"{git_dir}/HEAD.lock" for git_dir in worktrees_of(common)]
        locks = [path for path in own + shared + heads if path.endswith(".lock")]
        if held := list(filter(os.path.exists, locks)):
            began = time.time()
            time.sleep(_SECONDS_THAT_GIT_LOCKS_A_REF)
            for path in held:
                with suppress(OSError):
                    if os.path.getmtime(path) < began:
                        os.unlink(path)
        with self._run.locked("branch"), suppress(InTheWay):
            if checkout := self._checkout_that_has_it():
                checkout.clear_our_lock()

    def _caught_up(self) -> Tips:
        tips = self.tips()
        if tips.landed and not self._follow(tips):
            return tips
        self.obstacle = None
        return Tips(
            self._with_own_changes(self.tips().branch if tips.landed else tips.branch), None, None
        )

    def _follow(self, tips: Tips) -> bool:
        """Returns whether the branch has all that has landed now."""
        assert tips.landed
        try:
            in_common = self._git.merge_base(tips.branch, tips.landed)
            if in_common != tips.landed:
                if self._was_rewritten(tips):
                    raise InTheWay("its history was rewritten meanwhile")
                if in_common != tips.branch:
                    raise InTheWay("it has commits that do not fit with that")
                self._move(tips.branch, tips.landed)
            self._update_refs(f"delete {self.own_ref}", f"delete {self._fork_ref}")
            self.obstacle = None
        except InTheWay as obstacle:
            self.obstacle = obstacle
        except (OSError, PlansyncError) as error:
            cause = explain(error) if isinstance(error, OSError) else str(error)
            self.obstacle = InTheWay(one_line(cause, 300).rstrip("."), is_brief=".lock" in cause)
        return self.obstacle is None

    def _was_rewritten(self, tips: Tips) -> bool:
        """A commit that a person has amended or dropped must not come back."""
        return bool(tips.fork and not self._git.is_ancestor(tips.fork, tips.branch))

    def _move(self, old: str, new: str) -> None:
        checkout = self._checkout_that_has_it()
        if checkout is None:
            self._git.run(*NO_HOOKS, "update-ref", "-m", "plansync work", self._ref, new, old)
            return
        with self._no_command_writing(checkout) as transaction:
            checkout.move(old, new)
            if checkout.has_merged:  # An editor may have saved the plan as it was before a tick.
                restore_ticks(transaction)
                transaction.needs_deriving = True

    def _with_own_changes(self, tip: str) -> str:
        run = self._run
        if not (run.lands_in_the_checkout and uncommitted_changes(run).own):
            return tip
        checkout = Checkout(run, run.checkout.top)
        with suppress(InTheWay, StorageError), self._no_command_writing(checkout) as transaction:
            if commit := commit_of_own_changes(run, transaction.workspace, tip):
                checkout.move(tip, commit)
                return commit
        return tip

    @contextmanager
    def _no_command_writing(self, checkout: Checkout) -> Iterator[Transaction]:
        with (
            self._run.workspace(checkout.layout.root) as workspace,
            open_transaction(workspace, tidy=False) as transaction,
        ):
            yield transaction

    def _checkout_that_has_it(self) -> Checkout | None:
        for git_dir, top in worktrees_of(self._run.checkout.common_dir).items():
            if _is_being_rebased(git_dir, self._ref):
                raise InTheWay(f"it is being rebased in {top}")
            if branch_of(top) == self._run.branch:
                return Checkout(self._run, top)
        return None

    def _update_refs(self, *commands: str) -> None:
        feed = "".join(f"{command}\n" for command in commands).encode()
        self._git.run(*NO_HOOKS, "update-ref", "--stdin", feed=feed)


def merge_in(run: Run, tree: Worktree, other: str, message: str) -> str:
    """People's commits stay as they are, so they are merged and not rebased. Raises `Conflict`."""
    tree.run("merge", "--no-ff", "--no-commit", other, allow=(1, FATAL))
    conflicts = tree.run("diff", "--name-only", "-z", "--diff-filter=U").split("\0")[:-1]
    with run.workspace(tree.root) as workspace:
        mended = sync(workspace, restore=False, drop_due=False, progress=None).changed
    unmended = [
        path
        for path in conflicts
        if path.removeprefix(tree.git.prefix) not in mended
        or has_conflict_markers(files.read(f"{tree.top}/{path}") or b"")
    ]
    if unmended or not tree.git.commit("MERGE_HEAD"):
        raise Conflict(some_of(unmended) or "no common commit")
    tree.run("add", "-A")
    tree.run("commit", "-q", "-m", message)
    return tree.run("rev-parse", "HEAD")


def _is_being_rebased(git_dir: str, ref: str) -> bool:
    names = [files.read(f"{git_dir}/rebase-{kind}/head-name") for kind in ("merge", "apply")]
    return any(name and os.fsdecode(name).strip() == ref for name in names)
