"""Giving each task the part of its ref after the `#`, such as `2-9f3a` or `add-login-9f3a01`.

The last part is a hash of the title. So after a plan is edited, an old ref names either the same
task or none, but never another.
"""

import re
from collections import Counter

from plansync.plans.model import Task
from plansync.scrub import Scrubber
from plansync.text import digest, slug

_LONG_WORD = re.compile(r"[\w-]{16}")

_HASH_LENGTH_AFTER_ID = 4
_HASH_LENGTH_AFTER_WORDS = 6
_TITLE_CHARACTERS_READ = 60
_TITLE_WORDS_SHOWN = 3


def assign(tasks: list[Task]) -> None:
    """Set each task's `ref_tail`, and `twin` for those that share a title."""
    hashes = _hashes(tasks)
    taken = set()
    for task in tasks:
        stem = _stem(task) or "task"
        length = _HASH_LENGTH_AFTER_ID if task.id else _HASH_LENGTH_AFTER_WORDS
        task.ref_tail = f"{stem}-{hashes[task][:length]}"
        if task.ref_tail in taken:
            task.ref_tail = f"{stem}-{hashes[task]}"
        taken.add(task.ref_tail)


def _hashes(tasks: list[Task]) -> dict[Task, str]:
    by_title: dict[str, list[Task]] = {}
    for task in tasks:
        by_title.setdefault(task.key, []).append(task)

    hashes = {task: task.key for task in tasks}
    for twins in by_title.values():
        if len(twins) > 1:
            hashes.update(_tell_apart(twins))
    return hashes


def _tell_apart(twins: list[Task]) -> dict[Task, str]:
    """Hash tasks with one title by what they are under, and only if need be by their order."""
    twins_under = Counter(task.under for task in twins)
    hashes = {}
    for number, task in enumerate(twins, start=1):
        task.twin = f"{number}/{len(twins)}"
        description = task.key + task.under
        if twins_under[task.under] > 1:
            description += task.twin
        hashes[task] = digest(description)
    return hashes


def _stem(task: Task) -> str:
    if task.id:
        return slug(f"{task.label} {task.id}")
    title = task.title
    if _LONG_WORD.search(title):  # It may be an API key, and refs are stored.
        title = Scrubber().shapes(title)
    words = slug(title[:_TITLE_CHARACTERS_READ]).split("-")
    return "-".join(words[:_TITLE_WORDS_SHOWN])
