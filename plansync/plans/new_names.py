"""The name of a new task: its title as plain text, and an unused id in its neighbour's style."""

import re
from collections.abc import Iterable

from plansync.errors import InvalidInput
from plansync.plans.marks import without_date
from plansync.plans.model import Plan, Task
from plansync.plans.names import parse_name, unpadded
from plansync.plans.task_list import without_tags
from plansync.text import one_line, pattern, printable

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
