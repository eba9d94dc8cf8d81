"""Adding a task in the style of its neighbours. No line that is there already changes.

Each `add_` function returns the new task, in the new version of its plan.
"""

import re
from collections.abc import Iterable

from msgspec import Struct

from plansync.core.errors import InvalidInput
from plansync.core.text import newline_of, one_line, pattern, printable
from plansync.plans.edit import read_back, unsafe_edit
from plansync.plans.marks import MARKERS, without_date
from plansync.plans.model import Kind, Plan, Task
from plansync.plans.names import parse_name, unpadded
from plansync.plans.task_list import without_tags

_BULLET = pattern(r"(?P<margin>[ \t>]*)(?:(?P<number>\d+)(?P<dot>[.)])|[-*+])(?P<gap>[ \t]+)")


class Insertion(Struct, frozen=True):
    line: int  # The new lines go before this one.
    lines: list[str]  # Without their endings.


def add_after(neighbour: Task, title: str) -> Task:
    name = name_for(title, neighbour.plan, id_beside(neighbour), model=neighbour)
    end = _end_of(neighbour)
    if neighbour.kind is Kind.ROW:
        raise _refusal_of_a_row(neighbour)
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
    if parent.kind is Kind.ROW:
        raise _refusal_of_a_row(parent)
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
    work = [task for task in top_level if not (task.not_work or task.is_closing)]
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


def _refusal_of_a_row(row: Task) -> InvalidInput:
    place = f"{row.plan.path}:{row.line + 1}"
    message = "plansync does not know what belongs in each column. Add the row by hand."
    return InvalidInput(f"{place}: {message}", code="unsafe-edit")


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


# The name of a new task: its title as plain text, and an unused id in its neighbour's style.

_LAST_NUMBER = pattern(r"(?P<stem>.*?)(?P<number>\d+)[a-z]?", re.IGNORECASE)
_MAX_TITLE_LENGTH = 2000
_BOX_IN_A_TITLE = pattern(r"(?P<code_span>`[^`]*`)|(?<!\w)\[(?P<mark>[ xX]?)\]")
_AROUND_AN_ID = r"""
    (?P<before> [*_`\[]* (?: [^\W\d_] [^\W\d_-]* (?: -task )? [ ]? )? \#? )  # "**Task "
    {id}
    (?P<after> [*_`\]]* [ ]? [:：.)—–-]? [*_`]* )                            # ":**"
"""
_BOLD = "**"


def id_beside(neighbour: Task) -> str | None:
    """T003 beside T001 and T002, and 2.4 beside 2.1 and 2.3. A gap may be a removed task's."""
    parts = _LAST_NUMBER().fullmatch(neighbour.id or "")
    if parts is None or _may_have_no_ids_after_all(neighbour):
        return None
    rivals = neighbour.plan.tasks
    if neighbour.is_step and neighbour.heading:
        rivals = neighbour.heading.steps  # Steps are numbered afresh in each task.
    same_label = [task for task in rivals if task.label == neighbour.label]
    number = _highest_number(parts["stem"], same_label) + 1
    return f"{parts['stem']}{number:0{len(parts['number'])}}"


def _may_have_no_ids_after_all(neighbour: Task) -> bool:
    """Beside tasks without ids, "UTF-8 input" and "UTF-16 input" call for no UTF-17."""
    siblings = [task for task in neighbour.plan.tasks if task.under == neighbour.under]
    return not parse_name(neighbour.name).id and not all(task.id for task in siblings)


def id_under(parent: Task) -> str | None:
    """For a first sub-box: 2.1 under 2, if the plan numbers its other sub-boxes so."""
    tasks = parent.plan.tasks
    if not parent.id or not any(map(_extends_the_id_of_its_parent, tasks)):
        return None
    stem = f"{parent.id}."
    return f"{stem}{_highest_number(stem, tasks) + 1}"


def _extends_the_id_of_its_parent(task: Task) -> bool:
    return bool(task.id and task.parent and task.id.startswith(f"{task.parent.id}."))


def _highest_number(stem: str, tasks: Iterable[Task]) -> int:
    """With the stem "2.", the id 2.7.1 has used the number 7."""
    numbered = re.compile(re.escape(unpadded(stem)) + r"(\d+)")
    matches = [numbered.match(unpadded(task.id or "")) for task in tasks]
    return max((int(match[1]) for match in matches if match), default=0)


def name_for(title: str, plan: Plan, new_id: str | None, model: Task | None) -> str:
    title = _as_text(title)
    given = parse_name(title)
    is_numbered_already = given.id and new_id and _style(given.id) == _style(new_id)
    if given.id and is_numbered_already:
        _require_unused(given.id, given.label, plan)
        new_id = given.id
        title = given.title
    if not title:
        raise InvalidInput("The title is empty. Say what the task is.")
    if new_id is None:
        return title
    return _with_id(title, new_id, model)


def _as_text(title: str) -> str:
    """Markdown in a title stays, but it cannot make a box, a tag, a comment or a date."""
    text = without_tags(printable(one_line(title, _MAX_TITLE_LENGTH)))
    text = _BOX_IN_A_TITLE().sub(_escape_unless_code, text)
    if without_date(text) != text:
        text = text.replace(")", "\\)")
    return text


def _escape_unless_code(match: re.Match[str]) -> str:
    return match["code_span"] or f"\\[{match['mark']}\\]"


def _style(task_id: str) -> str:
    return re.sub(r"\d+", "0", task_id.lower())


def _require_unused(task_id: str, label: str, plan: Plan) -> None:
    for task in plan.tasks:
        is_taken = task.label == label and unpadded(task.id or "") == unpadded(task_id)
        if is_taken and not task.is_step:
            raise InvalidInput(
                f"{plan.path}:{task.line + 1} has the id {task_id} already. "
                "Leave the id out, and the task gets an unused one.",
                code="duplicate-id",
            )


def _with_id(title: str, new_id: str, model: Task | None) -> str:
    """With the words and marks that stand around the model's id."""
    if model is None or model.id is None:
        return f"{new_id} {title}"
    around = re.search(_AROUND_AN_ID.format(id=re.escape(model.id)), model.name, re.VERBOSE)
    if around is None:
        return title  # Its id is an attribute.
    opening = (around["before"] + new_id + around["after"]).rstrip()
    if opening.count(_BOLD) == 1:
        return f"{opening} {title}{_BOLD}"
    return f"{opening} {title}"
