"""The list of boxes that plansync appends for tasks that have none.

    <!-- plansync:tasks -->
    ## Task progress

    - [x] Task 1: Add login (completed 2026-03-04)
    <!-- /plansync:tasks -->

This module writes the list. `linked_boxes` pairs its entries with their tasks.
"""

import re

from plansync.core.blocks import gap
from plansync.core.errors import InvalidInput
from plansync.core.text import decode, encode, newline_of, pattern
from plansync.plans.marks import COMPLETED, MARKERS, Box
from plansync.plans.model import Plan, Task
from plansync.plans.shapes.box import end_of_box

_HEADING = "## Task progress"

_CODE_SPAN_OR_ANGLE_BRACKET = pattern(
    r"""
      (?P<code_span> ` [^`]*+ ` )
    | (?<! \\ ) <  # Not yet escaped.
    """,
    re.VERBOSE,
)


def needs_an_entry(task: Task) -> bool:
    """Whether the task belongs in the list, unless its author gave it a box elsewhere."""
    if (task.says_done or task.statuses) and task.box is None:
        return False
    return task.shape.links_to_a_box and not task.steps


def must_be_updated_for(task: Task) -> bool:
    """Whether a tick of this task first adds the list, or brings it in line with the tasks."""
    outline = task.plan.outline
    if outline.list_is_current or not needs_an_entry(task):
        return False
    return task.box is None or outline.list_end is not None


def updated_lines(plan: Plan, linked: list[Task]) -> list[str]:
    """The plan's lines, with an entry under its present name for each of `linked`."""
    lines = list(plan.lines)
    newline = newline_of(lines[0]) if lines else "\n"
    new_entries = []
    for task in linked:
        if task.box is None:
            new_entries.append(f"- [ ] {_label(task)}{newline}")

    list_end = plan.outline.list_end
    if list_end is None:
        _add_list(lines, new_entries, newline, unclosed=plan.outline.unclosed)
    else:
        _rename_entries(lines, linked, list_end)
        _add_entries(lines, new_entries, list_end)
    return lines


def _add_list(
    lines: list[str],
    entries: list[str],
    newline: str,
    unclosed: int | None,
) -> None:
    """The list goes last, or above an unclosed fence or comment, which would swallow it."""
    position = len(lines)
    if unclosed is not None:
        position = unclosed
    block = [
        gap("".join(lines[:position])),
        MARKERS.begin + newline,
        _HEADING + newline,
        newline,
        *entries,
        MARKERS.end + newline,
    ]
    if position < len(lines):
        block.append(newline)
    lines[position:position] = block


def _add_entries(lines: list[str], entries: list[str], list_end: int) -> None:
    position = list_end
    while _follows_a_spare_line(lines, position):
        position -= 1
    lines[position:position] = entries


def _follows_a_spare_line(lines: list[str], position: int) -> bool:
    """Formatters put a blank line above the closing marker. The one below a heading is needed."""
    previous = position - 1
    if lines[previous].strip():
        return False
    return not lines[previous - 1].startswith("#")


def _rename_entries(lines: list[str], linked: list[Task], list_end: int) -> None:
    list_start = list_end
    while lines[list_start].strip() != MARKERS.begin:
        list_start -= 1
    for task in linked:
        box = task.box
        if box is None or box.wraps or task.is_skipped:
            continue
        if list_start < box.line < list_end:
            entry = lines[box.line]
            lines[box.line] = _renamed(entry, box, _label(task))


def _renamed(entry: str, box: Box, label: str) -> str:
    """The date stays, and so does whatever someone has written after the name or the date."""
    up_to_text = entry[: end_of_box(entry, box)]
    if entry.removeprefix(up_to_text).lstrip().startswith(label):
        return entry
    ending = entry.removeprefix(entry.rstrip())
    if date := COMPLETED().search(entry):
        ending = entry[date.start() :]
    return f"{up_to_text} {label}{ending}"


def _label(task: Task) -> str:
    return without_tags(task.name)


def without_tags(text: str) -> str:
    """Outside code spans `<` is escaped, or it could open a tag or a comment."""
    return _CODE_SPAN_OR_ANGLE_BRACKET().sub(_escape_unless_code, text)


def _escape_unless_code(match: re.Match[str]) -> str:
    return match["code_span"] or "\\<"


# The limit on a plan's size. What plansync adds does not count, so no tick can break it.

MAX_PLAN = 10 * 1024 * 1024
# The most that is read of a file, whatever it holds.
MAX_PLAN_WITH_TICKS = 3 * MAX_PLAN

_ADDED_BY_PLANSYNC = pattern(
    r"""
      [ ] \( completed [ ] \d{4}-\d\d-\d\d \)
    | (?<= \[ ) x (?= \] )  # An open box may have been `[]`.
    """,
    re.VERBOSE,
)


def require_within_limit(path: str, data: bytes) -> None:
    if len(data) <= MAX_PLAN:
        return
    if len(data) > MAX_PLAN_WITH_TICKS or _size_as_written(path, data) > MAX_PLAN:
        message = f"{path} is over the limit of 10 MiB for a plan. Split it."
        raise InvalidInput(message, code="too-large")


def _size_as_written(path: str, data: bytes) -> int:
    text = decode(data, path)
    above_list, _, rest = text.partition(MARKERS.begin)
    _, has_list, below_list = rest.partition(MARKERS.end)
    if has_list:
        text = above_list.rstrip() + below_list.rstrip()
    return len(encode(_ADDED_BY_PLANSYNC().sub("", text), like=data))
