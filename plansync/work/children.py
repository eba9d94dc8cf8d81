"""Ending every process that a run has started, even one that has left its process group.

Each inherits a variable that names the run. Run as a program, this module is the watchdog: it waits
for the runner to go, however that happens, and then ends them.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

# The label of the runner's own git commands. One that is killed may leave a checkout half changed.
_GIT = "git"
_ROUNDS = 20  # A process may start another while it is being ended.
_SECONDS_FOR_GIT_TO_FINISH = 20


class Children:
    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._variable = f"PLANSYNC_RUN_{run_id.upper()}"

    def labelled(self, label: str) -> dict[str, str]:
        """The variables for a command, by which `end` finds it and all that it starts."""
        return {self._variable: label}

    @property
    def for_git(self) -> dict[str, str]:
        return self.labelled(_GIT)

    def end(self, label: str | None = None) -> None:
        """By default, all but git."""
        for _ in range(_ROUNDS):
            doomed = []
            for process, its_label in self._alive():
                if its_label == label or (label is None and its_label != _GIT):
                    with suppress(psutil.Error):
                        doomed += [process, *process.children(recursive=True)]
            if not doomed:
                return
            for process in doomed:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.01)

    def wait_for_git(self) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_GIT_TO_FINISH
        while self._is_git_running() and time.monotonic() < deadline:
            time.sleep(0.05)

    @contextmanager
    def watched(self) -> Iterator[None]:
        watchdog = subprocess.Popen(
            [sys.executable, "-P", __file__, self._run_id],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            yield
        finally:
            self.end()
            watchdog.kill()
            watchdog.communicate()

    def _is_git_running(self) -> bool:
        for process, label in self._alive():
            with suppress(psutil.Error):
                if label == _GIT and process.name() in ("git", "git.exe"):
                    return True
        return False

    def _alive(self) -> Iterator[tuple[psutil.Process, str]]:
        for process_id in set(psutil.pids()) - {os.getpid()}:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(process_id)
                if label := process.environ().get(self._variable):
                    yield process, label


if __name__ == "__main__":
    sys.stdin.read()
    Children(sys.argv[1]).end()
