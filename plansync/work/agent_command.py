"""The command that starts an agent."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress

from plansync import executors
from plansync.config import Work
from plansync.engine.verify import Command
from plansync.errors import UsageError
from plansync.executors.agent import Agent
from plansync.text import shell_word

_ADDING_TASKS = "plansync add"
_BETWEEN_COMMANDS = ("&&", "||", ";", "|", "&")
_BREAKS_A_RULE = set("(),*\n")


class AgentCommand:
    """Nothing of a task is ever part of it, except a check that the owner has allowed."""

    def __init__(self, settings: Work) -> None:
        self._settings = settings
        self.agent = _agent_in(settings)
        self.title = self.agent.title if self.agent else "The command"

    def require_usable(self) -> None:
        if self.agent is None:
            return
        if not shutil.which(self.agent.program):
            raise UsageError(f"{self.title} is not installed: {self.agent.program} is not on PATH.")
        if self._settings.max_cost is not None and not self.agent.may_report_its_cost:
            raise no_cost_reported(self.title)

    def for_checks(self, checks: list[Command]) -> Command:
        extra = self._settings.args
        command = self._settings.command
        if self.agent:
            allowed = [part for check in checks for part in _simple_commands(check)]
            arguments = self.agent.arguments(list(dict.fromkeys([*allowed, _ADDING_TASKS])))
            program = shutil.which(self.agent.program) or self.agent.program  # Finds a .cmd too.
            return [program, *arguments, *extra]
        assert command
        if isinstance(command, str):
            return " ".join([command, *map(shell_word, extra)])
        return [*command, *extra]


def no_cost_reported(title: str) -> UsageError:
    message = f"{title} reports no cost, so --max-cost cannot work."
    return UsageError(f"{message} Use --max-tasks or --max-time.", code="no-cost")


def _agent_in(settings: Work) -> Agent | None:
    programs = ", ".join(sorted(executors.BY_PROGRAM))
    if bool(settings.agent) == bool(settings.command):
        raise UsageError(f"Give either --agent ({programs}), or --command with your own.")
    if settings.agent is None:
        return None
    agent = executors.BY_PROGRAM.get(settings.agent) or executors.AGENTS.get(settings.agent)
    if agent is None:
        raise UsageError(f"--agent takes one of: {programs}. For any other, use --command.")
    return agent


def _simple_commands(check: Command) -> Iterator[str]:
    """Agents ask for permission for each part of `make lint && make test`."""
    words = list(check)
    if isinstance(check, str):
        lexer = shlex.shlex(check, punctuation_chars="&|;")
        lexer.whitespace_split = True
        words = []
        with suppress(ValueError):
            words = list(lexer)
    part: list[str] = []
    for word in [*words, ";"]:
        if word not in _BETWEEN_COMMANDS:
            part.append(word)
            continue
        command = " ".join(part)
        if command and _BREAKS_A_RULE.isdisjoint(command):
            yield command
        part = []
