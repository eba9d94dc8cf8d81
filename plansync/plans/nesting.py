"""Turning what the shapes found into tasks, each with its parent, section and phase."""

import re
from typing import NamedTuple

from plansync import frameworks
from plansync.plans.dependencies import dependencies
from plansync.plans.document import Document
from plansync.plans.markdown import Heading
from plansync.plans.model import Task
from plansync.plans.names import parse_name
from plansync.plans.shapes.shape import Candidate, Shape
from plansync.plans.titles import title_key
from plansync.text import digest, one_line, readable

Finds = dict[Shape, list[Candidate]]

_HEADING_DECORATION = re.compile(
    r"""
      \[ checkpoint: [ ] \w+ \]  # A commit, added when the phase is finished.
    | [*`]
    """,
    re.VERBOSE,
)
_PHASE = re.compile(r"\W*+ (?P<name> phase \b .* )", re.VERBOSE | re.IGNORECASE)

_MAX_HEADING_LENGTH = 200
_UNDER_LENGTH = 6


class _Section(NamedTuple):
    level: int
    key: str  # A hash of the heading's title.
    phase: str | None
    owner_index: int | None  # The heading task that the section is, or lies within.


_WHOLE_PLAN = _Section(level=0, key="", phase=None, owner_index=None)


class _Find(NamedTuple):
    shape: Shape
    candidate: Candidate


def arrange(document: Document, finds: Finds) -> list[Task]:
    """The tasks in the order of their lines."""
    by_line: dict[int, list[_Find]] = {}
    for shape, candidates in finds.items():
        for candidate in candidates:
            by_line.setdefault(candidate.line, []).append(_Find(shape, candidate))
    headings = {heading.line: heading for heading in document.headings}

    walk = _Walk(document.front_matter.phase)
    for line in sorted(by_line.keys() | headings.keys()):
        if line in headings:
            walk.enter_section(headings[line])
        for shape, candidate in by_line.get(line, []):
            if shape.owns_steps:
                walk.add_heading_task(shape, candidate)
            else:
                walk.add_task(shape, candidate)
    return walk.tasks


class _Walk:
    """Goes down a plan, and knows the sections that enclose the line it is on."""

    def __init__(self, plan_phase: str | None) -> None:
        self.tasks: list[Task] = []
        self._plan_phase = plan_phase
        self._sections = [_WHOLE_PLAN]  # Outermost first.
        self._index_by_line: dict[int, int] = {}
        self._index_by_id: dict[str, int] = {}  # Within the innermost section.

    def enter_section(self, heading: Heading) -> None:
        while self._sections[-1].level >= heading.level:
            self._leave_section(heading.line)
        self._index_by_id = {}

        outer = self._sections[-1]
        text = _HEADING_DECORATION.sub("", readable(heading.text))
        text = one_line(text, _MAX_HEADING_LENGTH)
        section = _Section(
            level=heading.level,
            key=title_key(parse_name(text).title),
            phase=_phase_named(text) or outer.phase,
            owner_index=outer.owner_index,
        )
        self._sections.append(section)

    def add_heading_task(self, shape: Shape, candidate: Candidate) -> None:
        """Add the task whose heading has just opened a section, and make it that one's owner."""
        section = self._sections.pop()
        task = _new_task(shape, candidate)
        self._place(task, parent_index=self._sections[-1].owner_index)
        self._sections.append(section._replace(owner_index=len(self.tasks)))
        self.tasks.append(task)

    def add_task(self, shape: Shape, candidate: Candidate) -> None:
        owner_index = self._sections[-1].owner_index
        parent_index = owner_index
        if candidate.parent_line is not None:
            parent_index = self._index_by_line.get(candidate.parent_line, owner_index)

        task = _new_task(shape, candidate)
        task.is_step = owner_index is not None
        self._place(task, parent_index)

        index = len(self.tasks)
        if candidate.nests_by_id and task.id:
            # Some plans write 2.1 beside its parent 2, and not beneath it.
            parent_id, _, _ = task.id.rpartition(".")
            task.parent_index = self._index_by_id.get(parent_id, parent_index)
            self._index_by_id[task.id] = index
        self._index_by_line[task.line] = index
        self.tasks.append(task)

    def _leave_section(self, line: int) -> None:
        """A heading task's text ends with the first section in it that ends."""
        section = self._sections.pop()
        if section.owner_index is not None:
            owner = self.tasks[section.owner_index]
            owner.end = min(owner.end, line)

    def _place(self, task: Task, parent_index: int | None) -> None:
        section = self._sections[-1]
        task.phase = self._plan_phase or section.phase
        task.parent_index = parent_index
        if parent_index is None:
            task.under = section.key[:_UNDER_LENGTH]
        else:
            parent = self.tasks[parent_index]
            task.under = digest(parent.key + parent.under, _UNDER_LENGTH)


def _new_task(shape: Shape, candidate: Candidate) -> Task:
    typed = candidate.name
    name = parse_name(typed)
    task = Task(shape, name, candidate.line, candidate.end)
    task.id = name.id or candidate.default_id
    task.box = candidate.box
    task.depends_on = dependencies(name.text)
    task.is_parallel = "[P]" in typed
    task.is_optional = candidate.is_optional
    task.is_for_person = candidate.is_for_person or frameworks.is_for_a_person(typed)
    task.is_aside = candidate.may_be_an_example
    if candidate.box and candidate.box.wraps:
        task.first_line_key = _first_line_key(typed)
    return task


def _first_line_key(typed: str) -> str:
    first_line, newline, _ = typed.partition("\n")
    title = parse_name(first_line).title
    if not newline or not title:
        return ""
    return title_key(title)


def _phase_named(heading_text: str) -> str | None:
    match = _PHASE.match(heading_text)
    if match is None:
        return None
    return match["name"]
