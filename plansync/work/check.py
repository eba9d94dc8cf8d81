"""Running the checks in a worktree."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from plansync.commands.verify import CannotStart, Command, how_it_failed, run_checks
from plansync.records.record import Verification
from plansync.work.run import Run, some_of
from plansync.work.worktrees import SetupFailed, Worktree


class Rejected(Exception):
    """The code has failed. The message follows "Success was claimed, but"."""

    def __init__(self, message: str, verification: Verification | None = None) -> None:
        super().__init__(message)
        self.verification = verification


def doubt_about(edited: Sequence[str], failure: Rejected) -> str:
    return f"It passes only with its own edits to {some_of(edited)}. Without them, {failure}"


class Checker:
    """Threads share it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._timeout = run.config.verify.timeout
        self.green: set[str] = set()  # The commits that have passed in this run.

    def is_known_green(self, revision: str) -> bool:
        return self._run.git.commit(revision) in self.green

    @contextmanager
    def set_up(self, tree: Worktree) -> Iterator[None]:
        try:
            with tree.set_up():
                yield
        except SetupFailed as failure:
            message = how_it_failed(failure.outcome, self._timeout, what="setup")
            raise Rejected(message, failure.outcome) from None

    def check(
        self, tree: Worktree, checks: list[Command], variables: dict[str, str]
    ) -> Verification | None:
        """In a worktree that is set up. Raises `Rejected`."""
        if not checks:
            return None
        try:
            with self._run.workspace(tree.root) as workspace:
                outcome = run_checks(workspace, checks, tree.root, tree.variables(**variables))
        except CannotStart as error:
            raise Rejected(f"the check can no longer start. {error}") from error
        finally:
            self._run.raise_if_stopping()
        # The worktree will be gone when anyone reads this, and its path names the user.
        outcome = replace(outcome, output=outcome.output.replace(tree.top + os.sep, ""))
        if not outcome.has_passed:
            raise Rejected(how_it_failed(outcome, self._timeout), outcome)
        return outcome

    def failure_in(
        self, tree: Worktree, checks: list[Command], variables: dict[str, str]
    ) -> Rejected | None:
        try:
            with self.set_up(tree):
                self.check(tree, checks, variables)
        except Rejected as rejected:
            return rejected
        return None
