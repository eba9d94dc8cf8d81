"""Running one of the owner's commands, with a time limit that covers its children too."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, NamedTuple

_TAIL_BYTES = 256 * 1024
_CHUNK_BYTES = 64 * 1024
_COMMAND_NOT_FOUND = 127


class Ended(NamedTuple):
    exit_code: int | None  # None if it timed out.
    output: str  # The end of standard output and standard error, together.


def run(
    command: str | Sequence[str], folder: str, variables: dict[str, str], timeout: float
) -> Ended:
    """`command` is a shell line, or a list of words."""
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
        return Ended(_COMMAND_NOT_FOUND, f"The command could not be started: {error.strerror}.")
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
    reader.join(timeout=1)  # A server that the command left running may hold the pipe open.
    return Ended(exit_code, bytes(tail).decode("utf-8", "replace"))


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe:
        while chunk := pipe.read(_CHUNK_BYTES):
            tail += chunk
            del tail[:-_TAIL_BYTES]


def _end_with_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
