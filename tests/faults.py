"""Makes the Nth system call that writes fail, or kills the process there."""

import errno
import itertools
import os
import shutil
import signal
import traceback

import pytest

from tests.support import Sandbox

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
_WRITES = ("open", "write", "fsync", "replace", "unlink", "mkdir", "rmdir")
_NOT_REACHED, _SURVIVED, _BUG = 0, 1, 2


def _only_reads_a_file(path, flags, *_):
    """A folder is opened in order to flush it."""
    return not flags & (os.O_WRONLY | os.O_RDWR) and not os.path.isdir(path)


def _sabotage(number, how, calls):
    def wrap(name, real):
        def call(*arguments, **options):
            if name == "open" and _only_reads_a_file(*arguments):
                return real(*arguments, **options)
            calls.append(name)
            if how == "full" and len(calls) >= number and name in ("write", "mkdir"):
                raise OSError(errno.ENOSPC, "No space left on device")
            if len(calls) == number and how == "error":
                raise OSError(errno.EIO, "Input/output error")
            if len(calls) == number and how != "full":
                if name == "write" and how == "SIGKILL":
                    real(arguments[0], arguments[1][: len(arguments[1]) // 2])
                os.kill(os.getpid(), getattr(signal, how))
            return real(*arguments, **options)

        return call

    for name in _WRITES:
        setattr(os, name, wrap(name, getattr(os, name)))


def interrupt(action, number, how="SIGKILL"):
    """Run `action` in a child process, with a fault at write `number`. False if it made fewer.

    `how` is a signal's name, `error` for one failed call, or `full` for a disk that fills up.
    """
    from plansync import PlansyncError

    if (child := os.fork()) == 0:
        calls, outcome = [], _BUG
        try:
            _sabotage(number, how, calls)
            action()
            outcome = _SURVIVED if len(calls) >= number else _NOT_REACHED
        except (PlansyncError, KeyboardInterrupt):
            outcome = _SURVIVED if len(calls) >= number else _BUG
        finally:
            if outcome == _BUG:
                traceback.print_exc()
            os._exit(outcome)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code != _BUG
    return code != _NOT_REACHED


def copies(project):
    """A `prepare` for `every_fault` that gives each fault a copy of `project`."""

    def prepare(number):
        return Sandbox(shutil.copytree(project.root, f"{project.root}-{number}"))

    return prepare


def every_fault(prepare, action, how="SIGKILL"):
    """For each write of `action(project)`, a project from `prepare(n)` that met a fault there."""
    for number in itertools.count(1):
        project = prepare(number)
        if not interrupt(lambda: action(project), number, how):  # noqa: B023
            assert number > 1
            return
        yield project
