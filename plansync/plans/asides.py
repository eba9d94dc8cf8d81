"""Boxes that are no work: a legend, examples, and checklists beside the real tasks."""

import re

from plansync import frameworks
from plansync.plans.document import Document
from plansync.plans.model import LeftOut, Task
from plansync.plans.signs import explains_a_mark

_T_ID = re.compile(r"T\d{3,}")


def explanations_of_marks(tasks: list[Task], in_legends: set[Task]) -> set[Task]:
    """`in_legends` are the boxes in sections with a name such as "Legend"."""
    explanations = {task for task in tasks if task.name.startswith("= ")}  # "[x] = done"
    if any(explains_a_mark(task.name) for task in in_legends):
        return explanations | in_legends
    return explanations


def outside_their_section(tasks: list[Task], document: Document) -> set[Task]:
    """Some frameworks keep a plan's tasks under one heading, and checklists under the others."""
    framework = frameworks.owner_of(document.path)
    inside: set[Task] = set()
    for index, heading in enumerate(document.headings):
        if framework.is_heading_of_the_tasks(heading.text):
            later = document.headings[index + 1 :]
            ends = (other.line for other in later if other.level <= heading.level)
            lines = range(heading.line, next(ends, len(document.lines)))
            inside.update(task for task in tasks if task.line in lines)
    if not inside:
        return set()
    return {task for task in set(tasks) - inside if not framework.is_a_task_anywhere(task.name)}


def repeating_examples(tasks: list[Task]) -> set[Task]:
    """The examples that repeat a real task's title or id, and would make its name ambiguous."""
    real_tasks = [task for task in tasks if not _is_example(task)]
    keys = {task.key for task in real_tasks}
    ids = {task.id for task in real_tasks if task.id}
    return {task for task in filter(_is_example, tasks) if task.key in keys or task.id in ids}


def set_aside(tasks: list[Task]) -> None:
    """So far, `aside` holds what a box looks like. Whether it is that depends on the others."""
    is_all_indented = all(map(_is_example, tasks))
    real_tasks = [task for task in tasks if is_all_indented or not _is_example(task)]
    has_headings = any(task.shape.owns_steps for task in real_tasks)
    has_t_ids = any(_T_ID.fullmatch(task.id or "") for task in real_tasks)
    for task in real_tasks:
        may_be_a_criterion = task.is_closing or task.aside == LeftOut.CRITERIA
        task.aside = ""
        if not task.is_plain:
            continue
        if has_headings and may_be_a_criterion:
            task.aside = LeftOut.CRITERIA
        elif has_t_ids and not task.id:
            task.aside = LeftOut.WITHOUT_ID


def _is_example(task: Task) -> bool:
    return task.aside == LeftOut.EXAMPLE
