"""Ticking and skipping, and taking those back. Each edit is read back before it counts.

A `Plan` is never changed. An edit returns a new one whose tasks have the same indexes, or the same
one if there was nothing to do.
"""

from collections.abc import Collection
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from plansync.core.errors import InvalidInput
from plansync.core.text import encode, markdown, split_lines
from plansync.plans import progress, task_list
from plansync.plans.loose_boxes import loose_box_on
from plansync.plans.marks import OPEN_MARK, Box, without_date, without_skip
from plansync.plans.meaning import has_a_skipped_mark
from plansync.plans.model import Kind, Plan, Task
from plansync.plans.names import parse_name
from plansync.plans.shapes import shape_of
from plansync.plans.shapes.shape import Span
from plansync.plans.task_list import require_within_limit

_MARKS_LOOKED_AT = 20


class _Meaning(Struct, frozen=True):
    """What must be true of a task when an edited plan is read back."""

    key: str
    is_done: bool


def tick(
    task: Task,
    date: str | None,
    only_steps: Collection[Task] | None = None,
) -> Plan:
    """Tick and date a task and its open steps, or in their place the boxes in `only_steps`.

    Boxes that are ticked already stay as they are, with their dates.
    """
    plan = task.plan
    steps = task.steps_to_tick
    if task.is_done:
        return plan
    if task_list.must_be_updated_for(task):
        plan = _with_current_list(plan)
    if only_steps is not None:
        steps = list(only_steps)
    return _with_boxes(plan, [task, *steps], ticked=True, date=date)


def untick(task: Task, sub_boxes: Collection[Task] = ()) -> Plan:
    """Open a task, its steps and these boxes, and remove their dates."""
    return _with_boxes(task.plan, [task, *task.steps, *sub_boxes], ticked=False, date=None)


def untick_all(plan: Plan) -> Plan:
    """Open every box, and remove the dates."""
    if not plan.tasks:
        return plan
    return _with_boxes(plan, plan.tasks, ticked=False, date=None)


def _with_boxes(
    plan: Plan,
    targets: list[Task],
    *,
    ticked: bool,
    date: str | None,
) -> Plan:
    """`targets` may come from an earlier version of `plan`. Errors point at the first of them."""
    lines = list(plan.lines)
    tasks = [task.copy() for task in plan.tasks]
    targets = [tasks[target.index] for target in targets]
    for task in targets:
        _write_boxes(plan, lines, task, ticked=ticked, date=date)
    for step in targets:  # A heading's status follows its steps.
        heading = plan.tasks[step.index].heading
        if heading and heading.statuses and not (ticked and _has_open_steps(heading, tasks)):
            own = tasks[heading.index]
            own.statuses = [_written(plan, lines, own, box, ticked, date) for box in own.statuses]
    if lines == plan.lines:
        return plan

    progress.settle(tasks)
    if any(_may_read_differently(plan, task) for task in targets):
        return _parse_and_compare(lines, expected=tasks, subject=targets[0])

    # The tasks are known, and parsing again would take longer than all the rest of an `apply`.
    outline = progress.with_progress(plan.outline, tasks)
    edited = Plan(plan.path, _encode(plan, lines), outline, tasks, plan.words)
    require_within_limit(plan.path, edited.data)
    edited.lines = lines
    return edited


def _write_boxes(
    plan: Plan, lines: list[str], task: Task, *, ticked: bool, date: str | None
) -> None:
    """Change them both in `lines` and in `task`."""
    if task.box:
        task.box = _written(plan, lines, task, task.box, ticked, date)
    if task.statuses:
        task.statuses = [_written(plan, lines, task, box, ticked, date) for box in task.statuses]


def _written(
    plan: Plan, lines: list[str], task: Task, box: Box, ticked: bool, date: str | None
) -> Box:
    if box.ticked == ticked:
        return box
    shape = shape_of(box.kind) if box in task.statuses else task.shape
    words_before = shape.read_box(lines, box)
    if words_before is None:
        raise unsafe_edit(task)
    boxes = (each for other in plan.tasks for each in (other.box, *other.statuses) if each)
    alike = (each for each in boxes if each.ticked == ticked and each.kind == box.kind)
    usual = [shape.mark_of(plan.lines, each) for each in islice(alike, _MARKS_LOOKED_AT)]
    box = replace(box, ticked=ticked)
    shape.write_box(lines, box, date, usual)
    if shape.read_box(lines, box) != words_before:
        raise unsafe_edit(task)
    return box


def _has_open_steps(heading: Task, edited: list[Task]) -> bool:
    boxes = [edited[step.index].box for step in heading.steps if not step.left_out]
    return any(box and not box.ticked for box in boxes)


def _may_read_differently(plan: Plan, task: Task) -> bool:
    if task.is_skipped or task.held_because or task.statuses or task.shape.kind is Kind.ROW:
        return True  # The mark that was replaced may have said more than "open".
    if (
        task.box
        and loose_box_on(plan.lines[task.box.line])
        and "[" not in plan.lines[task.box.line]
    ):
        return True  # Whether a bare symbol is a box depends on the others.
    return _date_may_change_structure(plan, task)


