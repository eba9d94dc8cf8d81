"""Running the owner's own check on a claimed success.

Nothing from a result or a plan becomes part of the command.
"""

import time

from plansync.engine import processes
from plansync.engine.submission import Submission
from plansync.engine.workspace import Workspace
from plansync.history.records import Verification
from plansync.plans.model import Task
from plansync.schedule.snapshot import Snapshot
from plansync.text import printable

_OUTPUT_KEPT = 8000


def verified(
    workspace: Workspace, submission: Submission, task: Task, snapshot: Snapshot
) -> Submission:
    """The submission with the check's outcome. It becomes a failure if the check fails."""
    variables = {"PLANSYNC_TASK": snapshot.ref(task), "PLANSYNC_PLAN": task.plan.path}
    verification = _run_check(workspace, variables)
    submission = submission._replace(verification=verification)
    if verification.has_passed:
        return submission
    how = f"exited with {verification.exit_code}"
    if verification.exit_code is None:
        how = f"timed out after {workspace.config.verify.timeout:g} s"
    error = f"Success was claimed, but the check `{verification.command}` {how}."
    return submission._replace(result=submission.result.as_failure(error))


def _run_check(workspace: Workspace, variables: dict[str, str]) -> Verification:
    settings = workspace.config.verify
    command = settings.command or ""
    started = time.monotonic()
    ended = processes.run(command, workspace.layout.root, variables, settings.timeout)
    seconds = time.monotonic() - started
    if not isinstance(command, str):
        command = " ".join(command)
    return Verification(
        command=workspace.scrubber.text(command),
        exit_code=ended.exit_code,
        duration_ms=round(seconds * 1000),
        output=workspace.scrubber.text(printable(ended.output))[-_OUTPUT_KEPT:],
    )
