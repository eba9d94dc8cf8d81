"""How an agent is started, and what it is told."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress

from plansync.agents import AGENTS, BY_PROGRAM
from plansync.agents.agent import Agent, Rights
from plansync.commands.verify import Command
from plansync.core.errors import UsageError
from plansync.core.settings import WorkSettings
from plansync.core.text import decode, indented
from plansync.work.run import Run
from plansync.work.scheduler import Job

# The command that starts an agent.

_ADDING_TASKS = "plansync add"
_BETWEEN_COMMANDS = ("&&", "||", ";", "|", "&")
_BREAKS_A_RULE = set("(),*\n")


class AgentCommand:
    """Nothing of a task is ever part of it, except a check that the owner has allowed."""

    def __init__(self, settings: WorkSettings) -> None:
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
            arguments = self.agent.arguments(Rights(list(dict.fromkeys([*allowed, _ADDING_TASKS]))))
            program = shutil.which(self.agent.program) or self.agent.program  # Finds a .cmd too.
            return [program, *arguments, *extra]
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


# What an agent is told.

_OPENING = """\
Do one task from the plan {plan}, and only that task. This folder is a git worktree of your own.
Do not switch branches or use `git stash`, which others share.
Nobody is here to answer questions."""

# The example is no valid result, in case an agent prints its prompt.
_HOW_TO_REPORT = """\
## How to report

Do not tick boxes, or edit the plans or the logs: plansync does that once your change has landed.
You need not commit. For other work that you discover, run `plansync add "its title" --after {ref}`.

End your last message with this block. For OUTCOME, write `success` if the task is done and
checked, `failure` if you could not finish, or `blocked` if you need a person or another task first.

```yaml
status: OUTCOME
files_modified: ["the files that you changed"]
evidence: |
  What you did, and how you checked it.
error: null  # For a failure or a block: what went wrong, or what you need.
```
"""


def own_words_of(run: Run) -> str:
    path = run.settings.prompt
    if path is None:
        return ""
    data = run.layout.read(path)
    if data is None:
        raise UsageError(f"[work] prompt names {path}, which does not exist.")
    return decode(data, path).strip()


def prompt_for(job: Job, own_words: str) -> str:
    paragraphs = [_OPENING.format(plan=job.task.plan), *_about_the_task(job), *_history(job)]
    if job.checks:
        paragraphs.append("## The check\n\nYour change lands only if this passes with it:")
        commands = [check if isinstance(check, str) else shlex.join(check) for check in job.checks]
        paragraphs.append(_quoted("\n".join(commands)))
    if own_words:
        paragraphs += ["## From the project's owner", own_words]
    return "\n\n".join([*paragraphs, _HOW_TO_REPORT.format(ref=shlex.quote(job.task.ref))])


def _about_the_task(job: Job) -> Iterator[str]:
    task = job.task
    yield f"## The task ({task.ref}, at line {task.line})"
    yield _quoted(task.text)
    if around := [name for name in (task.phase, *task.part_of) if name]:
        yield f"It is part of: {' > '.join(around)}"
    if task.parts:
        yield "Do its open subtasks too."


def _history(job: Job) -> Iterator[str]:
    if job.task.notes:
        yield "## Notes from people"
    for answer in job.task.notes:
        if answer.question:
            yield from ("An earlier attempt stopped at this:", _quoted(answer.question))
        yield from ("A person wrote:", _quoted(answer.note))
    if job.task.failures:
        yield "## Earlier attempts\n\nNone of their changes is in this worktree."
    for failure in job.task.failures:
        yield from (
            f"Attempt {failure.attempt} failed:",
            _quoted(failure.error or "no reason given"),
        )
        if failure.output:
            yield _quoted(failure.output)


def _quoted(text: str) -> str:
    return indented(text.rstrip(), width=4)
