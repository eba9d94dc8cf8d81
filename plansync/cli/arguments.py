"""The options that every verb shares, and opening the project that they name."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn

from plansync.errors import UsageError

if TYPE_CHECKING:
    from plansync.project import Project

Arguments = argparse.Namespace

_SHARED_WITH_VALUE = ("-C", "--at", "--lock-timeout")


def split_verb(argv: Sequence[str]) -> tuple[str | None, list[str]]:
    """The verb, and the arguments before and after it."""
    for index, word in enumerate(argv):
        if not word.startswith("-") and (index == 0 or argv[index - 1] not in _SHARED_WITH_VALUE):
            return word, [*argv[:index], *argv[index + 1 :]]
    return None, list(argv)


def timestamp(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.min
    if not 1971 <= moment.year < 9999:
        raise argparse.ArgumentTypeError(
            "give an ISO 8601 time after 1970, such as 2026-03-04T21:00:00-06:00"
        )
    return moment


def seconds(text: str) -> float:
    if not 0 <= (number := float(text)) <= 1e6:
        raise ValueError(text)
    return number


def whole_number(text: str) -> int:
    if not 0 <= (number := int(text)) < 10**15:
        raise ValueError(text)
    return number


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A fixed width spares importing shutil. Abbreviations would break when an option is added.
        formatter = partial(argparse.RawDescriptionHelpFormatter, width=80)
        super().__init__(**options, formatter_class=formatter, allow_abbrev=False)
        # Without a default, an action's parser cannot overwrite what was given before the action.
        add = partial(
            self.add_argument_group("for every command").add_argument, default=argparse.SUPPRESS
        )
        add("-C", dest="folder", metavar="DIR", help="start from DIR")
        add("--json", action="store_true", help="print JSON, and nothing else, on standard output")
        add("--at", type=timestamp, metavar="TIME", help="set the clock (ISO 8601)")
        add(
            "--lock-timeout",
            type=seconds,
            metavar="SECONDS",
            help="how long to wait for other writers",
        )

    def flag(self, name: str, help: str) -> None:
        self.add_argument(name, action="store_true", help=help)

    def plan_option(self, help: str = "look only in this plan") -> None:
        self.add_argument("--plan", help=f"{help} (an id or a path)")

    def read(self, argv: Sequence[str]) -> Arguments:
        args = self.parse_args(argv, Arguments(folder=".", at=None, lock_timeout=None))
        if not os.path.isdir(args.folder):
            raise UsageError(f"{args.folder} is not a folder.")
        os.chdir(args.folder)
        return args

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        sys.stdout.flush()
        raise SystemExit(status)


def project_of(args: Arguments) -> "Project":
    from plansync.project import Project

    return Project.open(at=args.at, lock_timeout=args.lock_timeout)


def open_input(name: str) -> AbstractContextManager[BinaryIO]:
    """A file, or standard input for `-`."""
    if name != "-":
        return open(name, "rb")
    if sys.stdin is None:
        raise UsageError("Standard input is closed. Pipe the input in.")
    if sys.stdin.isatty():
        print(
            "plansync: reading from the terminal; end with Ctrl-D (Windows: Ctrl-Z).",
            file=sys.stderr,
            flush=True,
        )
    return nullcontext(sys.stdin.buffer)


def chunks_of(name: str) -> Iterator[bytes]:
    """Whatever has arrived, without waiting for a buffer to fill."""
    with open_input(name) as file:
        while chunk := os.read(file.fileno(), 1 << 16):
            yield chunk
