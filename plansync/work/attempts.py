"""One attempt: an agent works on a job in a fresh worktree."""

import os
import posixpath
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import asdict, replace

from plansync.agents.agent import Usage
from plansync.commands.submission import reported_usage
from plansync.commands.verify import telling_line
from plansync.commands.workspace import ASSIGNMENT_FILE, TASK_VARIABLE
from plansync.core import files, processes
from plansync.core.data import JsonObject
from plansync.core.errors import Note, PlansyncError, UsageError
from plansync.core.text import one_line, utf8
from plansync.results.model import Result, ResultStatus
from plansync.storage.layout import Layout
from plansync.work.agent import AgentCommand, own_words_of, prompt_for
from plansync.work.artifacts import Artifacts, FinishedAttempt
from plansync.work.change import ChangeReader, CodeChange
from plansync.work.output import AgentRun, Printed, Report
from plansync.work.run import Run
from plansync.work.scheduler import Job, Scheduler, wording_of
from plansync.work.worktrees import SharedRefs, Trees, Worktree

# Takes what a run has used, and gives the total of its task's runs that have no record yet.
Meter = Callable[[Usage], Usage]

_MAX_FILES_NAMED = 5


class Attempts:
    def __init__(self, run: Run, trees: Trees, scheduler: Scheduler, command: AgentCommand) -> None:
        self._run = run
        self._trees = trees
        self._scheduler = scheduler
        self._command = command
        self._artifacts = Artifacts(run)
        self._own_words = own_words_of(run)

    def make(self, job: Job, meter: Meter) -> tuple[FinishedAttempt, bool]:
        """Also says whether the agent gave a result of its own."""
        run = self._run
        attempt_id = files.unique()
        with self._prepared_tree(job) as (tree, refs), run.workspace(tree.root) as workspace:
            recorder = ChangeReader(run, tree, job)
            started = time.monotonic()
            printed, ended = self._run_agent(job, tree)
            duration_ms = round(1000 * (time.monotonic() - started))
            output = f"{printed.tail}\n{ended.output}"
            agent_run = AgentRun(self._command.title, printed, ended, workspace)
            try:
                run.raise_if_stopping()
                refs.require_off_the_landing_branch()
                report = agent_run.report(job.task.ref, run.settings.timeout)
            except Exception:
                meter(printed.usage)
                self._artifacts.keep_output(attempt_id, output)
                raise
            usage = meter(_usage_of(printed, report.result))
            try:
                change = recorder.change()
                patch = recorder.patch(change.commit) if change.commit else b""
                obstacle = _why_it_cannot_land(change, refs, job)
            except (OSError, PlansyncError) as error:
                change = CodeChange(
                    commit=None, paths=[], added_tasks=[], dropped=[], cannot_land=[]
                )
                patch = b""
                obstacle = None
                report = agent_run.failure(f"Its worktree could not be read: {error}", job.task.ref)
            if obstacle and report.result.status is ResultStatus.SUCCESS:
                failure = report.result.as_failure(f"Success was claimed, but {obstacle}.")
                report = replace(report, result=failure)
            report = self._judged(report, change, job, tree, agent_run)

        metadata = reported_usage(usage) | {"duration_ms": duration_ms}
        result = report.result.with_metadata(run.scrubber.data(metadata))
        attempt = FinishedAttempt(
            id=attempt_id,
            address=job.address,
            wording=wording_of(job.task),
            result=result,
            warnings=report.warnings,
            received=report.received,
            commit=change.commit,
            added_tasks=change.added_tasks,
        )
        self._artifacts.keep(attempt, output, patch)
        return attempt, report.is_the_agents_own

    @contextmanager
    def _prepared_tree(self, job: Job) -> Iterator[tuple[Worktree, SharedRefs]]:
        with self._trees.borrowed(job.base) as tree:
            refs = SharedRefs(self._run, tree)
            if failure := tree.set_up():
                cause = telling_line(failure.output)
                raise UsageError(f"[work] setup fails: {cause}", code="setup-failed")
            Layout(tree.root, self._run.config).write(ASSIGNMENT_FILE, utf8(job.task.ref))
            try:
                yield tree, refs
            finally:
                refs.delete_its_own_branch()

    def _run_agent(self, job: Job, tree: Worktree) -> tuple[Printed, processes.Ended]:
        self._run.raise_if_stopping()
        printed = Printed(self._command.agent)
        ended = processes.run(
            self._command.for_checks(job.checks),
            tree.root,
            tree.variables(**variables_for(job), PLANSYNC_WORK=tree.top),
            self._run.settings.timeout,
            feed=utf8(prompt_for(job, self._own_words)),
            on_output=printed.take,
            must_end=lambda: False,
        )
        tree.end_processes()
        printed.end_line()
        return printed, ended

    def _judged(
        self, report: Report, change: CodeChange, job: Job, tree: Worktree, run: AgentRun
    ) -> Report:
        """A result must be about its task, and a success must agree with the change."""
        result = report.result
        if not self._scheduler.is_called(job, result.task_name, result.plan_name):
            name = one_line(result.task_name, 80)
            return run.failure(f'The result is for "{name}", not for this task.', job.task.ref)
        if result.status is not ResultStatus.SUCCESS:
            return replace(report, warnings=_without(report.warnings, "blocked-with-files"))

        changed = change.paths + [tree.git.prefix + task.plan for task in change.added_tasks]
        listed = result.files_modified
        unchanged = [name for name in listed if not _is_among(name, changed, tree)]
        if listed and unchanged == listed:
            names = one_line(", ".join(listed[:_MAX_FILES_NAMED]), 200)
            error = f"Success was claimed, but none of the files it lists has changed: {names}."
            return replace(
                report, result=result.as_failure(f"{error} {run.about_denials()}".strip())
            )
        warnings = report.warnings if unchanged else _without(report.warnings, "missing-file")
        return replace(report, warnings=[*warnings, *self._warnings_about(change, run)])

    def _warnings_about(self, change: CodeChange, run: AgentRun) -> Iterator[Note]:
        if not (change.paths or change.added_tasks):
            yield Note("no-change", f"The success changed no file. {run.about_denials()}".strip())
        layout = self._run.layout
        if change.added_tasks:  # Then these are only the traces of `plansync add`.
            expected = {task.plan for task in change.added_tasks} | {layout.state_file}
            dropped = [path for path in change.dropped if path not in expected]
            dropped = [path for path in dropped if not layout.is_a_log(path)]
        else:
            dropped = change.dropped
        if dropped:
            names = ", ".join(dropped[:_MAX_FILES_NAMED])
            yield Note("edits-dropped", f"The agent's edits to these were dropped: {names}.")


