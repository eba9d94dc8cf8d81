"""The Python API, which the command line, the stop hook and the MCP server are built on.

Each method imports what it needs when it is called, so that `apply` loads none of the rest.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO

from msgspec.structs import replace

from plansync.commands.workspace import Clock, Workspace
from plansync.core.errors import InvalidInput, UsageError, storage_errors
from plansync.storage.layout import find_root

if TYPE_CHECKING:
    from plansync.checks.findings import Finding
    from plansync.commands.adopt import Adopted
    from plansync.commands.receipts import Archived, CaptureReceipt, Change, Receipt
    from plansync.feedback.write import FeedbackReport
    from plansync.install.init import Setup
    from plansync.reports.last_run import LastRun
    from plansync.reports.metrics import MetricsRow
    from plansync.reports.runs import RunReport, RunSummary
    from plansync.reports.status import Status
    from plansync.reports.story import Story
    from plansync.state.views import Next, RemoteView, TaskView
    from plansync.work.corrections import Correction

Input = str | bytes | Mapping[str, Any]
Names = str | Sequence[str]  # One name, or several.
Progress = Callable[[int, int], None]


class Project:
    """One project folder. Every call reads the files afresh, and threads may share an instance."""

    def __init__(
        self, root: str, start: str, at: datetime | None, lock_timeout: float | None
    ) -> None:
        self.root = root
        self._start = start
        self._clock = Clock(at)
        self._lock_timeout = lock_timeout

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        at: datetime | None = None,
        lock_timeout: float | None = None,
    ) -> Project:
        """The project around `path`. `at` fixes the clock; `lock_timeout` replaces that setting."""
        with storage_errors():
            start = os.path.realpath(path)
            return cls(find_root(start), start, at, lock_timeout)

    @contextmanager
    def workspace(self, *, dry_run: bool = False) -> Iterator[Workspace]:
        with storage_errors():
            workspace = Workspace(
                self.root,
                start=self._start,
                clock=self._clock,
                lock_timeout=self._lock_timeout,
                are_caches_writable=not dry_run,
            )
            with closing(workspace):
                yield workspace

    def apply(
        self,
        result: Input,
        *,
        plan: str | None = None,
        strict: bool = False,
        verify: bool = False,
        dry_run: bool = False,
        delivery: str | None = None,
        whole: bool = False,
        sender: str = "",
    ) -> Receipt:
        """Record one result. A refusal is a receipt too, with `outcome == "rejected"`.

        `delivery` names the event that brought the result; a repeat of that event is a duplicate.
        With `whole`, a success also ticks the task's sub-boxes. `sender` is for plansync's hooks.
        """
        from plansync.commands.apply import apply
        from plansync.commands.submission import Options
        from plansync.results.framing import single

        options = Options(plan, strict, verify, dry_run, delivery, whole, sender)
        if isinstance(result, Mapping):
            name = result.get("task_name", result.get("task"))
            options = replace(options, has_float_for_a_name=isinstance(name, float))
        with self.workspace(dry_run=dry_run) as workspace:
            batch = [single([_encoded(result)])]
            (receipt,) = apply(workspace, [batch], options)
            return receipt

    def apply_stream(
        self,
        chunks: Iterable[bytes],
        *,
        plan: str | None = None,
        strict: bool = False,
        verify: bool = False,
        dry_run: bool = False,
        whole: bool = False,
    ) -> Iterator[Receipt]:
        """Record each result of a stream as soon as it is complete, while you iterate."""
        from plansync.commands.apply import apply
        from plansync.commands.submission import Options
        from plansync.results.framing import batches

        options = Options(plan, strict, verify, dry_run, whole=whole)
        with self.workspace(dry_run=dry_run) as workspace:
            yield from apply(workspace, batches(chunks), options)

    def resume(self) -> list[Receipt]:
        """Finish the results whose check was cut short."""
        from plansync.commands.apply import resume

        with self.workspace() as workspace:
            return list(resume(workspace))

    def tasks(self, plan: str | None = None, *, open_only: bool = False) -> list[TaskView]:
        """The tasks of the live plans, or of one plan."""
        from plansync.state.views import task_views

        with self.workspace() as workspace:
            snapshot = workspace.snapshot()
            return task_views(snapshot, snapshot.plans.chosen_by(plan), open_only=open_only)

    def next(
        self,
        plan: str | None = None,
        *,
        claim: str | None = None,
        wait: float = 0,
        task: str | None = None,
        whole: bool = False,
    ) -> Next:
        """The next ready task, claimed for that executor if `claim` is given.

        While the reason for having none is `waiting`, this asks again for up to `wait` seconds.
        `task` asks for a certain one. With `whole`, a box comes together with its sub-boxes.
        """
        from plansync.commands import claims

        with self.workspace() as workspace:
            return claims.next_task(workspace, claims.Wanted(plan, task, whole), claim, wait)

    def fetch(self) -> None:
        """Refresh the claims that are shared through `[claims] remote`, if that is set."""
        from plansync.commands import claims

        with self.workspace() as workspace:
            claims.fetch(workspace)

    def remote(self) -> RemoteView | None:
        """How fresh those claims are."""
        with self.workspace() as workspace:
            return workspace.remote.view(workspace.snapshot()) if workspace.remote else None

    def release(self, task: str, *, plan: str | None = None) -> Change:
        """Give a claim back."""
        from plansync.commands import claims

        with self.workspace() as workspace:
            return claims.release(workspace, task, plan)

    def done(self, task: Names, *, note: str | None = None, plan: str | None = None) -> Change:
        """Tick tasks on a person's word, also over a failure or a block."""
        from plansync.commands import steering

        with self.workspace() as workspace:
            return steering.mark_done(workspace, steering.Request(_required(task), plan, note))

    def skip(self, task: Names, *, note: str | None = None, plan: str | None = None) -> Change:
        """Strike tasks out, so that they are neither offered nor counted."""
        from plansync.commands import steering

        with self.workspace() as workspace:
            return steering.skip(workspace, steering.Request(_required(task), plan, note))

    def add(
        self,
        title: str,
        *,
        after: str | None = None,
        under: str | None = None,
        plan: str | None = None,
    ) -> Change:
        """Insert a task after another, under another, or at the end of a plan's work."""
        from plansync.commands.add import NewTask, add

        with self.workspace() as workspace:
            return add(workspace, NewTask(title, after, under, plan))

    def reopen(
        self,
        task: Names | None = None,
        *,
        plan: str | None = None,
        note: str | None = None,
        stuck: bool = False,
    ) -> Change:
        """Untick or unskip tasks, clear their blocks and restart their attempts.

        `note` goes to the next executor. `stuck` takes all that are blocked or escalated. With
        only `plan`, this undoes `close`.
        """
        from plansync.commands import closing, steering

        names = _listed(task)
        with self.workspace() as workspace:
            if names or stuck:
                return steering.reopen(workspace, steering.Request(names, plan, note, stuck))
            if plan is None or note:
                raise UsageError("Name a task to reopen, or a closed plan with --plan alone.")
            return closing.reopen_plan(workspace, plan)

    def close(
        self, plan: Names | None = None, *, untouched: bool = False, dry_run: bool = False
    ) -> Change:
        """Retire plans without editing them. `untouched` takes all with no tick and no record."""
        from plansync.commands import closing

        with self.workspace(dry_run=dry_run) as workspace:
            return closing.close_plans(
                workspace, _listed(plan), untouched=untouched, dry_run=dry_run
            )

    def restart(self, plan: str) -> Change:
        """Open every box of a plan, and start its tasks afresh."""
        from plansync.commands import closing

        with self.workspace() as workspace:
            return closing.restart_plan(workspace, plan)

    def move(self, old: str, new: str) -> Change:
        """Give a plan a new path, with its history, blocks and claims. It may be there already."""
        from plansync.commands.move import move

        with self.workspace() as workspace:
            return move(workspace, old, new)

    def status(self, *, since: str | None = None, plan: str | None = None) -> Status:
        """Progress, what needs attention, and the next task. `since` adds what has happened."""
        from plansync.reports.status import status

        with self.workspace() as workspace:
            return status(
                workspace, workspace.snapshot_with_plans(plan), since, is_of_one_plan=bool(plan)
            )

    def show(self, task: str, *, plan: str | None = None, diff: bool = False) -> Story:
        """A task with its whole history. `diff` adds its latest change, landed or not."""
        from plansync.reports.story import story_of
        from plansync.state.lookup import find_task

        with self.workspace() as workspace:
            snapshot = workspace.snapshot_with_plans()
            found = find_task(snapshot, task, snapshot.plans.chosen_by(plan))
            return story_of(workspace, snapshot, found, with_diff=diff)

    def live_runs(self) -> list[LastRun]:
        """What each `plansync work` that is going is doing now."""
        from plansync.reports.last_run import going_runs

        with self.workspace() as workspace:
            return list(going_runs(workspace.layout).values())

    def stop(self) -> list[str]:
        """Have each run land the attempts in hand, and start no more. Returns their branches."""
        from plansync.reports.last_run import ask_to_stop

        with self.workspace() as workspace:
            return ask_to_stop(workspace.layout)

    def approve(self, task: str, *, plan: str | None = None) -> Correction:
        """Check and land a change that waits for review."""
        from plansync.work.approve import approve

        with self.workspace() as workspace:
            return approve(workspace, task, plan)

    def undo(self, task: Names, *, plan: str | None = None, note: str | None = None) -> Correction:
        """Revert what `work` landed for tasks, and reopen them, in one checked commit."""
        from plansync.work.undo import undo

        if not _listed(task):
            raise UsageError("Name a task to undo.")
        with self.workspace() as workspace:
            return undo(workspace, _listed(task), plan, note)

    def metrics(self, level: str = "project", *, plan: str | None = None) -> list[MetricsRow]:
        """Counters by `task`, `plan`, `phase`, `project` or `day`."""
        from plansync.reports.metrics import metrics

        with self.workspace() as workspace:
            return metrics(workspace.snapshot_with_plans_or_logs(plan), level)

    def log(
        self,
        *,
        task: str | None = None,
        plan: str | None = None,
        status: str | None = None,
        executor: str | None = None,
        since: str | None = None,
        grep: str | None = None,
        rejected: bool = False,
        limit: int | None = None,
    ) -> list[dict[str, Any]]:
        """Records, newest first. With `rejected`, refused input instead."""
        from plansync.reports import log

        wanted = log.Filter(task, plan, status, executor, since, grep)
        with self.workspace() as workspace:
            if rejected:
                return list(islice(log.rejected(workspace, wanted), limit))
            entries = log.history(workspace, workspace.snapshot_with_plans_or_logs(), wanted)
            return [entry.published() for entry in islice(entries, limit)]

    def conflicts(self) -> list[dict[str, Any]]:
        """Lock waits and edit conflicts, newest first."""
        from plansync.commands import contention

        with self.workspace() as workspace:
            return contention.entries(workspace)

    def html(self, *, plan: str | None = None) -> str:
        """The report, as one self-contained page."""
        from plansync.reports.page import page

        with self.workspace() as workspace:
            return page(workspace, workspace.snapshot_with_plans(plan), is_of_one_plan=bool(plan))

    def archive(self, *, dry_run: bool = False, progress: Progress | None = None) -> Archived:
        """Pack the days that are older than `retention_days`."""
        from plansync.commands.upkeep import archive

        with self.workspace(dry_run=dry_run) as workspace:
            return archive(workspace, dry_run=dry_run, progress=progress)

    def adopt(self, plan: str, *, dry_run: bool = False) -> Adopted:
        """Give boxes to a plan's bullets, steps or headings, and list it in the settings."""
        from plansync.commands.adopt import adopt

        with self.workspace(dry_run=dry_run) as workspace:
            return adopt(workspace, plan, dry_run=dry_run)

    def sync(
        self, *, restore: bool = False, progress: Progress | None = None, drop_due: bool = False
    ) -> Change:
        """Tick what is due, and rebuild everything derived.

        `restore` also mends boxes that lost a tick or reopen. `drop_due` gives up the due ticks
        whose tasks have gone.
        """
        from plansync.commands.upkeep import sync

        with self.workspace() as workspace:
            return sync(workspace, restore=restore, drop_due=drop_due, progress=progress)

    def check(
        self,
        *,
        staged: bool = False,
        since: str | None = None,
        strict: bool = False,
        plan: str | None = None,
    ) -> list[Finding]:
        """Where plans, records and derived files disagree."""
        from plansync.checks.check import check

        with self.workspace() as workspace:
            if plan is None:
                return check(workspace, staged=staged, since=since, strict=strict)
            path = workspace.read_plans().named(plan).path
            workspace.named_plans.append(path)
            findings = check(workspace, staged=staged, since=since, strict=strict)
            return [finding for finding in findings if finding.file == path]

    def init(
        self,
        *,
        agents: bool = False,
        claude_code: bool = False,
        companions: bool = False,
        codex: bool = False,
        gemini: bool = False,
        copilot: bool = False,
        pull_requests: bool = False,
        install_from: str | None = None,
    ) -> Setup:
        """Write the settings file, the state block and the git hook. Safe to repeat."""
        from plansync.install.init import Wishes, init

        wanted = {"claude-code": claude_code, "codex": codex, "gemini": gemini, "copilot": copilot}
        hooks = [name for name in wanted if wanted[name]]
        with self.workspace() as workspace:
            return init(workspace, Wishes(agents, hooks, companions, pull_requests, install_from))

    def uninstall(self) -> Setup:
        """Undo the git and agent parts of `init`."""
        from plansync.install.init import remove

        with self.workspace() as workspace:
            return remove(workspace)

    def capture(
        self,
        response: Input | Iterable[bytes],
        *,
        run: str,
        phase: str,
        step: str,
        hook: str | None = None,
        attempt: int | None = None,
        duration_ms: int | None = None,
        last: bool = False,
        task: str | None = None,
        plan: str | None = None,
        workflow: str | None = None,
        work: str | None = None,
        target: str | None = None,
    ) -> CaptureReceipt:
        """Record and judge the response of a workflow step or hook."""
        from plansync.commands.capture import capture
        from plansync.workflow.steps import Step

        if isinstance(response, str | bytes | Mapping):
            response = [_encoded(response)]
        where = Step(run, phase, step, hook, attempt, duration_ms, last, workflow, work, target)
        with self.workspace() as workspace:
            return capture(workspace, response, where, task, plan)

    def finish_run(self, run: str, *, cancelled: bool = False) -> RunReport:
        """End a run and write its final record. Finishing again changes nothing."""
        from plansync.commands.capture import finish
        from plansync.reports import runs

        with self.workspace() as workspace:
            warnings = finish(workspace, run, cancelled=cancelled)
            return replace(runs.report(workspace, run), warnings=warnings)

    def run_report(self, run: str) -> RunReport:
        """A run's report, finished or not."""
        from plansync.reports import runs

        with self.workspace() as workspace:
            return runs.report(workspace, run)

    def run_events(self, run: str) -> list[dict[str, Any]]:
        """A run's events, numbered from 1."""
        from plansync.workflow.store import RunStore

        with self.workspace() as workspace:
            return RunStore(workspace.layout).named(workspace.scrubber.text(run)).events

    def runs(self) -> list[RunSummary]:
        """Every run, newest first."""
        from plansync.reports import runs

        with self.workspace() as workspace:
            return runs.summaries(workspace)

    def write_feedback(
        self,
        source: str | os.PathLike[str] | BinaryIO,
        *,
        task: str | None = None,
        outcome: str | None = None,
        log_dir: str | None = None,
        scrub: Sequence[str] = (),
        run: str | None = None,
        out: str | None = None,
        progress: Progress | None = None,
    ) -> FeedbackReport:
        """Write a feedback report from a transcript or session data: a path, or a binary file."""
        from plansync.feedback.write import FeedbackRequest, write

        request = FeedbackRequest(task, outcome, log_dir, scrub, run, out)
        with self.workspace() as workspace:
            if not isinstance(source, str | os.PathLike):
                return write(workspace, source, request, progress)
            with open(source, "rb") as file:
                return write(workspace, file, request, progress)


def _listed(names: Names | None) -> list[str]:
    if isinstance(names, str):
        return [names]
    return list(names or ())


def _required(names: Names) -> list[str]:
    listed = _listed(names)
    if not listed:
        raise UsageError("Name at least one task.")
    return listed


def _encoded(given: Input) -> bytes:
    if isinstance(given, Mapping):
        try:
            given = json.dumps(dict(given), default=str)
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInput(f"The result is not plain data: {error}.") from error
    if isinstance(given, str):
        return given.encode("utf-8", "surrogatepass")
    return given