def _date_may_change_structure(plan: Plan, task: Task) -> bool:
    """Whether the date goes on a line that could become markup, as a lone `*` becomes a bullet."""
    if task.box is None or not task.box.wraps:
        return False
    last_line = plan.lines[task.box.last].lstrip()
    return not last_line[:1].isalpha()


def _with_current_list(plan: Plan) -> Plan:
    linked = [task for task in plan.tasks if task_list.needs_an_entry(task)]
    lines = task_list.updated_lines(plan, linked)
    subject = linked[0]
    edited = _parse_and_compare(lines, expected=plan.tasks, subject=subject)
    for task in linked:
        if edited.tasks[task.index].box is None:  # Its entry did not read back as its own.
            raise unsafe_edit(subject)
    return edited


def _parse_and_compare(lines: list[str], expected: list[Task], subject: Task) -> Plan:
    """The plan that `lines` make, provided that it has the expected tasks, done or open alike."""
    edited = read_back(subject.plan, lines)
    if _meaning(edited.tasks) != _meaning(expected):
        raise unsafe_edit(subject)
    return edited


def read_back(plan: Plan, lines: list[str]) -> Plan:
    """`plan` with these lines in place of its own."""
    from plansync.plans.parse import parse  # Slow to import, and most edits do without it.

    return parse(plan.path, _encode(plan, lines), plan.words)


def _meaning(tasks: list[Task]) -> list[_Meaning]:
    return [_Meaning(task.key, task.is_done) for task in tasks]


def _encode(plan: Plan, lines: list[str]) -> bytes:
    return encode("".join(lines), like=plan.data)


def unsafe_edit(task: Task) -> InvalidInput:
    return InvalidInput(
        f"{task.plan.path}:{task.line + 1}: the edited plan would not read back as intended, "
        "so it was left alone. Look for an unclosed fence, comment or tag there.",
        code="unsafe-edit",
    )


# Striking a task out, and taking that back: `~~Add logout~~ (skipped 2026-03-04: not needed)`.

_MAX_NOTE_LENGTH = 200


def skip(task: Task, date: str, note: str) -> Plan:
    if task.is_skipped or task.is_done:
        return task.plan
    spans = _spans_of(task)
    if not spans:
        raise InvalidInput(
            f"{task.plan.path}:{task.line + 1}: this task has no name that could be struck out. "
            "Give it one, or retire its plan with `plansync close`.",
            code="unsafe-edit",
        )
    lines = list(task.plan.lines)
    for span in spans:
        _replace(lines, span, f"~~{_text_in(lines, span)}~~ ({_remark(date, note)})")
    edited = _read_back_with_same_tasks(task, lines)
    if not edited.tasks[task.index].is_skipped:
        raise unsafe_edit(task)
    return edited


def unskip(task: Task) -> Plan:
    """Take away a strike, plansync's note and a mark. A note in the author's words stays."""
    if not task.is_skipped:
        return task.plan
    lines = list(task.plan.lines)
    for span in _spans_of(task):
        _replace(lines, span, _unstruck(_text_in(lines, span)))
    if task.box and (task_line := task.shape.read_line(lines[task.box.line])):
        tick = task_line.tick
        if has_a_skipped_mark(tick.mark or "", task.plan.words):
            line = task.box.line
            lines[line] = task.shape.write_line(lines[line], replace(tick, mark=OPEN_MARK))
    if lines == task.plan.lines:
        return task.plan
    return _read_back_with_same_tasks(task, lines)


def _spans_of(task: Task) -> list[Span]:
    """A task with a linked box has its name in two places."""
    lines = task.plan.lines
    spans = [task.shape.name_span(lines, range(task.line, min(task.end, len(lines))))]
    if task.box:
        spans.append(task.shape.box_span(lines, task.box))
    return [span for span in spans if span]


def _remark(date: str, note: str) -> str:
    literal = markdown(note, _MAX_NOTE_LENGTH)
    if without_date(literal) != literal:
        literal = literal.replace(")", "\\)")  # Or it would read as the task's date.
    if not literal:
        return f"skipped {date}"
    return f"skipped {date}: {literal}"


def _unstruck(text: str) -> str:
    unskipped = without_skip(text)
    if unskipped == text and parse_name(text).is_struck_out:
        return text.replace("~~", "", 2)
    return unskipped


def _text_in(lines: list[str], span: Span) -> str:
    up_to_end = "".join(lines[span.line : span.last]) + lines[span.last][: span.end]
    return up_to_end[span.column :]


def _replace(lines: list[str], span: Span, text: str) -> None:
    """`text` has as many lines as the span."""
    whole = lines[span.line][: span.column] + text + lines[span.last][span.end :]
    lines[span.line : span.last + 1] = split_lines(whole)


def _read_back_with_same_tasks(task: Task, lines: list[str]) -> Plan:
    """The plan that `lines` make, provided that it has the same tasks."""
    edited = read_back(task.plan, lines)
    if [other.key for other in edited.tasks] != [other.key for other in task.plan.tasks]:
        raise unsafe_edit(task)
    return edited
