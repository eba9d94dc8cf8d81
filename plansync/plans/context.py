"""What a plan says around a task: its ground rules, its phase's introduction, its parents' text."""

import re
from collections.abc import Iterator

from msgspec import Struct

from plansync.core.blocks import fenced_lines
from plansync.core.text import pattern, readable
from plansync.plans.model import Plan, Task

_LONGEST_PART = 2000
_MOST_PARTS = 8
_HEADING = pattern(r" {0,3}(#{1,6})\s")
_FRONT_MATTER = pattern(r"\A---\s*\n.*?\n---\s*\n", re.DOTALL)
_ABOUT_RULES = pattern(r"rules|constraints|conventions|guidelines|principles|\bnotes\b", re.I)


class _Section(Struct, frozen=True):
    level: int
    start: int
    end: int  # Of its own text, which the next heading of any level ends.


def context_of(task: Task) -> str:
    """In the plan's order. Where there is too much, the top and what is nearest stay."""
    parts = [*_introductions(task), *map(_own_text_of, reversed(task.ancestors))]
    texts = [_cut(text) for text in parts if text.strip()]
    del texts[_MOST_PARTS // 2 : -_MOST_PARTS // 2]
    return readable("\n\n".join(texts))


def _introductions(task: Task) -> Iterator[str]:
    plan = task.plan
    starts = [other.line for other in plan.tasks if not other.not_work] or [task.line]
    sections = _sections_of(plan)
    around = _around(task.line, sections)
    for section in sections:
        first_task = next((line for line in starts if line >= section.start), len(plan.lines))
        lines = plan.lines[section.start : min(section.end, first_task)]
        if not "".join(lines[1:] if section.level else lines).strip():
            continue
        is_about_rules = first_task >= section.end and _ABOUT_RULES().search(lines[0])
        if section in around or section.end <= starts[0] or is_about_rules:
            yield _FRONT_MATTER().sub("", "".join(lines))


def _sections_of(plan: Plan) -> list[_Section]:
    fenced = fenced_lines(plan.lines)
    levels = {0: 0}
    for number, line in enumerate(plan.lines):
        if number not in fenced and (heading := _HEADING().match(line)):
            levels[number] = len(heading[1])
    ends = [*list(levels)[1:], len(plan.lines)]
    return [_Section(levels[start], start, end) for start, end in zip(levels, ends, strict=True)]


def _around(line: int, sections: list[_Section]) -> list[_Section]:
    around: list[_Section] = []
    for section in sections:
        if section.start <= line:
            around = [*(outer for outer in around if outer.level < section.level), section]
    return around


def _own_text_of(parent: Task) -> str:
    """Empty if it has nothing but its title and its subtasks."""
    numbers = set(range(parent.line, parent.end))
    for child in parent.children:
        if child.is_counted:
            numbers -= set(range(child.line, child.end))
    lines = [parent.plan.lines[number] for number in sorted(numbers)]
    return "".join(lines) if "".join(lines[1:]).strip() else ""


def _cut(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    return text if len(text) <= _LONGEST_PART else f"{text[:_LONGEST_PART]}…"
