"""What a task asks for. A success counts only for the words that its agent was given."""

import re

from plansync.core.text import digest
from plansync.plans.marks import without_date
from plansync.state.views import Assignment

_BOX = re.compile(r"\[[^\]]\]")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
_DIGEST_LENGTH = 16


def wording_of(task: Assignment) -> str:
    return digest(" ".join(bare_words(task.text, task.id)), _DIGEST_LENGTH)


def bare_words(text: str, task_id: str | None) -> list[str]:
    """Ticks, dates, layout and the task's number make no difference."""
    text = "\n".join(map(without_date, text.splitlines()))
    text = _BOX.sub("", _LIST_NUMBER.sub("", text))
    return text.replace(task_id or "", "", 1).split()
