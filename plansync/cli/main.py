"""The entry point: finds the verb, runs it, and turns every error into a message and an exit code."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import FrameType
from typing import NoReturn

from plansync import __version__
from plansync.cli.arguments import Parser, split_verb
from plansync.cli.output import Output
from plansync.errors import PlansyncError, UsageError, storage_errors
from plansync.scrub import Scrubber
from plansync.text import nearest

# Each verb is the module of that name, with `arguments(parser)` and `run(args, out)`.
VERBS = {
    "Record work": {
        "apply": "record results: tick the box, update STATE.md, say what is next",
        "reopen": "untick a task, clear its block and restart its attempts",
        "close": "retire a plan",
    },
    "Hand out work": {
        "next": "show or claim the next ready task",
        "release": "give a claim back",
        "tasks": "list tasks with their refs",
    },
    "See how it is going": {
        "status": "progress, and what needs attention",
        "metrics": "counters by task, plan, phase, project or day",
        "log": "search the history",
        "report": "write a one-page HTML report",
    },
    "Keep things in order": {
        "init": "set up the git hook, the merge driver and the agent hooks",
        "check": "find where plans and records disagree",
        "sync": "rebuild derived files; repair a merge",
        "archive": "pack old days",
    },
    "Workflows and agents": {
        "capture": "record and judge the response of a workflow step",
        "run": "finish, show or list workflow runs",
        "feedback": "write or read the full report of an agent's conversation",
        "instructions": "print the text that teaches an executor the loop",
        "schema": "print a JSON Schema",
        "hook": "apply the result in an agent's last message",
        "mcp": "serve plansync's tools over MCP",
    },
}
_FOR_GIT = ("merge-driver",)
_LONG_LIVED = ("mcp", "feedback", "report", "log", "sync", "archive")


def _overview() -> str:
    lines = [
        "usage: plansync [-C DIR] COMMAND [--json] ...",
        "",
        "Keeps markdown plans true while coding agents work on them. To start:",
        "",
        "  plansync tasks",
        """  echo '{status: success, task_name: "Task 1"}' | plansync apply""",
    ]
    for group, verbs in VERBS.items():
        lines += ["", f"{group}:", *(f"  {verb:<14}{summary}" for verb, summary in verbs.items())]
    return "\n".join(
        [*lines, "", "`plansync COMMAND --help` explains each one; `--version` prints the version."]
    )


def _dispatch(argv: Sequence[str], out: Output) -> int:
    verb, rest = split_verb(argv)
    if verb == "help":
        verb, rest = split_verb([*rest, "--help"])
    if verb is None:
        if "--version" in rest:
            out.result({"version": __version__}, f"plansync {__version__}")
        elif "--help" in rest or "-h" in rest:
            out.result({"commands": VERBS}, _overview())
        else:
            raise UsageError(f"Name a command.\n\n{_overview()}")
        return 0
    known = [name for verbs in VERBS.values() for name in verbs]
    if verb not in (*known, *_FOR_GIT):
        guess = nearest(verb, known)
        raise UsageError(
            f'"{verb}" is not a command. '
            + (f"Did you mean {guess}?" if guess else "See plansync --help.")
        )
    if verb in _LONG_LIVED:
        gc.enable()
    module = import_module(f"plansync.cli.{verb.replace('-', '_')}")
    parser = Parser(prog=f"plansync {verb}", description=module.__doc__)
    module.arguments(parser)
    return int(module.run(parser.read(rest), out))


def main(argv: Sequence[str]) -> int:
    out = Output(as_json="--json" in argv)
    try:
        with storage_errors():
            code = _dispatch(argv, out)
    except PlansyncError as error:
        code = out.fail(error)
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    except SystemExit as stop:
        code = int(stop.code or 0)
    except Exception as error:
        if os.environ.get("PLANSYNC_DEBUG"):
            raise
        cause = Scrubber().text(f"{type(error).__name__}: {error}")[:300]
        code = out.fail(
            PlansyncError(f"This is a bug in plansync ({cause}). PLANSYNC_DEBUG=1 shows where.")
        )
    # To an agent, a hook's exit code 2 means "do not stop".
    return (
        1
        if code == UsageError.exit_code and split_verb(argv)[0] == "hook"
        else code or out.exit_code
    )


def _terminate(number: int, _: FrameType | None) -> NoReturn:
    raise SystemExit(128 + number)


def run() -> NoReturn:
    """Runs as a whole process. Collecting garbage and tearing down would add a fifth to a short command."""
    gc.disable()
    signal.signal(signal.SIGTERM, _terminate)
    os._exit(main(sys.argv[1:]))
