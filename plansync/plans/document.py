"""A plan's text, read far enough for the shapes to find their tasks in it."""

import re
from functools import cached_property

from plansync.plans import front_matter, markdown, task_list
from plansync.plans.markdown import Heading, Item
from plansync.plans.shapes.heading import title_looks_like_a_task
from plansync.text import pattern
from plansync.words import Words

_LOOKS_LIKE_A_TASK = pattern(
    r"""
    [\s>]*+
    (?: (?: [-*+] | \d{1,9} [.)] ) \s++ \[ .? \] \s | \#{1,6} \s++ task \s | <task [\s>] )
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Document:
    """`headings`, `items` and `visible_lines` hold only what may be a task.

    They leave out front matter, code fences, comments and the list that plansync appends.
    """

    def __init__(self, path: str, lines: list[str], words: Words) -> None:
        self.path = path
        self.words = words
        self.lines = lines  # With their endings.
        self.front_matter = front_matter.read(lines)

        structure = markdown.scan(path, lines, body_start=self.front_matter.length)
        self.unclosed = structure.unclosed
        self.task_lists = task_list.spans(lines, structure.comment_lines)
        self._hidden = [range(self.front_matter.length), *structure.hidden, *self.task_lists]

        listed = _lines_in(self.task_lists)
        self.list_entries: list[Item] = []
        self.items: list[Item] = []
        for item in structure.items:
            if item.box.line in listed:
                self.list_entries.append(item)
            else:
                self.items.append(item)

        self.headings: list[Heading] = []
        for heading in structure.headings:
            if heading.line not in listed:
                self.headings.append(heading)
        top_headings = [heading.text for heading in self.headings if heading.level == 1]
        self.top_heading = top_headings[0] if top_headings else ""
        if title_looks_like_a_task(self.headings, self.items):
            self.headings[0] = self.headings[0]._replace(text="")

    @property
    def unclosed_hides_tasks(self) -> bool:
        if self.unclosed is None:
            return False
        return any(_LOOKS_LIKE_A_TASK().match(line) for line in self.lines[self.unclosed :])

    @cached_property
    def visible_lines(self) -> list[str]:
        """`lines` without their endings. Hidden ones are empty, so the others keep their number."""
        visible = [line.rstrip("\r\n") for line in self.lines]
        for number in _lines_in(self._hidden):
            visible[number] = ""
        return visible


def _lines_in(spans: list[range]) -> set[int]:
    lines: set[int] = set()
    for span in spans:
        lines.update(span)
    return lines
