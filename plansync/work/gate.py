"""The worktree in which changes are checked and committed. No agent ever touches it."""

import os

from plansync.engine import processes
from plansync.engine.verify import CannotStart, Command, how_it_failed, run_checks, telling_line
from plansync.errors import StorageError
from plansync.history.records import Verification
from plansync.text import printable, utf8
from plansync.work.site import NO_HOOKS, NO_UPKEEP, Site
from plansync.work.stops import Conflict
from plansync.work.trees import Tree

_COMMIT = ("commit", "-q", "--allow-empty", "--cleanup=whitespace", "-F", "-")
_OUTPUT_KEPT = 8000


class Rejected(Exception):
    """The code has failed. The message follows "Success was claimed, but"."""

    def __init__(self, message: str, verification: Verification | None = None) -> None:
        super().__init__(message)
        self.verification = verification


class Gate:
    def __init__(self, site: Site, tree: Tree) -> None:
        self._site = site
        self._tree = tree
        self.root = tree.root
        # Relative to the worktree, this path would miss what Husky generates.
        self._hooks = site.git.git_path("hooks")

    def reset(self, commit: str) -> None:
        self._tree.end_processes()
        self._tree.reset(commit)

    def take(self, change: str | None) -> None:
        if change is None:
            return
        try:
            self._tree.run("cherry-pick", "--no-commit", change)
        except StorageError as error:
            conflicts = self._tree.run("diff", "--name-only", "--diff-filter=U").splitlines()
            self._tree.run("reset", "-q", "--hard")
            if not conflicts:
                raise
            raise Conflict(", ".join(conflicts[:5])) from error

    def check(self, checks: list[Command], variables: dict[str, str]) -> Verification | None:
        """Raises `Rejected`. Whatever the check does to tracked files is undone."""
        tree = self._tree
        staged = tree.run("write-tree")
        timeout = self._site.config.verify.timeout
        if failure := tree.set_up():
            raise Rejected(how_it_failed(failure, timeout, what="setup"), failure)
        try:
            verification = self._run(checks, variables) if checks else None
        except CannotStart as error:
            raise Rejected(f"the check can no longer start. {error}") from error
        if verification and not verification.has_passed:
            raise Rejected(how_it_failed(verification, timeout), verification)
        tree.end_processes()
        tree.run("read-tree", "--reset", "-u", staged)
        return verification

    def _run(self, checks: list[Command], variables: dict[str, str]) -> Verification:
        try:
            with self._site.workspace(self.root) as workspace:
                return run_checks(workspace, checks, self.root, self._tree.variables(**variables))
        finally:
            self._site.raise_if_stopping()

    def stage(self, paths: list[str]) -> None:
        """A record lands even if an agent's `.gitignore` hides it. Its task would run again."""
        git = self._tree.git
        records = {path for path in paths if path.startswith(f"{self._site.layout.executions}/")}
        ignored = git.ignored(paths) - records
        if ignored:
            ignored -= set(git.files(under=ignored))
        names = "".join(f"{git.prefix}{path}\0" for path in paths if path not in ignored)
        update = ("update-index", "--add", "--remove", "-z", "--stdin")
        git.run(*NO_HOOKS, *update, feed=os.fsencode(names))

    def commit(self, message: str) -> str:
        self._tree.git.run(*NO_HOOKS, *_COMMIT, feed=utf8(message))
        return self._tree.run("rev-parse", "HEAD")

    def commit_with_hooks(self, message: str) -> tuple[str, bool]:
        """Also says whether a hook has changed what is committed, as a formatter does."""
        tree = self._tree
        staged = tree.run("write-tree")
        command = ["git", *NO_UPKEEP, "-c", f"core.hooksPath={self._hooks}", *_COMMIT]
        timeout = self._site.config.verify.timeout
        ended = processes.run(command, tree.top, tree.variables(), timeout, feed=utf8(message))
        self._site.raise_if_stopping()
        if ended.exit_code != 0:
            output = self._site.scrubber.text(printable(ended.output))[-_OUTPUT_KEPT:]
            refusal = Verification("git commit", ended.exit_code, 0, output)
            raise Rejected(f"a commit hook refused it. {telling_line(output)}".strip(), refusal)
        commit, committed = tree.run("rev-parse", "HEAD", "HEAD^{tree}").split()
        return commit, committed != staged
