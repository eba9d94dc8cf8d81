"""Running the owner's checks on a claimed success.

Nothing from a result becomes part of a command, and nothing from a plan that is not committed.
"""

import re
import time
from collections.abc import Sequence

from msgspec.structs import replace

from plansync.commands.workspace import Workspace
from plansync.core import processes
from plansync.core.errors import Note, UsageError
from plansync.core.text import one_line, pattern, printable
from plansync.plans.model import Task
from plansync.plans.own_checks import checks_of
from plansync.records.record import Record, Verification
from plansync.state.snapshot import Snapshot

Command = str | Sequence[str]

OVERRULED = "Success was claimed, but"
_OUTPUT_KEPT = 8000
_LONGEST_VARIABLE = 30_000
# What shells say if they cannot run a command, or cannot find it. The last is Windows'.
CANNOT_START = (126, 127, 9009)
# The most telling first.
_LINES_THAT_EXPLAIN = (
    pattern(r"^\W*(?:FAILED|FAIL|not ok|✗|✕)\W+\S|^\S+:\d+\S* (?:fatal )?error\b"),
    pattern(r"^(?:E )?[\w.]*(?:Error|Exception):|^error(?:\[\w+\])?:"),
    pattern(r"^E \S|\w(?:Error|Exception)\b|^error\b|panicked at"),
    pattern(r"^(?!make\b|npm )(?!.*\b0 (?:errors?|failed)).*\b(?:error|fail)", re.IGNORECASE),
)


class CannotStart(UsageError):
    """A check is wrong, which says nothing about the work."""


def verified(
    workspace: Workspace, successes: list[tuple[Record, Task]], snapshot: Snapshot
) -> list[Record]:
    """Each with its checks' outcome, and as a failure if one fails. They share one run."""
    root = workspace.layout.root
    settings = workspace.config.verify
    shared: list[Verification] = []
    is_shared = settings.command and "PLANSYNC_" not in str(settings.command)
    if settings.command and is_shared:
        variables = _variables_for([task for _, task in successes], snapshot)
        shared = [run_checks(workspace, [settings.command], root, variables)]

    records = []
    for record, task in successes:
        outcomes = list(shared)
        commands: list[Command] = [settings.command] if settings.command and not shared else []
        if settings.from_plan:
            commands += _committed_checks(task, snapshot)
        if commands and all(outcome.has_passed for outcome in shared):
            outcomes.append(run_checks(workspace, commands, root, _variables_for([task], snapshot)))
        if settings.from_plan and checks_of(task) and not _committed_checks(task, snapshot):
            warning = Note("check-not-run", "The task's own check is not committed, so never ran.")
            record = record.with_warnings([warning])
        records.append(_with_outcome(record, outcomes, settings.timeout) if outcomes else record)
    return records


def _variables_for(tasks: list[Task], snapshot: Snapshot) -> dict[str, str]:
    return {
        "PLANSYNC_TASK": "\n".join(dict.fromkeys(map(snapshot.ref, tasks)))[:_LONGEST_VARIABLE],
        "PLANSYNC_PLAN": "\n".join(dict.fromkeys(task.plan.path for task in tasks)),
    }


def _with_outcome(record: Record, outcomes: list[Verification], timeout: float) -> Record:
    verification = as_one(outcomes)
    record = replace(record, verification=verification)
    if verification.has_passed:
        return record
    error = f"{OVERRULED} {how_it_failed(verification, timeout)}"
    return replace(record, reported=record.result.as_failure(error).fields)


def checks_for(task: Task, snapshot: Snapshot) -> list[Command]:
    """Under `work`, which runs the agent's code anyway, a task's own check runs by default."""
    settings = snapshot.config.verify
    commands: list[Command] = [settings.command] if settings.command else []
    if settings.from_plan is not False:
        commands += _committed_checks(task, snapshot)
    return commands


def run_checks(
    workspace: Workspace, commands: list[Command], folder: str, variables: dict[str, str]
) -> Verification:
    """The first that fails, or else all of them as one."""
    passed = []
    for command in commands:
        verification = run_check(workspace, command, folder, variables)
        if verification.exit_code in CANNOT_START:
            cause = telling_line(verification.output)
            message = f"The check `{verification.command}` could not start: {cause}"
            raise CannotStart(f"{message.rstrip('.')}. Correct it.", code="check-cannot-start")
        if not verification.has_passed:
            return verification
        passed.append(verification)
    return as_one(passed)


def as_one(outcomes: list[Verification]) -> Verification:
    """All but the last have passed."""
    if not outcomes[-1].has_passed:
        return outcomes[-1]
    return Verification.of(
        command=" && ".join(check.command for check in outcomes),
        exit_code=0,
        duration_ms=sum(check.duration_ms for check in outcomes),
        output="".join(check.output for check in outcomes)[-_OUTPUT_KEPT:],
    )


def how_it_failed(verification: Verification, timeout: float, what: str = "check") -> str:
    """Short enough that `status` has room for the line that explains it."""
    how = f"exited with {verification.exit_code}"
    if verification.exit_code is None:
        how = f"timed out after {timeout:g} s"
    sentence = f"the {what} `{one_line(verification.command, 50)}` {how}."
    return f"{sentence} {telling_line(verification.output)}".rstrip()


def telling_line(output: str) -> str:
    lines = [one_line(line, 300) for line in output.splitlines() if line.strip()]
    for explains in _LINES_THAT_EXPLAIN:
        for line in lines:
            if explains().search(line):
                return line
    return lines[-1] if lines else ""


def _committed_checks(task: Task, snapshot: Snapshot) -> list[str]:
    """An executor that rewords its task, or moves its plan, must not shake its check off."""
    paths = [task.plan.path, *snapshot.plan_records.earlier_paths(task.plan)]
    for plan in filter(None, map(snapshot.committed.plan, paths)):
        if committed := plan.find(task.identity):
            return checks_of(committed)
        with_its_id = plan.by_id.get((task.id or "").lower(), [])
        if len(with_its_id) == 1:
            return checks_of(with_its_id[0])
    return []


def run_check(
    workspace: Workspace, command: Command, folder: str, variables: dict[str, str]
) -> Verification:
    started = time.monotonic()
    ended = processes.run(command, folder, variables, workspace.config.verify.timeout)
    seconds = time.monotonic() - started
    if not isinstance(command, str):
        command = " ".join(command)
    return Verification.of(
        command=workspace.scrubber.text(command),
        exit_code=ended.exit_code,
        duration_ms=round(seconds * 1000),
        output=workspace.scrubber.text(printable(ended.output))[-_OUTPUT_KEPT:],
    )