def _why_it_cannot_land(change: CodeChange, refs: SharedRefs, job: Job) -> str | None:
    """To follow "Success was claimed, but"."""
    if refs.restore_popped_stash(change.paths):
        return "it popped an entry of the user's from git's stash. That entry is back there now"
    if change.cannot_land:
        names = one_line(", ".join(change.cannot_land[:_MAX_FILES_NAMED]), 200)
        return (
            f"git cannot take in {names}. Nothing lands from a submodule, "
            "from a folder with a .git of its own, or from outside a sparse checkout"
        )
    return refs.how_it_strayed(job.base)


def variables_for(job: Job) -> dict[str, str]:
    return {
        TASK_VARIABLE: job.task.ref,
        "PLANSYNC_TITLE": utf8(job.task.title).decode().replace("\0", "")[:4000],
        "PLANSYNC_PLAN": job.task.plan,
        "PLANSYNC_ATTEMPT": str(job.task.attempt),
    }


def _usage_of(printed: Printed, result: Result) -> Usage:
    """A command of the user's own may state its figures in the result."""
    stated: JsonObject = {name: result.figure(name) for name in Usage.__struct_fields__}
    stated["model"] = (result.fields.get("metadata") or {}).get("model")
    measured = {name: value for name, value in asdict(printed.usage).items() if value is not None}
    return Usage(**stated | measured)


def _without(warnings: list[Note], code: str) -> list[Note]:
    return [warning for warning in warnings if warning.code != code]


def _is_among(name: str, changed: list[str], tree: Worktree) -> bool:
    """A name may be a folder's, and may start at the project, at the repository or at `/`."""
    name = name.replace("\\", "/").removeprefix(tree.top.replace(os.sep, "/") + "/")
    paths = [posixpath.normpath(prefix + name) for prefix in (tree.git.prefix, "")]
    return any(
        path in (".", file) or file.startswith(f"{path}/") for path in paths for file in changed
    )
