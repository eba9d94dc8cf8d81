"""From a plan's bytes to its tasks."""

import re

from plansync import frameworks
from plansync.plans import nesting, progress, refs
from plansync.plans.borrowing import borrow_boxes
from plansync.plans.document import Document
from plansync.plans.model import Outline, Plan, Task, short_key, short_keys_of
from plansync.plans.nesting import Finds
from plansync.plans.shapes import SHAPES
from plansync.plans.shapes.xml import XmlShape
from plansync.plans.size import require_within_limit
from plansync.plans.titles import title_key
from plansync.text import decode, split_lines

_T_ID = re.compile(r"T\d{3,}")


def parse(path: str, data: bytes) -> Plan:
    require_within_limit(path, data)
    text, _ = decode(data, path)
    document = Document(path, split_lines(text))

    tasks = nesting.arrange(document, _find(document))
    borrowed = borrow_boxes(tasks, document)
    tasks = _without(tasks, borrowed.lenders)
    tasks = _set_aside(tasks)
    refs.assign(tasks)
    progress.settle(tasks)

    outline = _outline(document, tasks, borrowed.list_is_current)
    return Plan(path, data, outline, tasks)


def _find(document: Document) -> Finds:
    finds: Finds = {}
    for shape in SHAPES:
        candidates = shape.find(document)
        if candidates and shape.excludes_other_shapes:
            return {shape: candidates}
        finds[shape] = candidates

    if frameworks.is_one_task_if_it_has_none(document.path) and not _has_work(finds):
        xml = XmlShape()
        return {xml: [xml.whole_plan(document)]}
    return finds


def _has_work(finds: Finds) -> bool:
    for candidates in finds.values():
        if any(not candidate.may_be_a_criterion for candidate in candidates):
            return True
    return False


def _set_aside(tasks: list[Task]) -> list[Task]:
    """Keep examples and checklists out of progress. So far, `is_aside` marks likely examples."""
    real_tasks = [task for task in tasks if not task.is_aside]
    if not real_tasks:
        # The author indents every box, so indentation does not mark an example.
        for task in tasks:
            task.is_aside = False
        return tasks

    tasks = _without(tasks, _examples_of(real_tasks, tasks))
    # Beside heading tasks, or beside tasks numbered like T001, other boxes are checklists.
    has_headings = any(task.shape.owns_steps for task in real_tasks)
    has_t_ids = any(_has_t_id(task) for task in real_tasks)
    for task in tasks:
        lacks_an_id = has_t_ids and not task.id
        if (has_headings or lacks_an_id) and task.is_plain:
            task.is_aside = True
    return tasks


def _has_t_id(task: Task) -> bool:
    if not task.id:
        return False
    return bool(_T_ID.fullmatch(task.id))


def _examples_of(real_tasks: list[Task], tasks: list[Task]) -> set[Task]:
    """The examples that repeat a real task's title or id, and would make its name ambiguous."""
    keys = {task.key for task in real_tasks}
    ids = {task.id for task in real_tasks if task.id}
    examples = set()
    for task in tasks:
        if not task.is_aside:
            continue
        if task.key in keys or task.id in ids:
            examples.add(task)
    return examples


def _without(tasks: list[Task], dropped: set[Task]) -> list[Task]:
    """The children of a dropped task are left with no parent."""
    if not dropped:
        return tasks
    kept: list[Task] = []
    new_indexes: dict[int, int] = {}
    for index, task in enumerate(tasks):
        if task in dropped:
            continue
        if task.parent_index is not None:
            task.parent_index = new_indexes.get(task.parent_index)
        new_indexes[index] = len(kept)
        kept.append(task)
    return kept


def _outline(document: Document, tasks: list[Task], list_is_current: bool) -> Outline:
    keys = [f"{task.key} {task.first_line_key}" for task in tasks]
    ids = dict.fromkeys((task.id or "").lower() for task in tasks)
    list_end = None
    if document.task_lists:
        list_end = document.task_lists[-1].stop
    return Outline(
        phase=document.front_matter.phase,
        wave=document.front_matter.wave,
        depends_on=document.front_matter.depends_on,
        tally=progress.tally(tasks),
        heading=document.top_heading and short_key(title_key(document.top_heading)),
        short_keys=short_keys_of(tasks),
        short_keys_done=short_keys_of(task for task in tasks if task.is_done),
        keys=" ".join(keys),
        ids=f" {' '.join(ids)} ",
        list_end=list_end,
        list_is_current=list_is_current,
        unclosed=document.unclosed,
    )
