"""Boxes that are no work: a legend, examples, and checklists beside the real tasks."""

import re

from plansync import frameworks
from plansync.plans.document import Document
from plansync.plans.model import LeftOut, Task
from plansync.plans.nesting import MarkedTask
from plansync.plans.signs import explains_a_mark

_T_ID = re.compile(r"T\d{3,}")


def explanations_of_marks(tasks: list[Task], legends: list[list[MarkedTask]]) -> set[Task]:
    """`legends` has the boxes of each section with a name such as "Legend"."""
    explanations = {task for task in tasks if task.name.startswith("= ")}  # "[x] = done"
    for boxes in legends:
        explanations.update(_explanations_among(boxes))
    return explanations


def _explanations_among(boxes: list[MarkedTask]) -> list[Task]:
    """A legend shows each mark once. What follows is work, as is all of a chart's "Legend"."""
    explanations = []
    marks = set()
    for task, mark in boxes:
        if mark in marks and not explains_a_mark(task.name):
            break
        marks.add(mark)
        explanations.append(task)
    if not any(explains_a_mark(task.name) for task in explanations):
        return []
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
        elif has_t_ids and not (task.id or task.is_for_person):
            task.aside = LeftOut.WITHOUT_ID


def _is_example(task: Task) -> bool:
    return task.aside == LeftOut.EXAMPLE
