"""Judging a finished change by the tests that it found. This runs in its worker."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from plansync.commands.verify import Command
from plansync.core.text import one_line
from plansync.results.model import ResultStatus
from plansync.work.agent import AgentCommand
from plansync.work.attempts import with_its_figures
from plansync.work.budget import Allowance
from plansync.work.call import Call
from plansync.work.check import Checker, Rejected, doubt_about
from plansync.work.entries import Difference, Entry, commit_on, differences
from plansync.work.job import Job
from plansync.work.prompts import prompt_for_a_review
from plansync.work.protected import Protection, is_a_test
from plansync.work.run import OverBudget, Run
from plansync.work.store import Attempt
from plansync.work.worktrees import Trees

_LONGEST_DIFF = 300_000
_ALWAYS = "Every change is reviewed."
# Without the change's new tests, less of its code is covered. That is no sign of cheating.
_BELOW_A_FLOOR = re.compile(
    r"coverage of \S+ not reached|threshold.* not met|not meet.* threshold|less than fail-under"
)
_A_TEST_FAILED = re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b")


class Gate:
    def __init__(
        self,
        run: Run,
        trees: Trees,
        checker: Checker,
        command: AgentCommand,
        job: Job,
        worker: int,
    ) -> None:
        self._run = run
        self._trees = trees
        self._checker = checker
        self._command = command
        self._job = job
        self._worker = worker
        self._protection = Protection(run.git, run.settings.protected, job.checks, job.task.text)

    def judged(self, attempt: Attempt, allowance: Allowance) -> Attempt:
        if attempt.commit is None or attempt.result.status is not ResultStatus.SUCCESS:
            return attempt
        change = attempt.commit
        changed = differences(self._run.git, f"{change}^", change)
        tests = {path: changed[path].new for path in changed if self._is_a_test(path)}
        protection = self._protection
        covered = {
            path: changed[path] for path in changed if protection.covers(path, changed[path])
        }
        edited = [path for path in covered if protection.is_an_edit(path, covered[path])]
        only_appends = self._only_appends_tests(change, edited, changed)
        as_they_were = {
            path: difference.old
            for path, difference in covered.items()
            if difference.old.exists or not protection.is_needed_by_a_check(path)
        }
        attempt = replace(attempt, protected=list(as_they_were))
        doubt = ""
        if edited and self._job.checks:
            # Carried tests may rightly fail still, so only their landing can tell.
            if not self._job.carried:
                doubt = self._doubt_about(change, as_they_were, edited, only_appends)
            attempt = replace(
                attempt, edits_tests=not doubt and (bool(self._job.carried) or not only_appends)
            )
        if doubt:
            attempt = replace(attempt, doubt=doubt).warning("edited-tests", doubt)
        elif tests.keys() == changed.keys():
            attempt = replace(attempt, only_adds_tests=only_appends)
        elif any(test.exists for test in tests.values()):
            attempt = replace(attempt, is_proved=self._fails_with_only(tests, f"{change}^"))
        if self._run.settings.review == "always":
            attempt = replace(attempt, doubt=doubt or _ALWAYS)
        elif self._run.settings.pull_requests:
            return attempt  # The people who merge it are its reviewers.
        return self._reviewed(attempt, change, allowance) if attempt.doubt else attempt

    def _is_a_test(self, path: str) -> bool:
        return is_a_test(path.removeprefix(self._run.git.prefix))

    def _only_appends_tests(
        self, change: str, edited: list[str], changed: dict[str, Difference]
    ) -> bool:
        if any(self._protection.runs_tests(path, changed[path]) for path in edited):
            return False
        paths = [f":(literal){path}" for path in edited]
        counts = (
            self._run.git.text("diff-tree", "-r", "--numstat", f"{change}^", change, "--", *paths)
            if paths
            else ""
        )
        return all(line.split()[1] == "0" for line in counts.splitlines())

    def _doubt_about(
        self, change: str, as_they_were: dict[str, Entry], edited: list[str], only_appends: bool
    ) -> str:
        failure = self._failure_of(self._with(as_they_were, on=change), self._job.checks)
        if failure is None or (only_appends and _is_only_below_a_floor(failure)):
            return ""
        return doubt_about(edited, failure)

    def _fails_with_only(self, tests: Mapping[str, Entry], base: str) -> bool:
        checks = self._run.project_checks
        failure = self._failure_of(self._with(tests, on=base), checks) if checks else None
        if not (failure and failure.verification and failure.verification.exit_code):
            return False
        return self._checker.is_known_green(base) or self._failure_of(base, checks) is None

    def _with(self, entries: Mapping[str, Entry], on: str) -> str:
        return commit_on(self._run.git, self._run.folder, on, entries)

    def _failure_of(self, commit: str, checks: list[Command]) -> Rejected | None:
        with self._trees.borrowed(commit, self._worker) as tree:
            return self._checker.failure_in(tree, checks, self._job.variables)

    def _reviewed(self, attempt: Attempt, change: str, allowance: Allowance) -> Attempt:
        """Without a clear answer, the doubt stays."""
        run = self._run
        command = self._command.for_a_review(allowance.left)
        if command is None or run.settings.review == "person" or allowance.left == 0:
            return attempt
        diff = run.git.run("diff-tree", "-p", "-M", f"{change}^", change).decode("utf-8", "replace")
        may_fail_for_now = attempt.only_adds_tests or self._job.carried
        if len(diff) > _LONGEST_DIFF:
            return attempt
        if not may_fail_for_now and self._failure_of(change, self._job.checks):
            return attempt  # Its landing will fail, so a review would be wasted.

        task = self._job.task
        prompt = prompt_for_a_review(task, diff, "" if attempt.doubt == _ALWAYS else attempt.doubt)
        agent = None if run.settings.review_command else self._command.agent
        variables = {**self._job.variables, **(agent.variables_to_only_read if agent else {})}
        with self._trees.borrowed(change, self._worker) as tree:
            call = Call(run, tree, "The reviewer", agent, task.ref, attempt.output_file)
            try:
                call.make(command, prompt, variables, allowance.left)
                report = call.report()
            except OverBudget:
                report = call.failure("The reviewer has used up --max-cost.")
            finally:
                tree.end_processes()
                allowance.spend(call.usage)
        attempt = with_its_figures(run, replace(attempt, usage=attempt.usage.plus(call.usage)))

        verdict = report.result
        if not report.is_the_agents_own or verdict.status is ResultStatus.BLOCKED:
            return replace(attempt, review=verdict.reason)
        if verdict.status is ResultStatus.SUCCESS:
            return replace(attempt, doubt="", review=verdict.evidence.strip() or "Approved.")
        reason = verdict.reason or "It gave no reason."
        error = f"The reviewer turned it down: {one_line(reason, 4000)}"
        return replace(attempt.failing(error), review=reason)


def _is_only_below_a_floor(failure: Rejected) -> bool:
    output = failure.verification.output if failure.verification else ""
    return bool(_BELOW_A_FLOOR.search(output)) and not _A_TEST_FAILED.search(output)
