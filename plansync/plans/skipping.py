"""Striking a task out, and taking that back: `~~Add logout~~ (skipped 2026-03-04: not needed)`."""

from plansync.errors import InvalidInput
from plansync.plans.edit import read_back, unsafe_edit
from plansync.plans.marks import without_date, without_skip
from plansync.plans.model import Plan, Task
from plansync.plans.names import parse_name
from plansync.plans.shapes.shape import OPEN_MARK, Span
from plansync.plans.signs import has_a_skipped_mark
from plansync.text import markdown, split_lines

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
    edited = _read_back(task, lines)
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
            lines[line] = task.shape.write_line(lines[line], tick._replace(mark=OPEN_MARK))
    if lines == task.plan.lines:
        return task.plan
    return _read_back(task, lines)


def _spans_of(task: Task) -> list[Span]:
    """A task that borrows a box has its name in two places."""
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


def _read_back(task: Task, lines: list[str]) -> Plan:
    """The plan that `lines` make, provided that it has the same tasks."""
    edited = read_back(task.plan, lines)
    if [other.key for other in edited.tasks] != [other.key for other in task.plan.tasks]:
        raise unsafe_edit(task)
    return edited
