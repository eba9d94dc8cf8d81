"""The entry point: finds the verb, runs it, and turns any error into a message and an exit code."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import FrameType
from typing import Any, NoReturn

from plansync.cli.arguments import Parser, split_verb
from plansync.cli.output import Output
from plansync.core.errors import InvalidInput, PlansyncError, UsageError, storage_errors
from plansync.core.secrets import Scrubber
from plansync.core.text import nearest
from plansync.core.version import __version__

VERBS = {
    "Record work": {
        "apply": "record results: tick the box, update STATE.md, say what is next",
        "done": "sign tasks off as a person",
        "skip": "strike tasks out",
        "add": "add a task to a plan",
        "reopen": "answer a task's question, or have it done again",
        "close": "retire plans",
        "restart": "open every box of a plan, to use it again",
        "move": "give a plan a new path, with its history",
    },
    "Hand out work": {
        "work": "have agents work through the plans, and land what passes your check",
        "stop": "have `work` finish what it has in hand, and stop",
        "approve": "land a change that waits for review",
        "undo": "revert tasks that `work` landed, and reopen them",
        "next": "show or claim the next ready task",
        "release": "give a claim back",
        "tasks": "list the tasks that plansync finds in your plans",
    },
    "See how it is going": {
        "status": "progress, and what needs attention",
        "show": "one task: its attempts, its question, its commit and its diff",
        "board": "watch and review in a browser",
        "metrics": "counters by task, plan, phase, project or day",
        "log": "search the history",
        "report": "write a one-page HTML report",
    },
    "Keep things in order": {
        "init": "set up the git hook, the merge driver and the agent hooks",
        "adopt": "give boxes to a plan that has none",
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
_FOR_A_START = ("tasks", "adopt", "init", "work", "board", "status", "show", "reopen", "approve")
_UNLISTED_VERBS = ("merge-driver",)  # Only git calls it.

# A verb has `VERB_arguments`, whose docstring is its help, and `run_VERB`. They are in the module
# of its name, or else in one of these.
_SHARED_MODULES = {
    **dict.fromkeys(("done", "skip", "add", "reopen"), "steer"),
    **dict.fromkeys(("close", "restart", "move", "release"), "steer"),
    **dict.fromkeys(("init", "adopt", "instructions", "schema", "hook", "mcp"), "setup"),
    **dict.fromkeys(("metrics", "report"), "reports"),
    **dict.fromkeys(("sync", "archive"), "upkeep"),
    **dict.fromkeys(("capture", "run"), "workflow"),
    **dict.fromkeys(("show", "approve", "undo", "stop"), "review"),
    "tasks": "next",
}

_INTRODUCTION = """\
usage: plansync [-C DIR] COMMAND [--json] ...

Keeps markdown plans true while coding agents work on them."""

# A shell reports death by signal N as this plus N.
_SIGNAL_EXIT_BASE = 128
_LONGEST_CAUSE = 300


def run() -> NoReturn:
    """Run as the whole process."""
    if sys.getfilesystemencoding() != "utf-8":  # Plans and settings may name any path or command.
        os.execv(sys.executable, [sys.executable, "-P", "-Xutf8", "-m", "plansync", *sys.argv[1:]])
    signal.signal(signal.SIGTERM, _exit_on_signal)
    sys.exit(main(sys.argv[1:]))


def _exit_on_signal(number: int, _frame: FrameType | None) -> NoReturn:
    raise SystemExit(_SIGNAL_EXIT_BASE + number)


def main(argv: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    out = Output(as_json="--json" in argv)
    try:
        with storage_errors():
            exit_code = _dispatch(argv, out)
    except PlansyncError as error:
        exit_code = out.fail(error)
    except KeyboardInterrupt:
        exit_code = _SIGNAL_EXIT_BASE + signal.SIGINT
    except SystemExit as stop:
        exit_code = int(stop.code or 0)
    except Exception as error:
        if os.environ.get("PLANSYNC_DEBUG"):
            raise
        exit_code = out.fail(_as_bug(error))

    verb, _ = split_verb(argv)
    if verb == "hook" and exit_code == UsageError.exit_code:
        return InvalidInput.exit_code  # To an agent, a hook's exit code 2 means "do not stop".
    return exit_code or out.exit_code


def _as_bug(error: Exception) -> PlansyncError:
    description = f"{type(error).__name__}: {error}"
    cause = Scrubber().text(description)[:_LONGEST_CAUSE]
    return PlansyncError(f"This is a bug in plansync ({cause}). PLANSYNC_DEBUG=1 shows where.")


def _dispatch(argv: Sequence[str], out: Output) -> int:
    verb, rest = split_verb(argv)
    if verb == "help":
        verb, rest = split_verb([*rest, "--help"])
    if verb is None:
        _answer_without_verb(rest, out)
        return 0

    _refuse_unknown(verb)
    args = parser_for(verb).read(rest)
    _enter(args.folder)
    return int(_function_of(verb, "run_{}")(args, out))


def parser_for(verb: str) -> Parser:
    add_arguments = _function_of(verb, "{}_arguments")
    description = (add_arguments.__doc__ or "").replace("\n    ", "\n")
    parser = Parser(prog=f"plansync {verb}", description=description)
    add_arguments(parser)
    return parser


def _function_of(verb: str, form: str) -> Any:
    name = verb.replace("-", "_")
    module = import_module(f"plansync.cli.{_SHARED_MODULES.get(name, name)}")
    return getattr(module, form.format(name))


def _answer_without_verb(argv: Sequence[str], out: Output) -> None:
    if "--version" in argv:
        out.result({"version": __version__}, f"plansync {__version__}")
    elif "--help" in argv or "-h" in argv:
        out.result({"commands": VERBS}, _overview())
    else:
        raise UsageError(f"Name a command.\n\n{_overview()}")


def _overview() -> str:
    lines = [_INTRODUCTION]
    summaries = {verb: summary for verbs in VERBS.values() for verb, summary in verbs.items()}
    lines.append("\nStart here:")
    lines += [f"  {verb:<10}{summaries[verb]}" for verb in _FOR_A_START]
    lines.append("")
    for heading, verbs in VERBS.items():
        lines.append(f"{heading}: {', '.join(verb for verb in verbs if verb not in _FOR_A_START)}")
    lines.append("\n`plansync COMMAND --help` explains each one; `--version` prints the version.")
    return "\n".join(lines)


def _refuse_unknown(verb: str) -> None:
    listed: list[str] = []
    for verbs in VERBS.values():
        listed.extend(verbs)
    if verb in listed or verb in _UNLISTED_VERBS:
        return
    guess = nearest(verb, listed)
    if guess:
        raise UsageError(f'"{verb}" is not a command. Did you mean {guess}?')
    raise UsageError(f'"{verb}" is not a command. See plansync --help.')


def _enter(folder: str) -> None:
    """As with `git -C`, the paths in the other arguments are relative to this folder."""
    if not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder.")
    os.chdir(folder)
