"""Running one of the owner's commands, with a time limit that covers its children too."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from msgspec import Struct

_TAIL_BYTES = 256 * 1024
_CHUNK_BYTES = 64 * 1024
_COMMAND_NOT_FOUND = 127
_SECONDS_BETWEEN_LOOKS = 0.25
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


class Ended(Struct, frozen=True):
    exit_code: int | None  # None if it timed out.
    output: str  # The end of standard output and standard error, together.


def run(
    command: str | Sequence[str],
    folder: str,
    variables: dict[str, str],
    timeout: float,
    *,
    feed: bytes | None = None,
    on_output: Callable[[bytes], None] | None = None,
    on_errors: Callable[[bytes], None] | None = None,
    must_end: Callable[[], bool] | None = None,
) -> Ended:
    """`command` is a shell line, or a list of words. `feed` is its standard input.

    With `on_output`, that gets the standard output in pieces, and `Ended` has only the errors.
    With `must_end`, that is asked now and then, and no child outlives the command.
    """
    try:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL if feed is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if on_output else subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        return Ended(_COMMAND_NOT_FOUND, f"The command could not be started: {cause}.")
    tail = bytearray()

    def keep_tail(chunk: bytes) -> None:
        tail.extend(chunk)
        del tail[:-_TAIL_BYTES]
        if on_errors:
            on_errors(chunk)

    readers = [_in_a_thread(_read, process.stdout, on_output or keep_tail)]
    if on_output:
        readers.append(_in_a_thread(_read, process.stderr, keep_tail))
    if feed is not None:
        _in_a_thread(_write, process.stdin, feed)
    exit_code = None
    try:
        exit_code = _wait(process, timeout, must_end)
    finally:
        if exit_code is None or must_end:
            end_with_children(process)
            process.wait()
    for reader in readers:
        reader.join(timeout=1)  # A server that the command left running may hold the pipe open.
    return Ended(exit_code, bytes(tail).decode("utf-8", "replace"))


def _wait(
    process: subprocess.Popen[bytes], timeout: float, must_end: Callable[[], bool] | None
) -> int | None:
    deadline = time.monotonic() + timeout
    waiting = _in_a_thread(process.wait)  # With a timeout, it would poll, and be up to 50 ms late.
    while True:
        waiting.join(min(timeout, _SECONDS_BETWEEN_LOOKS))
        if not waiting.is_alive():
            return process.returncode
        if time.monotonic() >= deadline or (must_end and must_end()):
            return None


def _in_a_thread(function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _read(pipe: IO[bytes], take: Callable[[bytes], None]) -> None:
    with pipe:
        while chunk := pipe.read(_CHUNK_BYTES):
            take(chunk)


def _write(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError), pipe:  # A command need not read its input.
        while data:
            data = data[pipe.write(data) :]


def end_with_children(process: subprocess.Popen[bytes], signal_number: int = _KILL) -> None:
    """For a process that was started in a session of its own."""
    import psutil

    if process.poll() is None:  # Afterwards, its id may be another's.
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            for member in (*parent.children(recursive=True), parent):
                with suppress(psutil.Error):
                    member.send_signal(signal_number)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal_number)  # This reaches those whose parent has gone.
