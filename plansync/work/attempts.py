"""One attempt: an agent works on a job in a fresh worktree."""

import os
import time
from contextlib import suppress

from msgspec.structs import replace

from plansync.commands.submission import reported_usage
from plansync.commands.verify import OVERRULED, telling_line
from plansync.commands.workspace import ASSIGNMENT_FILE
from plansync.core import files
from plansync.core.errors import StorageError, UsageError
from plansync.core.text import one_line, utf8
from plansync.results.model import ResultStatus
from plansync.storage.layout import Layout
from plansync.work.agent import AgentCommand
from plansync.work.budget import Allowance
from plansync.work.call import Call, Report
from plansync.work.change import ChangeReader, CodeChange, note_the_start
from plansync.work.job import Job
from plansync.work.objections import Claim
from plansync.work.prompts import own_words_of, prompt_for
from plansync.work.run import Conflict, Postponed, Run
from plansync.work.scheduler import Scheduler
from plansync.work.shared_refs import SharedRefs
from plansync.work.store import Attempt, Stage, Store
from plansync.work.wording import wording_of
from plansync.work.worktrees import SetupFailed, Trees, Worktree


class Attempts:
    def __init__(self, run: Run, trees: Trees, scheduler: Scheduler, command: AgentCommand) -> None:
        self._run = run
        self._trees = trees
        self._scheduler = scheduler
        self._command = command
        self._store = Store(run)
        self._own_words = own_words_of(run)

    def make(self, attempt_id: str, job: Job, worker: int, allowance: Allowance) -> Attempt:
        """Whatever it raises, the agent's files are kept."""
        tree = self._trees.add(job.base, worker)
        try:
            refs = SharedRefs(self._run, tree)
            base = self._with_carried_work(tree, job)
            with tree.set_up():
                try:
                    return self._make_in(tree, attempt_id, replace(job, base=base), refs, allowance)
                finally:
                    refs.delete_its_own_branch()
        except SetupFailed as failure:
            cause = telling_line(failure.outcome.output)
            raise UsageError(f"[work] setup fails: {cause}", code="setup-failed") from None
        finally:
            if tree.name not in self._store.worktrees_in_use():  # A full disk may leave it so.
                self._trees.remove(tree)

    def salvage(self) -> None:
        """Keep what is in the worktrees of a run that was killed."""
        for attempt in self._store.all():
            if attempt.stage is not Stage.WORKING:
                continue
            tree = self._trees.named(attempt.worktree)
            job = self._scheduler.job_at(attempt.address)
            change = CodeChange(attempt.commit)
            if os.path.isdir(tree.top) and os.path.isdir(tree.git_dir):
                files.discard(os.path.join(tree.git_dir, "plansync-index.lock"))
                with suppress(ValueError):
                    change = ChangeReader(self._run, tree, job).change()
            self._keep(replace(attempt, stage=Stage.CUT_SHORT), change)
            self._trees.remove(tree)

    def _with_carried_work(self, tree: Worktree, job: Job) -> str:
        """Returns the commit that the agent starts on."""
        if not job.carried:
            return job.base
        try:
            for attempt in job.carried:
                tree.take(attempt.commit)
        except Conflict:
            self._scheduler.drop_carried(job.task.plan)
            raise Postponed from None
        tree.run("commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Work that waits to land")
        return tree.run("rev-parse", "HEAD")

    def _make_in(
        self, tree: Worktree, attempt_id: str, job: Job, refs: SharedRefs, allowance: Allowance
    ) -> Attempt:
        run = self._run
        note_the_start(run, tree, job.base)
        Layout(tree.root, run.config).write(ASSIGNMENT_FILE, utf8(job.task.ref))
        is_resumed = _resume(tree, job)
        attempt = Attempt(attempt_id, job.address, wording_of(job.task), Stage.WORKING, tree.name)
        if job.earlier:
            attempt = replace(
                attempt, usage=job.earlier.unrecorded_usage, pull_request=job.earlier.pull_request
            )
        self._store.keep(attempt)
        if job.earlier:
            self._store.forget(job.earlier)

        command = self._command
        call = Call(run, tree, command.title, command.agent, job.task.ref, attempt.output_file)
        started = _time_on_the_disk(tree)
        clock = time.monotonic()
        try:
            call.make(
                command.for_work(job.checks, job.task.attempt, allowance.left),
                prompt_for(job, self._own_words, command.plansync, is_resumed=is_resumed),
                job.variables,
                allowance.left,
            )
            run.raise_if_stopping()
            refs.require_off_the_landing_branch()
            report = call.report()
        except Exception:
            allowance.spend(call.usage)
            attempt = replace(attempt, stage=Stage.CUT_SHORT, usage=attempt.usage.plus(call.usage))
            self._keep(attempt, self._change_in(tree, job) or CodeChange())
            raise
        allowance.spend(call.usage, has_reported=report.is_the_agents_own)
        duration_ms = round(1000 * (time.monotonic() - clock))

        change = self._change_in(tree, job)
        if change is None:
            report = call.failure("Its worktree could not be read. It may have removed that.")
        elif not self._scheduler.is_called(job, report.result.task_name, report.result.plan_name):
            name = one_line(report.result.task_name, 80)
            report = call.failure(f'The result is for "{name}", not for this task.')
        attempt = _reported(replace(attempt, usage=attempt.usage.plus(call.usage)), report)
        attempt = with_its_figures(run, attempt, duration_ms=duration_ms)
        if change and report.result.status is ResultStatus.SUCCESS:
            claim = Claim(run, tree, report.result, change, started)
            objection = _how_it_strayed(refs, change, job) or next(claim.objections(job), None)
            if objection:
                attempt = attempt.failing(
                    f"{OVERRULED} {objection}. {call.about_denials()}".strip()
                )
            else:
                attempt = claim.with_remarks(attempt, call.about_denials())
        is_blocked = report.result.status is ResultStatus.BLOCKED
        is_unfinished = is_blocked or (call.was_cut_short and not report.is_the_agents_own)
        return self._keep(replace(attempt, is_unfinished=is_unfinished), change or CodeChange())

    def _change_in(self, tree: Worktree, job: Job) -> CodeChange | None:
        """None if the agent has wrecked its worktree. Any other error is not the task's."""
        tree.end_processes()
        if not (os.path.isdir(tree.root) and os.path.exists(f"{tree.git_dir}/HEAD")):
            return None
        return ChangeReader(self._run, tree, job).change()

    def _keep(self, attempt: Attempt, change: CodeChange) -> Attempt:
        attempt = replace(
            attempt,
            commit=change.commit,
            files=sorted(change.entries),
            added_tasks=change.added_tasks,
            messages=change.messages,
        )
        return self._store.keep_with_its_change(attempt)


