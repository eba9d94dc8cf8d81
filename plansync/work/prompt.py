"""What an agent is told."""

import shlex
from collections.abc import Iterator

from plansync.errors import UsageError
from plansync.text import decode, indented, shell_word
from plansync.work.desk import Job
from plansync.work.site import Site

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


def own_words_of(site: Site) -> str:
    path = site.settings.prompt
    if path is None:
        return ""
    data = site.layout.read(path)
    if data is None:
        raise UsageError(f"[work] prompt names {path}, which does not exist.")
    return decode(data, path).text.strip()


def prompt_for(job: Job, own_words: str) -> str:
    paragraphs = [_OPENING.format(plan=job.task.plan), *_about_the_task(job), *_history(job)]
    if job.checks:
        paragraphs.append("## The check\n\nYour change lands only if this passes with it:")
        commands = [check if isinstance(check, str) else shlex.join(check) for check in job.checks]
        paragraphs.append(_quoted("\n".join(commands)))
    if own_words:
        paragraphs += ["## From the project's owner", own_words]
    return "\n\n".join([*paragraphs, _HOW_TO_REPORT.format(ref=shell_word(job.task.ref))])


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
