"""The Python API, which the command line, the stop hook and the MCP server are built on.

Each method imports what it needs when it is called, so that `apply` loads none of the rest.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO

from plansync import config
from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, UsageError, storage_errors

if TYPE_CHECKING:
    from plansync.checks.findings import Finding
    from plansync.engine.receipts import Archived, CaptureReceipt, Change, Receipt
    from plansync.feedback.write import FeedbackReport
    from plansync.install.init import Setup
    from plansync.report.metrics import MetricsRow
    from plansync.report.runs import RunReport, RunSummary
    from plansync.report.status import Status
    from plansync.schedule.views import Next, TaskView

Input = str | bytes | Mapping[str, Any]
Progress = Callable[[int, int], None]


class Project:
    """One project folder. Every call reads the files afresh, and threads may share one instance."""

    def __init__(
        self, root: str, start: str, at: datetime | None, lock_timeout: float | None
    ) -> None:
        self.root, self._start, self._at, self._lock_timeout = root, start, at, lock_timeout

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
            return cls(config.find_root(start), start, at, lock_timeout)

    @contextmanager
    def _workspace(self, *, dry_run: bool = False) -> Iterator[Workspace]:
        with storage_errors():
            space = Workspace(self.root, self._start, self._at, self._lock_timeout, dry_run=dry_run)
            try:
                yield space
            finally:
                space.save_caches()

    def apply(
        self,
        result: Input,
        *,
        plan: str | None = None,
        strict: bool = False,
        verify: bool = False,
        dry_run: bool = False,
        delivery: str | None = None,
    ) -> Receipt:
        """Record one result. A refusal is a receipt too, with `outcome == "rejected"`.

        `delivery` names the event that brought the result; a repeat of that event is a duplicate.
        """
        from plansync.engine.apply import Options, apply
        from plansync.results.framing import single

        with self._workspace(dry_run=dry_run) as space:
            return next(
                apply(
                    space, [[single([_encoded(result)])]], Options(plan, strict, verify, delivery)
                )
            )

    def apply_stream(
        self,
        chunks: Iterable[bytes],
        *,
        plan: str | None = None,
        strict: bool = False,
        verify: bool = False,
        dry_run: bool = False,
    ) -> Iterator[Receipt]:
        """Record each result of a stream as soon as it is complete. Nothing happens until you iterate."""
        from plansync.engine.apply import Options, apply
        from plansync.results.framing import batches

        with self._workspace(dry_run=dry_run) as space:
            yield from apply(space, batches(chunks), Options(plan, strict, verify))

    def tasks(self, plan: str | None = None, *, open_only: bool = False) -> list[TaskView]:
        """The tasks of the live plans, or of one plan."""
        with self._workspace() as space:
            viewer = space.look()
            return viewer.tasks(space.plan_named(viewer, plan), open_only=open_only)

    def next(self, plan: str | None = None, *, claim: str | None = None, wait: float = 0) -> Next:
        """The next ready task, claimed for that executor if `claim` is given.

        While the reason for having none is `waiting`, this asks again for up to `wait` seconds.
        """
        from plansync.engine import claims

        with self._workspace() as space:
            return claims.next_task(space, plan, claim, wait)

    def release(self, task: str, *, plan: str | None = None) -> Change:
        """Give a claim back."""
        from plansync.engine import claims

        with self._workspace() as space:
            return claims.release(space, task, plan)

    def reopen(self, task: str | None = None, *, plan: str | None = None) -> Change:
        """Untick a task, clear its block and restart its attempts. With only `plan`, undo `close`."""
        from plansync.engine import amend

        with self._workspace() as space:
            if task is not None:
                return amend.reopen(space, task, plan)
            if plan is None:
                raise UsageError("Name a task to reopen, or a closed plan with --plan.")
            return amend.set_closed(space, plan, False)

    def close(self, plan: str) -> Change:
        """Retire a plan without editing it."""
        from plansync.engine import amend

        with self._workspace() as space:
            return amend.set_closed(space, plan, True)

    def status(self) -> Status:
        """Progress, what needs attention, and the next task."""
        from plansync.report.status import status

        with self._workspace() as space:
            return status(space, space.look_at_plans())

    def metrics(self, level: str = "project") -> list[MetricsRow]:
        """Counters by `task`, `plan`, `phase`, `project` or `day`."""
        from plansync.report.metrics import metrics

        with self._workspace() as space:
            return metrics(space.look_at_history(), level)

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
        from plansync.report import log

        wanted = log.Filter(task, plan, status, executor, since, grep)
        with self._workspace() as space:
            found = (
                log.rejected(space, wanted)
                if rejected
                else log.history(space, space.look_at_history(), wanted)
            )
            return list(islice(found, limit))

    def conflicts(self) -> list[dict[str, Any]]:
        """Lock waits and edit conflicts, newest first."""
        from plansync.engine import contention

        with self._workspace() as space:
            return contention.entries(space)

    def html(self) -> str:
        """The report, as one self-contained page."""
        from plansync.report.page import page

        with self._workspace() as space:
            return page(space, space.look_at_plans())

    def archive(self, *, dry_run: bool = False, progress: Progress | None = None) -> Archived:
        """Pack the days that are older than `retention_days`."""
        from plansync.engine import upkeep

        with self._workspace(dry_run=dry_run) as space:
            return upkeep.archive(space, progress)

    def sync(self, *, restore: bool = False, progress: Progress | None = None) -> Change:
        """Rebuild everything derived. `restore` also ticks boxes that lost their tick."""
        from plansync.engine import upkeep

        with self._workspace() as space:
            return upkeep.sync(space, restore=restore, progress=progress)

    def check(
        self, *, staged: bool = False, since: str | None = None, strict: bool = False
    ) -> list[Finding]:
        """Where plans, records and derived files disagree."""
        from plansync.checks.run import check

        with self._workspace() as space:
            return check(space, staged=staged, since=since, strict=strict)

    def init(self, *, agents: bool = False, claude_code: bool = False) -> Setup:
        """Write the settings file, the state block and the git hook. Safe to repeat."""
        from plansync.install.init import init

        with self._workspace() as space:
            return init(space, agents=agents, claude_code=claude_code)

    def uninstall(self) -> Setup:
        """Undo the git and agent parts of `init`."""
        from plansync.install.init import remove

        with self._workspace() as space:
            return remove(space)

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
        from plansync.engine.capture import capture
        from plansync.workflow.steps import Step

        chunks = [_encoded(response)] if isinstance(response, str | bytes | Mapping) else response
        where = Step(run, phase, step, hook, attempt, duration_ms, last, workflow, work, target)
        with self._workspace() as space:
            return capture(space, chunks, where, task, plan)

    def finish_run(self, run: str, *, cancelled: bool = False) -> RunReport:
        """End a run and write its final record. Finishing again changes nothing."""
        from plansync.engine.capture import finish
        from plansync.report import runs

        with self._workspace() as space:
            warnings = finish(space, run, cancelled=cancelled)
            return runs.report(space, run)._replace(warnings=warnings)

    def run_report(self, run: str) -> RunReport:
        """A run's report, finished or not."""
        from plansync.report import runs

        with self._workspace() as space:
            return runs.report(space, run)

    def run_events(self, run: str) -> list[dict[str, Any]]:
        """A run's events, numbered from 1."""
        from plansync.workflow.store import RunStore

        with self._workspace() as space:
            return RunStore(space.layout).named(space.scrubber.text(run)).events

    def runs(self) -> list[RunSummary]:
        """Every run, newest first."""
        from plansync.report import runs

        with self._workspace() as space:
            return runs.summaries(space)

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
        from plansync.feedback.write import Request, write

        with self._workspace() as space, ExitStack() as stack:
            file = (
                stack.enter_context(open(source, "rb"))
                if isinstance(source, str | os.PathLike)
                else source
            )
            return write(space, file, Request(task, outcome, log_dir, scrub, run, out), progress)


def _encoded(given: Input) -> bytes:
    if isinstance(given, Mapping):
        try:
            given = json.dumps(dict(given), default=str)
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInput(f"The result is not plain data: {error}.") from error
    return given.encode("utf-8", "surrogatepass") if isinstance(given, str) else given
