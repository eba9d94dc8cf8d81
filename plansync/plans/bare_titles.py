"""Taking out of titles what is no part of them. Keys and refs stay as they are."""

from collections import defaultdict

from plansync.plans.dependencies import is_a_statement
from plansync.plans.marks import without_date
from plansync.plans.model import Task
from plansync.plans.names import Name
from plansync.plans.prefixed_ids import Prefixed, split_off
from plansync.plans.titles import title_key


def split_off_dependency_lines(tasks: list[Task], lines: list[str]) -> None:
    """To markdown, a `Depends on:` line right below a box is the rest of its text."""
    for task in tasks:
        if task.is_plain and task.box and task.box.wraps and is_a_statement(lines[task.box.last]):
            last_line = " ".join(without_date(lines[task.box.last]).split())
            task.title = task.title.removesuffix(last_line).rstrip() or task.title
            task.bare_key = title_key(task.title)


def split_off_prefixed_ids(tasks: list[Task]) -> None:
    """Set `id` on those that have one such as `AC1`. "MP4 plays" has none."""
    candidates: dict[Task, Prefixed] = {}
    for task in tasks:
        if prefixed := split_off(Name(task.name, task.label, task.id, task.title)):
            candidates[task] = prefixed

    families: dict[tuple[int | None, str], list[Task]] = defaultdict(list)
    for task, prefixed in candidates.items():
        families[task.parent_index, prefixed.prefix].append(task)
    for siblings in families.values():
        if _are_ids([candidates[task] for task in siblings]):
            for task in siblings:
                _give_id(task, candidates[task].name)


def _are_ids(family: list[Prefixed]) -> bool:
    """`family` are the names of siblings that have one prefix."""
    first, *others = family
    if first.has_a_label:
        return True
    distinct_ids = {prefixed.name.id for prefixed in family}
    if len(distinct_ids) < len(family):
        return False  # A word that siblings share, as in "P1: …", is a priority or a subject.
    return first.has_a_colon or bool(others)


def _give_id(task: Task, name: Name) -> None:
    task.label = name.label
    task.id = name.id
    task.title = name.title or task.title
    task.bare_key = title_key(task.title)
