"""A checklist or a table that only repeats a plan's tasks, and says how far each is."""

from collections import defaultdict

from plansync.plans.document import PlanText
from plansync.plans.meaning import stage_of
from plansync.plans.model import Kind, Task
from plansync.plans.names import parse_name, unpadded, with_any_id
from plansync.plans.titles import title_key


def link_summaries(tasks: list[Task], document: PlanText) -> set[Task]:
    """Give each entry's mark to its task. Returns the entries, which are no tasks themselves."""
    entries = [task for task in tasks if task.shape.kind is Kind.ROW or _is_a_bare_id(task)]
    if not entries:
        return set()
    by_id = defaultdict(list)
    by_key = defaultdict(list)
    for task in set(tasks) - set(entries):
        if not task.is_step:
            by_id[_id_of(task)].append(task)
            by_key[_key_of(task.name)].append(task)

    sections = _names_of_sections_with_tasks(document, set(tasks) - set(entries))
    linked = set()
    for entry in entries:
        with_its_id = by_id[_id_of(entry)] if _id_of(entry) else []
        same = by_key[_key_of(entry.name)] or [
            task for task in with_its_id if task.shape.owns_steps or _is_no_mere_number(entry)
        ]
        if len(same) == 1 and entry.box and not _is_a_step_of(same[0], entry, tasks):
            same[0].statuses = [*same[0].statuses, entry.box]
            same[0].take_status_of(entry)
            linked.add(entry)
        elif entry.shape.kind is Kind.ROW and (same or not sections.isdisjoint(_names_of(entry))):
            linked.add(entry)
    return linked


def _is_a_bare_id(task: Task) -> bool:
    return task.shape.kind is Kind.BOX and task.id is not None and task.title == task.name


def _is_no_mere_number(entry: Task) -> bool:
    """Each table may count its rows from 1."""
    return entry.shape.kind is Kind.ROW and not _id_of(entry).isdigit()


def _is_a_step_of(task: Task, entry: Task, tasks: list[Task]) -> bool:
    return (
        entry.shape.kind is Kind.BOX
        and entry.parent_index is not None
        and tasks[entry.parent_index] is task
    )


def _id_of(task: Task) -> str:
    name = with_any_id(parse_name(task.name))
    return name.label + unpadded(name.id or task.id or "")


def _key_of(text: str) -> str:
    name = with_any_id(parse_name(text))
    return title_key(name.title or name.text)


def _names_of(row: Task) -> set[str]:
    return {_key_of(row.name), stage_of(row.name) or "", f"phase {row.id}".lower()} - {""}


def _names_of_sections_with_tasks(document: PlanText, tasks: set[Task]) -> set[str]:
    """A row about a whole phase says nothing of any one task."""
    lines = sorted(task.line for task in tasks)
    names = set()
    for heading in document.headings:
        if document.has_any_in_section(heading, lines):
            names |= {_key_of(heading.text), stage_of(heading.text) or ""}
    return names