def with_its_figures(run: Run, attempt: Attempt, **others: int) -> Attempt:
    metadata = run.scrubber.data(reported_usage(attempt.usage) | others)
    return replace(attempt, reported=attempt.result.with_metadata(metadata).fields)


def _reported(attempt: Attempt, report: Report) -> Attempt:
    return replace(
        attempt,
        stage=Stage.FINISHED,
        reported=report.result.fields,
        warnings=[note for note in report.warnings if note.code != "blocked-with-files"],
        received=report.received,
    )


def _resume(tree: Worktree, job: Job) -> bool:
    """Returns whether an earlier attempt's files are in the worktree now."""
    earlier = job.earlier
    if not (earlier and earlier.commit and earlier.can_be_resumed):
        return False
    try:
        tree.run("cherry-pick", "--no-commit", earlier.commit)
    except StorageError:
        tree.run("reset", "-q", "--merge")
        return False
    return True


def _time_on_the_disk(tree: Worktree) -> float:
    """A disk's clock is coarser than ours."""
    path = os.path.join(tree.root, ASSIGNMENT_FILE)
    os.utime(path)
    return os.stat(path).st_ctime


def _how_it_strayed(refs: SharedRefs, change: CodeChange, job: Job) -> str | None:
    if refs.restore_popped_stash(change.entries):
        return "it popped an entry of the user's from git's stash. That entry is back there now"
    return refs.how_it_strayed(job.base)
