"""The worktree in which changes are checked and committed. No agent ever touches it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from plansync.commands.verify import Command, telling_line
from plansync.core import processes
from plansync.core.errors import UsageError
from plansync.core.text import printable, utf8
from plansync.records.record import Verification
from plansync.work.check import Checker, Rejected
from plansync.work.entries import differences, with_an_index
from plansync.work.run import NO_HOOKS, NO_UPKEEP, Run, nul_separated
from plansync.work.worktrees import Worktree

_COMMIT = ("commit", "-q", "--allow-empty", "--cleanup=whitespace", "-F", "-")
_OUTPUT_KEPT = 8000
_MOST_TRIES_OF_A_HOOK = 3


class RefusedByAHook(Rejected):
    pass


class LandingTree:
    def __init__(self, run: Run, tree: Worktree, checker: Checker) -> None:
        self._run = run
        self.tree = tree
        self.checker = checker
        # Relative to the worktree, this path would miss what Husky generates.
        self._hooks = run.git.git_path("hooks")

    def failure_of(
        self, commit: str, checks: list[Command], variables: dict[str, str] | None = None
    ) -> Rejected | None:
        self.tree.reset(commit)
        return self.checker.failure_in(self.tree, checks, variables or {})

    def check(
        self, checks: list[Command], variables: dict[str, str], own: Collection[str]
    ) -> Verification | None:
        """Of what is staged. If it mends the change's `own` files, they must pass again as mended.

        Whatever else it does to tracked files is undone.
        """
        tree = self.tree
        staged = tree.run("write-tree")
        by_setup = self._edited() if self._run.settings.setup else set()
        own = set(own) - by_setup
        try:
            verification = self.checker.check(tree, checks, variables)
            is_settled = self._edited().isdisjoint(own)
        except Rejected:
            if self._edited().isdisjoint(own):
                raise
            is_settled = False
        if not is_settled:
            tree.run("read-tree", staged)
            self._update_the_index(self._edited() & own)
            staged = tree.run("write-tree")
            verification = self.checker.check(tree, checks, variables)
        tree.run("read-tree", "--reset", "-u", staged)
        return verification

    def put_back(self, paths: Collection[str], as_in: str) -> None:
        """In the index and on the disk."""
        tree = self.tree
        changed = differences(tree.git, as_in, tree.run("write-tree"))
        entries = {path: changed[path].old for path in paths if path in changed}
        with with_an_index(tree.git, tree.git_dir, tree.run("write-tree"), entries) as apart:
            tree.run("read-tree", "--reset", "-u", apart.text("write-tree"))

    def stage(self, paths: list[str]) -> None:
        """A record lands even if an agent's `.gitignore` hides it. Its task would run again."""
        git = self.tree.git
        records = {path for path in paths if path.startswith(f"{self._run.layout.executions}/")}
        ignored = git.ignored(paths) - records
        if ignored:
            ignored -= set(git.files(under=ignored))
        self._update_the_index([git.prefix + path for path in paths if path not in ignored])

    def commit(self, message: str) -> str:
        self.tree.git.run(*NO_HOOKS, *_COMMIT, feed=utf8(message))
        return self.tree.run("rev-parse", "HEAD")

    def commit_with_hooks(self, message: str) -> tuple[str, bool]:
        """Also says whether a hook has changed what is committed, as a formatter does."""
        tree = self.tree
        checked = tree.run("write-tree")
        refusal = self._refusal_of(message)
        for _ in range(1, _MOST_TRIES_OF_A_HOOK if refusal else 0):
            self._update_the_index(self._mended_by_a_hook())
            with self._on_a_branch():
                refusal = self._refusal_of(message)
            if not (refusal and self._mended_by_a_hook()):
                break
        if refusal:
            cause = telling_line(refusal.output)
            raise RefusedByAHook(f"a commit hook refused it. {cause}".strip(), refusal)
        commit, committed = tree.run("rev-parse", "HEAD", "HEAD^{tree}").split()
        if committed == checked:
            return commit, False
        return self._without_files_that_a_hook_added(checked)

    def require_working_hooks(self, commit: str, subject: str) -> None:
        """One that refuses even an empty commit would fail every task."""
        self.tree.reset(commit)
        with self.checker.set_up(self.tree), self._on_a_branch():
            refusal = self._refusal_of(subject)
        if refusal:
            message = f'A commit hook refuses even an empty commit called "{subject}"'
            advice = "Mend the hook, or set [work] commit_subject. The finished change is kept."
            cause = telling_line(refusal.output).rstrip(".")
            raise UsageError(f"{message}: {cause}. {advice}", code="hook-refuses")

    def _refusal_of(self, message: str) -> Verification | None:
        tree = self.tree
        command = ["git", *NO_UPKEEP, "-c", f"core.hooksPath={self._hooks}", *_COMMIT]
        timeout = self._run.config.verify.timeout
        ended = processes.run(command, tree.top, tree.variables(), timeout, feed=utf8(message))
        self._run.raise_if_stopping()
        if ended.exit_code == 0:
            return None
        output = self._run.scrubber.text(printable(ended.output))[-_OUTPUT_KEPT:]
        return Verification.of("git commit", ended.exit_code, 0, output)

    @contextmanager
    def _on_a_branch(self) -> Iterator[None]:
        """For a hook that asks for the branch's name."""
        branch = f"refs/heads/plansync-{self._run.name}"
        self.tree.run("update-ref", branch, "HEAD")
        self.tree.run("symbolic-ref", "HEAD", branch)
        try:
            yield
        finally:
            self.tree.run("update-ref", "--no-deref", "HEAD", "HEAD")
            self.tree.run("update-ref", "-d", branch)

    def _without_files_that_a_hook_added(self, checked: str) -> tuple[str, bool]:
        """`git add -A` would take in what `setup` and the check have left."""
        tree = self.tree
        by_the_hook = differences(tree.git, checked, "HEAD")
        added = [path for path, difference in by_the_hook.items() if not difference.old.exists]
        tree.run("read-tree", "HEAD")
        remove = ("update-index", "--force-remove", "-z", "--stdin")
        tree.git.run(*NO_HOOKS, *remove, feed=nul_separated(added))
        tree.run("commit", "-q", "--amend", "--allow-empty", "--no-edit")
        return tree.run("rev-parse", "HEAD"), len(added) < len(by_the_hook)

    def _mended_by_a_hook(self) -> set[str]:
        """One may mend files, and exit 1."""
        return self._edited() & self._edited("--cached")

    def _edited(self, *options: str) -> set[str]:
        diff = ("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules")
        return set(self.tree.run(*diff, *options).split("\0")[:-1])

    def _update_the_index(self, paths: Collection[str]) -> None:
        update = ("update-index", "--add", "--remove", "-z", "--stdin")
        self.tree.git.run(*NO_HOOKS, *update, feed=nul_separated(paths))
