"""Landing attempts, one at a time, in a worktree that no agent has touched."""

import os
import random
import textwrap
import threading
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands import recording
from plansync.commands.add import NewTask, add_within
from plansync.commands.receipts import Receipt
from plansync.commands.submission import Options, Submission
from plansync.commands.transaction import Transaction
from plansync.commands.verify import (
    CannotStart,
    Command,
    checks_for,
    how_it_failed,
    run_checks,
    telling_line,
)
from plansync.commands.writing import open_transaction
from plansync.core import processes
from plansync.core.errors import InvalidInput, NoMatch, StorageError
from plansync.core.text import one_line, printable, utf8
from plansync.records.record import Record, RecordType, Verification
from plansync.records.rows import PlanVersion, TaskAddress
from plansync.results.model import Checked, Result, ResultStatus
from plansync.state.peers import SharedRecord
from plansync.state.views import assignment_of
from plansync.work.artifacts import FinishedAttempt
from plansync.work.attempts import variables_for
from plansync.work.branch import Branch
from plansync.work.change import AddedTask
from plansync.work.run import NO_HOOKS, NO_UPKEEP, Conflict, Moved, NeedsAPerson, Reworded, Run
from plansync.work.scheduler import Job, Scheduler, require_open, wording_of
from plansync.work.worktrees import Worktree

# The worktree in which changes are checked and committed. No agent ever touches it.

_COMMIT = ("commit", "-q", "--allow-empty", "--cleanup=whitespace", "-F", "-")
_OUTPUT_KEPT = 8000


class Rejected(Exception):
    """The code has failed. The message follows "Success was claimed, but"."""

    def __init__(self, message: str, verification: Verification | None = None) -> None:
        super().__init__(message)
        self.verification = verification


class LandingWorktree:
    def __init__(self, run: Run, tree: Worktree) -> None:
        self._run = run
        self._tree = tree
        self.root = tree.root
        # Relative to the worktree, this path would miss what Husky generates.
        self._hooks = run.git.git_path("hooks")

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
        timeout = self._run.config.verify.timeout
        if failure := tree.set_up():
            raise Rejected(how_it_failed(failure, timeout, what="setup"), failure)
        try:
            verification = self._run_checks(checks, variables) if checks else None
        except CannotStart as error:
            raise Rejected(f"the check can no longer start. {error}") from error
        if verification and not verification.has_passed:
            raise Rejected(how_it_failed(verification, timeout), verification)
        tree.end_processes()
        tree.run("read-tree", "--reset", "-u", staged)
        return verification

    def _run_checks(self, checks: list[Command], variables: dict[str, str]) -> Verification:
        try:
            with self._run.workspace(self.root) as workspace:
                return run_checks(workspace, checks, self.root, self._tree.variables(**variables))
        finally:
            self._run.raise_if_stopping()

    def stage(self, paths: list[str]) -> None:
        """A record lands even if an agent's `.gitignore` hides it. Its task would run again."""
        git = self._tree.git
        records = {path for path in paths if path.startswith(f"{self._run.layout.executions}/")}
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
        timeout = self._run.config.verify.timeout
        ended = processes.run(command, tree.top, tree.variables(), timeout, feed=utf8(message))
        self._run.raise_if_stopping()
        if ended.exit_code != 0:
            output = self._run.scrubber.text(printable(ended.output))[-_OUTPUT_KEPT:]
            refusal = Verification.of("git commit", ended.exit_code, 0, output)
            raise Rejected(f"a commit hook refused it. {telling_line(output)}".strip(), refusal)
        commit, committed = tree.run("rev-parse", "HEAD", "HEAD^{tree}").split()
        return commit, committed != staged


# Landing attempts, one at a time, in a worktree that no agent has touched.
#
# A success is put on the latest commit and checked there. One commit then gets its code, its tick
# and its record. For anything else, only the record lands.

_LONGEST_PAUSE_SECONDS = 3
_LINE_WIDTH = 72
_MAX_BODY = 2000


class Landed(Struct, frozen=True):
    receipt: Receipt
    commit: str
    reason: str  # Of a failure or a block.
    news: list[SharedRecord]


