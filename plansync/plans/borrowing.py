"""Finding a box for each task that has none of its own, such as an XML task.

It is the task's entry in the appended list, or else an item that the author gave the same name.
"""

from collections import deque
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import NamedTuple

from plansync.plans.document import Document
from plansync.plans.markdown import Item
from plansync.plans.model import Task
from plansync.plans.names import parse_name
from plansync.plans.titles import one_within_other, title_key, words


class Borrowed(NamedTuple):
    lenders: set[Task]  # Boxes that now stand for another task, and so are no tasks themselves.
    list_is_current: bool


class _Label(NamedTuple):
    """What is compared of a task's name and an item's."""

    id: str  # In lower case, and empty if there is none.
    key: str
    title: str


class _Rule(NamedTuple):
    """One way in which an item can be a task's."""

    must_be_equal: Callable[[_Label], Hashable]
    needs_similar_title: bool = False


_SAME_NAME = _Rule(attrgetter("id", "key"))
_RENUMBERED = _Rule(attrgetter("key"))
_REWORDED = _Rule(attrgetter("id"), needs_similar_title=True)


def borrow_boxes(tasks: list[Task], document: Document) -> Borrowed:
    """Set `box` on each task for which the plan has one to borrow."""
    boxless = [task for task in tasks if task.shape.borrows_a_box and task.box is None]
    if not boxless:
        return Borrowed(lenders=set(), list_is_current=True)

    steps = [task for task in tasks if task.is_step]
    with_steps = {tasks[step.parent_index] for step in steps if step.parent_index is not None}
    needing_entries = [task for task in boxless if task not in with_steps]
    entries = _pair(needing_entries, document.list_entries, [_SAME_NAME, _RENUMBERED, _REWORDED])

    unlisted = [task for task in boxless if task not in entries]
    step_lines = {step.line for step in steps}
    free_items = [item for item in document.items if item.box.line not in step_lines]
    namesakes = _pair(unlisted, free_items, [_SAME_NAME])

    for task, item in (entries | namesakes).items():
        task.box = item.box

    lent_lines = {item.box.line for item in namesakes.values()}
    lenders = {task for task in tasks if task.line in lent_lines and task.is_plain}
    all_have_boxes = all(task.box for task in needing_entries)
    all_are_current = all(_is_current(entry, task) for task, entry in entries.items())
    return Borrowed(lenders, list_is_current=all_have_boxes and all_are_current)


def _pair(tasks: list[Task], items: list[Item], rules: list[_Rule]) -> dict[Task, Item]:
    """Give each task at most one item. Each rule takes its turn with those that are left."""
    if not tasks or not items:
        return {}
    free = {item: _label_of_item(item) for item in items}
    unpaired = {task: _label_of_task(task) for task in tasks}
    paired = {}
    for rule in rules:
        queues: dict[Hashable, deque[Item]] = {}
        for item, label in free.items():
            queues.setdefault(rule.must_be_equal(label), deque()).append(item)

        for task, label in list(unpaired.items()):
            queue = queues.get(rule.must_be_equal(label))
            if not queue:
                continue
            if rule.needs_similar_title and not _is_rewording(label, free[queue[0]]):
                continue
            item = queue.popleft()
            paired[task] = item
            del free[item]
            del unpaired[task]
    return paired


def _label_of_item(item: Item) -> _Label:
    name = parse_name(item.text)
    return _Label((name.id or "").lower(), title_key(name.title or name.text), name.title)


def _label_of_task(task: Task) -> _Label:
    # Not `task.id`, which may come from an attribute that an entry does not show.
    name = parse_name(task.name)
    return _Label((name.id or "").lower(), task.key, name.title)


def _is_rewording(task_label: _Label, item_label: _Label) -> bool:
    if not task_label.id:
        return False
    return one_within_other(words(task_label.title), words(item_label.title))


def _is_current(entry: Item, task: Task) -> bool:
    listed = parse_name(entry.text)
    present = parse_name(task.name)
    if listed.label != present.label or listed.id != present.id:
        return False
    return title_key(listed.title) == title_key(present.title)
