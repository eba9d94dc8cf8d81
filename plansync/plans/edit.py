"""Ticking and unticking, by splicing text at the parser's positions."""

from collections.abc import Collection

from plansync.blocks import gap
from plansync.errors import InvalidInput
from plansync.plans import task_list
from plansync.plans.model import Box, Plan, Task
from plansync.plans.names import BOX, COMPLETED, without_date
from plansync.plans.progress import settle, tally
from plansync.text import Encoding, newline_of


def tick(task: Task, date: str | None, only_steps: Collection[Task] | None = None) -> Plan:
    """Tick and date a task and its open steps. Boxes that are ticked already stay as they are."""
    plan, steps = task.plan, task.steps
    if task.is_done and (task.box or steps):
        return plan
    needs_a_box = task.kind in ("xml", "heading") and not steps
    if (
        needs_a_box
        and not plan.outline.list_is_current
        and (not task.box or plan.outline.list_end is not None)
    ):
        plan = _update_list(plan)
    return _mark(
        plan, [t.index for t in (task, *(steps if only_steps is None else only_steps))], True, date
    )


def untick(task: Task) -> Plan:
    return _mark(task.plan, [t.index for t in (task, *task.steps)], False, None)


def _mark(plan: Plan, indexes: list[int], ticked: bool, date: str | None) -> Plan:
    """Each edited box is read back. Only on a wrapped item can a date change the structure around it."""
    lines, tasks = list(plan.lines), [task.replace() for task in plan.tasks]
    for index in indexes:
        box = tasks[index].box
        if box and box.ticked != ticked:
            before = _box_text(lines, box)
            _splice(lines, box, ticked, date)
            tasks[index].box = box._replace(ticked=ticked)
            if before is None or _box_text(lines, box._replace(ticked=ticked)) != before:
                raise _unsafe(plan, tasks[index])
    if lines == plan.lines:
        return plan
    tasks = settle(tasks)
    edited = Plan(plan.path, _encode(plan, lines), plan.outline._replace(tally=tally(tasks)), tasks)
    edited.lines = lines
    wrapped = (box.last for index in indexes if (box := tasks[index].box) and box.last > box.line)
    if any(not plan.lines[last].lstrip()[:1].isalpha() for last in wrapped):
        return _confirmed(plan, lines, tasks, tasks[indexes[0]])
    return edited


def _confirmed(plan: Plan, lines: list[str], expected: list[Task], subject: Task) -> Plan:
    from plansync.plans.parse import parse

    edited = parse(plan.path, _encode(plan, lines))
    if [(task.key, task.is_done) for task in edited.tasks] != [
        (task.key, task.is_done) for task in expected
    ]:
        raise _unsafe(plan, subject)
    return edited


def _box_text(lines: list[str], box: Box) -> str | None:
    """The words after a box, less any date; None if the box is not there in the state given."""
    text = "".join(lines[box.line : box.last + 1])
    mark = BOX().match(text, box.column)
    if not mark or ("x" in mark["mark"].lower()) != box.ticked:
        return None
    return "".join(without_date(text[mark.end() :]).split())


def _splice(lines: list[str], box: Box, ticked: bool, date: str | None) -> None:
    line = lines[box.line]
    head = line[: box.column] + ("[x]" if ticked else "[ ]")
    lines[box.line] = head + line[line.index("]", box.column) + 1 :]
    for number in range(box.line, box.last + 1):
        bare = without_date(lines[number])
        # A date alone on its line is emptied only if it is written there again.
        text = bare[len(head) if number == box.line else 0 :]
        if text.strip(" \t\r\n>"):
            lines[number] = bare
        elif date and number == box.last and number != box.line:
            lines[number] = COMPLETED().sub(
                lambda m: m[0].partition("(")[0] + f"(completed {date})", lines[number], 1
            )
            return
    if date:
        line = lines[box.last]
        end = len(line.rstrip())
        if line.rfind("<!--") > line.rfind("-->") and not line[line.rfind("<!--") :].count("`"):
            end = len(
                line[: line.rfind("<!--")].rstrip()
            )  # The date must not land inside a comment.
        lines[box.last] = f"{line[:end]} (completed {date}){line[end:]}"


def _update_list(plan: Plan) -> Plan:
    """Append the task list, or bring its entries in line with the tasks, and parse the outcome."""
    lines, newline = list(plan.lines), newline_of("".join(plan.lines[:1]))
    end, entries = plan.outline.list_end, []
    needing = [
        i for i, task in enumerate(plan.tasks) if task.kind in ("xml", "heading") and not task.steps
    ]
    begin = max(
        (n for n in range(end or 0) if lines[n].strip() == task_list.MARKERS.begin), default=0
    )
    for task in (plan.tasks[index] for index in needing):
        if not task.box:
            entries.append(f"- [ ] {task_list.label(task)}{newline}")
        elif end is not None and begin < task.box.line < end and task.box.line == task.box.last:
            lines[task.box.line] = _relabel(lines[task.box.line], task, task.box)
    if end is not None:
        while not lines[end - 1].strip() and not lines[end - 2].startswith("#"):
            end -= 1
        lines[end:end] = entries
    else:
        at = len(lines) if plan.outline.unclosed is None else plan.outline.unclosed
        head = [task_list.MARKERS.begin + newline, task_list.HEADING + newline, newline]
        tail = [task_list.MARKERS.end + newline, newline * (at < len(lines))]
        lines[at:at] = [gap("".join(lines[:at])), *head, *entries, *tail]
    edited = _confirmed(plan, lines, plan.tasks, plan.tasks[needing[0]])
    if not all(edited.tasks[index].box for index in needing):
        raise _unsafe(plan, plan.tasks[needing[0]])
    return edited


def _relabel(line: str, task: Task, box: Box) -> str:
    date = COMPLETED().search(line)
    head, tail = line[: line.index("]", box.column) + 1], line[len(line.rstrip()) :]
    return f"{head} {task_list.label(task)}{date[0] if date else ''}{tail}"


def _encode(plan: Plan, lines: list[str]) -> bytes:
    return Encoding.of(plan.data).encode("".join(lines))


def _unsafe(plan: Plan, task: Task) -> InvalidInput:
    return InvalidInput(
        f"{plan.path}:{task.line + 1}: the edited plan would not read back as intended, "
        "so it was left alone. Look for an unclosed fence, comment or tag there.",
        code="unsafe-edit",
    )
