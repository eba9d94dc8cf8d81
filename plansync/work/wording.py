"""What a task asks for. A success counts only for the words that its agent was given."""

import re

from plansync.plans.marks import without_date
from plansync.schedule.views import Assignment
from plansync.text import digest

_BOX = re.compile(r"\[[^\]]\]")
_LIST_NUMBER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
_DIGEST_LENGTH = 16


def wording_of(task: Assignment) -> str:
    """Ticks, dates, layout and the task's number make no difference."""
    text = "\n".join(map(without_date, task.text.splitlines()))
    text = _BOX.sub("", _LIST_NUMBER.sub("", text))
    if task.id:
        text = text.replace(task.id, "", 1)
    return digest(" ".join(text.split()), _DIGEST_LENGTH)
