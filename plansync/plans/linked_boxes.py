"""Finding a box for each task that has none of its own, such as an XML task.

It is the task's entry in the appended list, or else an item that the author gave the same name.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter

from msgspec import Struct

from plansync.plans.document import PlanText
from plansync.plans.markdown import ListItem
from plansync.plans.meaning import says_skipped
from plansync.plans.model import Task
from plansync.plans.names import Name, parse_name, with_any_id
from plansync.plans.titles import title_key


class Linked(Struct, frozen=True):
    stand_ins: set[Task]  # Boxes that now stand for another task, and so are no tasks themselves.
    list_is_current: bool


class _Label(Struct, frozen=True):
    """What is compared of a task's name and an item's."""

    id: str  # In lower case, and empty if there is none.
    key: str


# What must be equal for an item to be a task's.
_Rule = Callable[[_Label], Hashable]
_SAME_NAME = attrgetter("id", "key")
_RENUMBERED = attrgetter("key")


def link_boxes(tasks: list[Task], document: PlanText) -> Linked:
    """Set `box` on each task for which the plan has one to link to."""
    boxless = [task for task in tasks if _lacks_a_box(task)]
    if not boxless:
        return Linked(stand_ins=set(), list_is_current=True)

    with_steps = _parents_of_steps(tasks)
    needing_entries = [task for task in boxless if task not in with_steps]
    entries = _pair(needing_entries, document.list_entries, [_SAME_NAME, _RENUMBERED])
    entries |= _under_former_titles(needing_entries, document.list_entries, entries)

    unlisted = [task for task in boxless if task not in entries]
    free_items = _without_steps(document.items, tasks)
    namesakes = _pair(unlisted, free_items, [_SAME_NAME])

    for task, item in (entries | namesakes).items():
        task.box = item.box
        task.is_skipped |= says_skipped(parse_name(item.text), item.mark, document.words)

    return Linked(
        stand_ins=_tasks_of(namesakes.values(), tasks),
        list_is_current=_list_is_current(needing_entries, entries),
    )


def _under_former_titles(
    tasks: list[Task], items: list[ListItem], paired: dict[Task, ListItem]
) -> dict[Task, ListItem]:
    """The entries that version 0.1.0 wrote for tasks that are now called otherwise."""
    renamed = [task for task in tasks if task.former_title and task not in paired]
    if not renamed:
        return {}
    free = {_label_of_item(item).key: item for item in items if item not in paired.values()}
    by_key = {title_key(task.former_title): task for task in renamed}
    return {task: free[key] for key, task in by_key.items() if key in free}


def _lacks_a_box(task: Task) -> bool:
    return task.shape.links_to_a_box and task.box is None


def _parents_of_steps(tasks: list[Task]) -> set[Task]:
    parents = set()
    for task in tasks:
        if task.is_step and task.parent_index is not None:
            parents.add(tasks[task.parent_index])
    return parents


def _without_steps(items: list[ListItem], tasks: list[Task]) -> list[ListItem]:
    step_lines = {task.line for task in tasks if task.is_step}
    return [item for item in items if item.box.line not in step_lines]


def _tasks_of(items: Iterable[ListItem], tasks: list[Task]) -> set[Task]:
    """The tasks that were made from these items."""
    lines = {item.box.line for item in items}
    plain_tasks = [task for task in tasks if task.is_plain]
    return {task for task in plain_tasks if task.line in lines}


def _list_is_current(needing_entries: list[Task], entries: dict[Task, ListItem]) -> bool:
    for task in needing_entries:
        if task.box is None and not (task.says_done or task.statuses):
            return False
        if task in entries and not _has_same_name(entries[task], task):
            return False
    return True


def _pair(
    tasks: list[Task],
    items: list[ListItem],
    rules: list[_Rule],
) -> dict[Task, ListItem]:
    """Give each task at most one item. Each rule takes its turn with those that are left."""
    if not tasks or not items:
        return {}
    free = {item: _label_of_item(item) for item in items}
    unpaired = {task: _label_of_task(task) for task in tasks}
    paired = {}
    for rule in rules:
        queues: dict[Hashable, deque[ListItem]] = defaultdict(deque)
        for item, label in free.items():
            queues[rule(label)].append(item)

        for task, label in list(unpaired.items()):
            queue = queues[rule(label)]
            if not queue:
                continue
            paired[task] = queue.popleft()
            del free[paired[task]]
            del unpaired[task]
    return paired


def _label_of_item(item: ListItem) -> _Label:
    return _label(parse_name(item.text))


def _label_of_task(task: Task) -> _Label:
    # Not `task.id`, which may come from an attribute that an entry does not show.
    return _label(parse_name(task.name))


def _label(name: Name) -> _Label:
    name = with_any_id(name)
    task_id = name.id or ""
    return _Label(task_id.lower(), title_key(name.title or name.text))


def _has_same_name(entry: ListItem, task: Task) -> bool:
    listed = parse_name(entry.text)
    present = parse_name(task.name)
    if listed.label != present.label or listed.id != present.id:
        return False
    return title_key(listed.title) == title_key(present.title)
