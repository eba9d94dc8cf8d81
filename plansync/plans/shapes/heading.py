"""Tasks that are headings: `### Task 3: Add login`, often with boxes beneath as steps."""

import re
from typing import TYPE_CHECKING

from msgspec.structs import replace

from plansync.core.text import pattern
from plansync.plans.marks import BOX, Box, is_done_mark, without_skip
from plansync.plans.names import ITERATION, parse_name, split_off
from plansync.plans.shapes.box import BoxShape
from plansync.plans.shapes.shape import Candidate, Kind, Span
from plansync.plans.shapes.status import status_line_among

if TYPE_CHECKING:
    from plansync.plans.document import PlanText
    from plansync.plans.markdown import Heading, ListItem

_TASK_LABEL = pattern(
    r"""
    \W*+                     # Emoji or emphasis.
    (?: \[ \w+ \] \W*+ )*+   # Tags, such as [P].
    (?:
        (?: sub-? )? task \b
      | task \d
      | T -? \d
      | 任务
      | タスク
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TEXT_OF_A_HEADING = pattern(r"[\s>]*+#*+\s*+(?P<text>.*?)(?:\s+#+)?\s*$")


class HeadingShape(BoxShape):
    """Its tick is a box: in the heading itself, on each of its steps, or in the appended list."""

    kind = Kind.HEADING
    waits_for_previous = True
    owns_steps = True
    links_to_a_box = True

    def find(self, document: "PlanText") -> list[Candidate]:
        headings = [heading for heading in document.headings if _names_a_task(heading.text)]
        # Beside headings such as "Task 1", an iteration is only a group of those.
        tasks = [heading for heading in headings if not _names_an_iteration(heading.text)]
        tasks = tasks or headings
        found = [_candidate(heading, document.lines) for heading in tasks]
        return found + _others_with_a_tick(document, tasks)

    def name_span(self, lines: list[str], task_lines: range) -> Span | None:
        number = task_lines.start
        heading = _TEXT_OF_A_HEADING().match(lines[number])
        if heading is None or BOX().match(heading["text"]):
            return None
        return Span(number, heading.start("text"), number, heading.end("text"))


def _others_with_a_tick(document: "PlanText", tasks: "list[Heading]") -> list[Candidate]:
    """Any heading with a box or a status is a task, unless it only stands above tasks."""
    boxes = [item.box.line for item in document.items]
    with_a_box = [heading for heading in document.headings if BOX().match(heading.text)]
    with_a_status = [
        heading
        for heading in ([] if tasks or with_a_box else document.headings)
        if heading.level > 1
        and status_line_among(document.visible_lines, document.section_of(heading)[1:])
    ]
    others = [heading for heading in with_a_box + with_a_status if heading not in tasks]
    lines = sorted(boxes + [heading.line for heading in tasks + others])
    return [
        replace(_candidate(heading, document.lines), may_be_no_task=not with_a_box)
        for heading in others
        if not document.has_any_in_section(heading, lines)
    ]


def _candidate(heading: "Heading", lines: list[str]) -> Candidate:
    box = BOX().match(heading.text)
    return Candidate(
        name=_without_box(heading.text),
        line=heading.line,
        end=len(lines),  # Until the parser meets the end of its section.
        box=_box_in(heading, lines),
        mark=box["mark"] if box else "",
    )


def title_looks_like_a_task(headings: "list[Heading]", items: "list[ListItem]") -> bool:
    """Whether a lone `# Task 42: …` stands above other numbered tasks, and so names the plan."""
    if not headings:
        return False
    title, *others = headings
    if title.level != 1 or not _names_a_task(title.text):
        return False
    if any(heading.level == 1 for heading in others):
        return False
    if any(_names_a_task(heading.text) for heading in others):
        return True
    return any(_names_a_task(item.text) for item in items)


def _names_a_task(text: str) -> bool:
    """True of "Task 3: Add login", but not of "Task list" or "1. Setup"."""
    typed = without_skip(_without_box(text))
    name = parse_name(typed)
    if name.id:
        return bool(_TASK_LABEL().match(typed))
    prefixed = split_off(name)
    return prefixed is not None and prefixed.has_a_label


def _names_an_iteration(text: str) -> bool:
    prefixed = split_off(parse_name(_without_box(text)))
    return prefixed is not None and prefixed.name.label == ITERATION


def _without_box(text: str) -> str:
    match = BOX().match(text)
    if match is None:
        return text
    return text[match.end() :]


def _box_in(heading: "Heading", lines: list[str]) -> Box | None:
    match = BOX().match(heading.text)
    if match is None:
        return None
    return Box(
        line=heading.line,
        column=lines[heading.line].index("["),
        last=heading.line,
        ticked=is_done_mark(match["mark"]),
    )