class Lander:
    def __init__(
        self, run: Run, branch: Branch, scheduler: Scheduler, landing_tree: LandingWorktree
    ) -> None:
        self._run = run
        self._branch = branch
        self._scheduler = scheduler
        self._landing_tree = landing_tree
        self._lock = threading.Lock()
        # The last commit that was offered to the branch. A push may fail after it has got through.
        self._offered: dict[str, Landed] = {}

    def land(self, attempt: FinishedAttempt, job: Job, on_turn: Callable[[], None]) -> Landed:
        """Raises if it does not land. It can then be called again."""
        with self._lock:
            on_turn()
            while True:
                self._run.raise_if_stopping()
                tip = self._scheduler.catch_up()
                offered = self._offered.pop(attempt.id, None)
                if offered and self._run.git.is_ancestor(offered.commit, tip):
                    return offered
                landed = self._commit_on(tip, attempt, job)
                self._scheduler.confirm(job)
                self._run.raise_if_stopping()
                self._offered[attempt.id] = landed
                with suppress(Moved):
                    self._branch.advance(tip, landed.commit)
                    self._scheduler.move_to(landed.commit)
                    return self._offered.pop(attempt.id)
                if self._run.settings.push:  # So that those who lost do not all meet again.
                    self._run.stopping.wait(random.uniform(0, _LONGEST_PAUSE_SECONDS))

    def _commit_on(self, tip: str, attempt: FinishedAttempt, job: Job) -> Landed:
        self._landing_tree.reset(tip)
        with self._run.workspace(self._landing_tree.root) as workspace:
            snapshot = workspace.snapshot()
            task = require_open(snapshot, job.address)
            checks = checks_for(task, snapshot)
            wording = wording_of(assignment_of(snapshot, task))
        if attempt.result.status is not ResultStatus.SUCCESS:
            return self._commit_failure(attempt, job, verification=None)
        if wording != attempt.wording:
            raise Reworded
        try:
            return self._commit_success(attempt, job, checks)
        except Rejected as rejected:
            self._landing_tree.reset(tip)
            failure = attempt.result.as_failure(f"Success was claimed, but {rejected}")
            return self._commit_failure(
                replace(attempt, result=failure), job, rejected.verification
            )

    def _commit_success(self, attempt: FinishedAttempt, job: Job, checks: list[Command]) -> Landed:
        landing_tree = self._landing_tree
        variables = variables_for(job)
        landing_tree.take(attempt.commit)
        verification = landing_tree.check(checks, variables)
        receipt, news = self._record(attempt, job, verification, kept={})
        subject = self._run.settings.commit_subject.replace("{title}", _subject(job))
        message = f"{subject}\n\n{_body(attempt.result)}"
        commit, was_changed_by_a_hook = landing_tree.commit_with_hooks(_signed(message, job))
        if was_changed_by_a_hook:
            landing_tree.reset(commit)
            landing_tree.check(checks, variables)
        return Landed(receipt, commit, "", news)

    def _commit_failure(
        self, attempt: FinishedAttempt, job: Job, verification: Verification | None
    ) -> Landed:
        kept = {"change": attempt.patch_file} if attempt.commit else {}
        receipt, news = self._record(replace(attempt, added_tasks=[]), job, verification, kept)
        word = "block" if attempt.result.status is ResultStatus.BLOCKED else "failure"
        commit = self._landing_tree.commit(_signed(f"Record a {word}: {_subject(job)}", job))
        return Landed(receipt, commit, attempt.result.reason, news)

    def _record(
        self,
        attempt: FinishedAttempt,
        job: Job,
        verification: Verification | None,
        kept: dict[str, str],
    ) -> tuple[Receipt, list[SharedRecord]]:
        """Write the record, and whatever follows from it, and stage that."""
        # An earlier run's attempt may land under another worker's claim.
        result = attempt.result.with_metadata({"executor_id": job.executor})
        record = replace(
            Record.new(RecordType.RESULT, self._run.clock.now()),
            id=attempt.id,
            reported=result.fields,
            digest=result.content_digest(),
            received=attempt.received,
            verification=verification,
            kept=kept | {"output": attempt.output_file},
        ).with_warnings(attempt.warnings)
        with (
            self._run.workspace(self._landing_tree.root) as workspace,
            open_transaction(workspace, tidy=False) as transaction,
        ):
            try:
                names = _names_of(attempt.result, job.address, transaction)
                receipt = recording.record_result(
                    transaction, Submission(record, Options(whole=True), names)
                )
            except (NoMatch, InvalidInput) as error:
                raise NeedsAPerson(
                    f"{job.task.ref} cannot be recorded: {error}", code="stuck"
                ) from error
            changed = list(receipt.changed)
            for task in attempt.added_tasks:
                changed += _add(task, transaction)
        self._landing_tree.stage([*changed, *transaction.also_changed])
        return receipt, transaction.task_records


def _names_of(result: Result, address: TaskAddress, transaction: Transaction) -> Checked:
    snapshot = transaction.snapshot()
    task = require_open(snapshot, address)
    fields = result.fields | {"task_name": snapshot.ref(task), "plan": task.plan.path}
    return Checked(fields, [], [])


def _add(added: AddedTask, transaction: Transaction) -> list[str]:
    """Returns the files that changed. The task keeps its id, unless another has taken that."""
    snapshot = transaction.snapshot()
    if snapshot.plans.get(added.plan) is None:
        return []
    refs = []
    for neighbour in (added.after, added.under):
        task = (
            snapshot.records.locate(TaskAddress.of(added.plan, neighbour, PlanVersion()))
            if neighbour
            else None
        )
        refs.append(snapshot.ref(task) if task else None)
    after, under = refs
    for title in (added.name, added.title):
        with suppress(InvalidInput, NoMatch):
            return add_within(transaction, NewTask(title, after, under, added.plan)).changed
    return []


def _subject(job: Job) -> str:
    return printable(one_line(job.task.title, _LINE_WIDTH))


def _body(result: Result) -> str:
    """Hooks such as commitlint refuse long lines, and the agent could do nothing about that."""
    lines = result.evidence.strip()[:_MAX_BODY].splitlines()
    return "\n".join(textwrap.fill(line, _LINE_WIDTH, break_on_hyphens=False) for line in lines)


def _signed(message: str, job: Job) -> str:
    return f"{printable(message).strip()}\n\nPlansync-Task: {job.task.ref}\n"
