"""The command that starts an agent."""

import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress

from plansync.agents import AGENTS, BY_PROGRAM
from plansync.agents.agent import Agent, Rights
from plansync.commands.verify import Command
from plansync.core.errors import UsageError
from plansync.core.settings import WorkSettings

_BETWEEN_COMMANDS = ("&&", "||", ";", "|", "&")
_BREAKS_A_RULE = set("(),*\n")


class AgentCommand:
    """Nothing of a task is ever part of it, except a check that the owner has allowed."""

    def __init__(self, settings: WorkSettings) -> None:
        self._settings = settings
        self.agent = _agent_in(settings)
        self.title = self.agent.title if self.agent else "The command"

    @property
    def plansync(self) -> str:
        """It may be missing from an agent's PATH, or be another version there."""
        if self.agent and not self.agent.may_name_a_program_by_its_path:
            return "plansync"
        script = shutil.which("plansync", path=sysconfig.get_path("scripts"))
        return shlex.join([script] if script else [sys.executable, "-m", "plansync"])

    def require_usable(self) -> None:
        if self.agent is None:
            return
        if not shutil.which(self.agent.program):
            raise UsageError(f"{self.title} is not installed: {self.agent.program} is not on PATH.")
        if self._settings.max_cost is not None and not self.agent.may_report_its_cost:
            raise no_cost_reported(self.title)

    def for_work(self, checks: list[Command], attempt: int, max_cost: float | None) -> Command:
        allowed = [part for check in checks for part in _simple_commands(check)]
        allowed = list(dict.fromkeys([*allowed, f"{self.plansync} add"]))
        extra = [*self._settings.args, *(self._settings.retry_args if attempt > 1 else ())]
        return self._with(Rights(allowed, max_cost=max_cost), extra)

    def for_a_review(self, max_cost: float | None) -> Command | None:
        """`[work] args` are left out, since they may grant it more than reading."""
        if self._settings.review_command or self.agent is None:
            return self._settings.review_command
        return self._with(Rights(is_read_only=True, max_cost=max_cost), [])

    def _with(self, rights: Rights, extra: list[str]) -> Command:
        command = self._settings.command
        if self.agent:
            program = shutil.which(self.agent.program) or self.agent.program  # Finds a .cmd too.
            return [program, *self.agent.arguments(rights), *extra]
        assert command
        if isinstance(command, str):
            return " ".join([command, *map(shlex.quote, extra)])
        return [*command, *extra]


def no_cost_reported(title: str) -> UsageError:
    message = f"{title} reports no cost, so --max-cost cannot work."
    return UsageError(f"{message} Use --max-tasks or --max-time.", code="no-cost")


def _agent_in(settings: WorkSettings) -> Agent | None:
    programs = ", ".join(sorted(BY_PROGRAM))
    if bool(settings.agent) == bool(settings.command):
        raise UsageError(f"Give either --agent ({programs}), or --command with your own.")
    if settings.agent is None:
        return None
    agent = BY_PROGRAM.get(settings.agent) or AGENTS.get(settings.agent)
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
