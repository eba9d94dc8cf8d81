"""Adding a task in the style of its neighbours. No line that is there already changes.

Each `add_` function returns the new task, in the new version of its plan.
"""

import re
from typing import NamedTuple

from plansync.errors import InvalidInput
from plansync.plans.edit import read_back, unsafe_edit
from plansync.plans.model import Kind, Plan, Task
from plansync.plans.new_names import id_beside, id_under, name_for
from plansync.plans.task_list import MARKERS
from plansync.text import newline_of, pattern

_BULLET = pattern(r"(?P<margin>[ \t>]*)(?:(?P<number>\d+)(?P<dot>[.)])|[-*+])(?P<gap>[ \t]+)")


class Insertion(NamedTuple):
    line: int  # The new lines go before this one.
    lines: list[str]  # Without their endings.


def add_after(neighbour: Task, title: str) -> Task:
    name = name_for(title, neighbour.plan, id_beside(neighbour), model=neighbour)
    end = _end_of(neighbour)
    if neighbour.kind is Kind.XML:
        return _insert(neighbour.plan, _element_after(neighbour, name), neighbour.parent)
    if neighbour.kind is Kind.HEADING:
        lines = ["", f"{_heading_marks(neighbour)} {name}"]
    else:
        lines = [*_spacing_of(neighbour), f"{_next_bullet(neighbour)}[ ] {name}"]
    return _insert(neighbour.plan, Insertion(end, lines), neighbour.parent)


def add_under(parent: Task, title: str) -> Task:
    if parent.kind is Kind.XML:
        raise InvalidInput("An XML task has no subtasks. Use --after.", code="unsafe-edit")
    if parent.children:
        return add_after(parent.children[-1], title)
    name = name_for(title, parent.plan, id_under(parent), model=None)
    if parent.kind is Kind.HEADING:
        lines = ["", f"- [ ] {name}"]
    else:
        lines = [f"{_indent_within(parent)}{_symbol_of(parent)} [ ] {name}"]
    return _insert(parent.plan, Insertion(_end_of(parent), lines), parent)


def add_to(plan: Plan, title: str) -> Task:
    """After the last of the plan's work, and so before closing checks and ideas for later."""
    top_level = [task for task in plan.tasks if task.parent is None and not task.is_later]
    work = [task for task in top_level if not (task.aside or task.is_closing)]
    if work:
        return add_after(work[-1], title)
    line = len(plan.lines)
    while line and not plan.lines[line - 1].strip():
        line -= 1
    lines = [f"- [ ] {name_for(title, plan, new_id=None, model=None)}"]
    if line:
        lines.insert(0, "")
    return _insert(plan, Insertion(line, lines), parent=None)


def _end_of(task: Task) -> int:
    """The line after its text and its subtasks, but before blank lines, a rule or the task list."""
    plan = task.plan
    end = min(max(part.end for part in (task, *task.descendants)), len(plan.lines))
    for number in range(task.line + 1, end):
        if plan.lines[number].strip() == MARKERS.begin:
            end = min(end, number)
    while end > task.line + 1 and plan.lines[end - 1].strip(" \t\r\n>") in ("", "---"):
        end -= 1
    return end


def _bullet_of(task: Task) -> re.Match[str]:
    bullet = _BULLET().match(task.plan.lines[task.line])
    if bullet is None:
        raise unsafe_edit(task)
    return bullet


def _next_bullet(neighbour: Task) -> str:
    bullet = _bullet_of(neighbour)
    if not bullet["number"]:
        return bullet.group()
    return f"{bullet['margin']}{int(bullet['number']) + 1}{bullet['dot']}{bullet['gap']}"


def _symbol_of(task: Task) -> str:
    bullet = _bullet_of(task)
    if bullet["number"]:
        return "-"
    return bullet.group().strip(" \t>")


def _indent_within(parent: Task) -> str:
    bullet = _bullet_of(parent)
    return bullet["margin"] + re.sub(r"\S", " ", bullet.group().removeprefix(bullet["margin"]))


def _spacing_of(neighbour: Task) -> list[str]:
    """A blank line, if one stands between the items of the neighbour's list."""
    siblings = [task for task in neighbour.plan.tasks if task.under == neighbour.under]
    lines = neighbour.plan.lines
    if len(siblings) > 1 and all(lines[task.line - 1].isspace() for task in siblings[1:]):
        return [""]
    return []


def _heading_marks(neighbour: Task) -> str:
    """With a box, if the neighbour's heading has one."""
    marks, _, _ = neighbour.plan.lines[neighbour.line].partition(" ")
    if not marks.startswith("#"):
        marks = "##"  # It is underlined.
    if neighbour.box and neighbour.box.line == neighbour.line:
        return f"{marks} [ ]"
    return marks


def _element_after(neighbour: Task, name: str) -> Insertion:
    lines = neighbour.plan.lines[neighbour.line : neighbour.end]
    if not "".join(lines).rstrip().endswith("</task>"):
        raise InvalidInput(
            f"{neighbour.plan.path}:{neighbour.line + 1}: this task does not end in `</task>`, "
            "so it is unclear where another would go. Add it by hand.",
            code="unsafe-edit",
        )
    margin = lines[0].removesuffix(lines[0].lstrip())
    opening = '<task type="auto">' if "type=" in lines[0] else "<task>"
    text = name.replace("\\<", "&lt;").replace("<", "&lt;")
    element = [opening, f"  <name>{text}</name>", "</task>"]
    return Insertion(neighbour.end, ["", *(margin + line for line in element)])


def _insert(plan: Plan, insertion: Insertion, parent: Task | None) -> Task:
    lines = list(plan.lines)
    newline = newline_of(lines[0]) if lines else "\n"
    new_lines = [line + newline for line in insertion.lines]
    position = insertion.line
    if position and not lines[position - 1].endswith(("\n", "\r")):
        lines[position - 1] += newline
        new_lines[-1] = insertion.lines[-1]  # The file still ends without a line break.
    lines[position:position] = new_lines

    edited = read_back(plan, lines)
    added = [task for task in edited.tasks if 0 <= task.line - position < len(new_lines)]
    others = [task.key for task in edited.tasks if task not in added]
    parent_index = parent.index if parent else None
    is_as_meant = len(added) == 1 and added[0].parent_index == parent_index
    if not is_as_meant or others != [task.key for task in plan.tasks]:
        raise InvalidInput(
            f"{plan.path}:{position + 1}: a task added there would not read back as intended, "
            "so the plan was left alone. Add it by hand.",
            code="unsafe-edit",
        )
    return added[0]
