"""Running the owner's own check on a claimed success. Nothing from a result or a plan joins the command."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO

from plansync.engine.decide import locate
from plansync.engine.intake import Submission, Target
from plansync.engine.workspace import Workspace
from plansync.schedule.views import Viewer
from plansync.text import printable

_READ_BYTES, _KEPT_CHARACTERS = 256 * 1024, 8000


def verified(
    space: Workspace, submission: Submission, viewer: Viewer, target: Target
) -> Submission:
    """The submission with the check's outcome; a failure if the check failed."""
    command, timeout = space.config.verify.command or "", space.config.verify.timeout
    variables = {"PLANSYNC_TASK": viewer.ref(*locate(viewer, target)), "PLANSYNC_PLAN": target.plan}
    started = time.monotonic()
    exit_code, output = _run(command, space.layout.root, variables, timeout)
    shown = space.scrubber.text(command if isinstance(command, str) else " ".join(command))
    outcome = {
        "command": shown,
        "exit_code": exit_code,
        "timed_out": exit_code is None,
        "duration_ms": round((time.monotonic() - started) * 1000),
        "output": space.scrubber.text(printable(output))[-_KEPT_CHARACTERS:],
    }
    if exit_code == 0:
        return submission._replace(verify=outcome)
    how = f"timed out after {timeout:g} s" if exit_code is None else f"exited with {exit_code}"
    failed = {
        **submission.data,
        "status": "failure",
        "error": f"Success was claimed, but the check `{shown}` {how}.",
    }
    return submission._replace(data=failed, verify={**outcome, "claimed_status": "success"})


def _run(
    command: str | list[str], folder: str, variables: dict[str, str], timeout: float
) -> tuple[int | None, str]:
    try:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except OSError as error:
        return 127, f"The command could not be started: {error.strerror}."
    tail = bytearray()
    reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail), daemon=True)
    reader.start()
    exit_code = None
    try:
        with suppress(subprocess.TimeoutExpired):
            exit_code = process.wait(timeout)
    finally:
        if exit_code is None:
            _end_with_children(process)
    reader.join(1)  # A server that the check left running may hold the pipe open.
    return exit_code, bytes(tail).decode("utf-8", "replace")


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe:
        while chunk := pipe.read(65536):
            tail += chunk
            del tail[:-_READ_BYTES]


def _end_with_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
