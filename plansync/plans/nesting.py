"""Turning what the shapes found into tasks, each with its parent, section and phase."""

import re

from msgspec import Struct
from msgspec.structs import astuple, replace

from plansync import frameworks
from plansync.core.text import digest, one_line, readable
from plansync.plans.document import PlanText
from plansync.plans.markdown import Heading
from plansync.plans.marks import without_skip
from plansync.plans.meaning import (
    Role,
    explains_a_mark,
    heading_says_done,
    is_a_placeholder,
    is_for_a_person,
    numbered_stage_named,
    phase_named,
    role_of,
    says_later,
    says_skipped,
)
from plansync.plans.model import Kind, LeftOut, Task
from plansync.plans.names import parse_name
from plansync.plans.shapes.shape import Candidate, Shape
from plansync.plans.titles import title_key

Finds = dict[Shape, list[Candidate]]

_HEADING_DECORATION = re.compile(
    r"""
      \[ checkpoint: [ ] \w+ \]  # A commit, added when the phase is finished.
    | [*`]
    """,
    re.VERBOSE,
)

_MAX_HEADING_LENGTH = 200
_UNDER_LENGTH = 6


class _Section(Struct, frozen=True):
    level: int
    key: str  # A hash of the heading's title.
    phase: str | None
    role: Role
    owner_index: int | None  # The heading task that the section is, or lies within.


_WHOLE_PLAN = _Section(level=0, key="", phase=None, role=Role.WORK, owner_index=None)


class MarkedTask(Struct, frozen=True):
    task: Task
    mark: str


def arrange(document: PlanText, finds: Finds) -> tuple[list[Task], list[list[MarkedTask]]]:
    by_line: dict[int, list[tuple[Shape, Candidate]]] = {}
    for shape, candidates in finds.items():
        for candidate in candidates:
            by_line.setdefault(candidate.line, []).append((shape, candidate))
    headings = {heading.line: heading for heading in document.headings}

    walk = _Walk(document)
    for line in sorted(by_line.keys() | headings.keys()):
        if line in headings:
            walk.enter_section(headings[line])
        for shape, candidate in by_line.get(line, []):
            if shape.owns_steps:
                walk.add_heading_task(shape, candidate)
            else:
                walk.add_task(shape, candidate)
    return walk.tasks, list(walk.legends.values())


class _Walk:
    """Goes down a plan, and knows the sections that enclose the line it is on."""

    def __init__(self, document: PlanText) -> None:
        self.tasks: list[Task] = []
        self.legends: dict[tuple[str, str], list[MarkedTask]] = {}  # By section and caption.
        self._document = document
        self._sections = [_WHOLE_PLAN]  # Outermost first.
        self._index_by_line: dict[int, int] = {}
        self._index_by_id: dict[str, int] = {}  # Within the innermost section.

    def enter_section(self, heading: Heading) -> None:
        while self._sections[-1].level >= heading.level:
            self._leave_section(heading.line)
        self._index_by_id = {}

        outer = self._sections[-1]
        text = _HEADING_DECORATION.sub("", readable(without_skip(heading.text)))
        text = one_line(text, _MAX_HEADING_LENGTH)
        section = _Section(
            level=heading.level,
            key=title_key(parse_name(text).title),
            phase=phase_named(text) or outer.phase or self._numbered_stage(text),
            role=self._role_within(outer, text),
            owner_index=outer.owner_index,
        )
        self._sections.append(section)

    def add_heading_task(self, shape: Shape, candidate: Candidate) -> None:
        """Add the task whose heading has just opened a section, and make it that one's owner."""
        section = self._sections.pop()
        task = _new_task(shape, candidate, self._document)
        self._place(task, parent_index=self._sections[-1].owner_index)
        task.is_later |= section.role is Role.LATER
        task.is_skipped |= self._sections[-1].role is Role.SKIPPED
        if section.role is Role.SKIPPED:
            section = replace(section, role=Role.WORK)  # Its steps follow the task itself.
        self._sections.append(replace(section, owner_index=len(self.tasks)))
        self.tasks.append(task)

    def add_task(self, shape: Shape, candidate: Candidate) -> None:
        owner_index = self._sections[-1].owner_index
        parent_index = owner_index
        if candidate.parent_line is not None:
            parent_index = self._index_by_line.get(candidate.parent_line, owner_index)

        task = _new_task(shape, candidate, self._document)
        task.is_step = owner_index is not None
        self._place(task, parent_index)
        self._give_role(task, candidate)

        index = len(self.tasks)
        if candidate.nests_by_id and task.id:
            # Some plans write 2.1 beside its parent 2, and not beneath it.
            parent_id, _, _ = task.id.rpartition(".")
            task.parent_index = self._index_by_id.get(parent_id, parent_index)
            self._index_by_id[task.id] = index
        self._index_by_line[task.line] = index
        self.tasks.append(task)

    def _numbered_stage(self, heading_text: str) -> str | None:
        is_within_a_task = self._sections[-1].owner_index is not None
        if is_within_a_task:
            return None
        return numbered_stage_named(heading_text)

    def _role_within(self, outer: _Section, name: str) -> Role:
        if outer.role in (Role.LATER, Role.SKIPPED) or not name:
            return outer.role
        if says_skipped(parse_name(name), "", self._document.words):
            return Role.SKIPPED
        role = role_of(name, self._document.words)
        if role is Role.WORK and outer.role is Role.CLOSING and outer.level > 1:
            return Role.CLOSING  # A plan called "Test plan" has ordinary sections, though.
        return role

    def _give_role(self, task: Task, candidate: Candidate) -> None:
        section = self._sections[-1]
        role = self._role_within(section, candidate.caption)
        owner_index = section.owner_index
        task.is_skipped |= role is Role.SKIPPED
        is_later_anyway = owner_index is not None and self.tasks[owner_index].is_later
        task.is_later |= role is Role.LATER and not is_later_anyway
        task.is_a_rule = role is Role.RULES
        task.is_closing = role is Role.CLOSING and task.is_plain
        if role is Role.LEGEND and task.is_plain:
            legend = self.legends.setdefault((section.key, candidate.caption), [])
            legend.append(MarkedTask(task, candidate.mark))

    def _leave_section(self, line: int) -> None:
        section = self._sections.pop()
        is_a_task = section.owner_index != self._sections[-1].owner_index
        if is_a_task and section.owner_index is not None:
            self.tasks[section.owner_index].end = line

    def _place(self, task: Task, parent_index: int | None) -> None:
        section = self._sections[-1]
        task.phase = self._document.front_matter.phase or section.phase
        task.parent_index = parent_index
        task.under = section.key[:_UNDER_LENGTH]
        if parent_index is None:
            return
        parent = self.tasks[parent_index]
        # To version 0.1.0, and so to its records and refs, `### Tarea 2` was only a section.
        has_a_prefixed_id = parent.shape.owns_steps and not parent.id
        if not has_a_prefixed_id:
            task.under = digest(parent.key + parent.under, _UNDER_LENGTH)


def _new_task(shape: Shape, candidate: Candidate, document: PlanText) -> Task:
    words = document.words
    framework = frameworks.owner_of(document.path)
    typed = candidate.name
    name = parse_name(typed)
    task = Task(shape, name, candidate.line, candidate.end)
    task.id = name.id or candidate.default_id
    task.box = candidate.box
    task.former_title = candidate.former_title
    if name.id and name.text.startswith("~~"):
        task.former_title = name.text  # An id that is struck out was a part of the title.
    task.is_parallel = "[P]" in without_skip(typed)
    task.is_optional = candidate.is_optional
    task.is_skipped = says_skipped(name, candidate.mark, words)
    task.is_later = says_later(name, words)
    if candidate.status and candidate.box:
        task.take_status(
            candidate.status, shape.mark_of(document.lines, candidate.box) or "unknown"
        )
    task.is_checkpoint = candidate.is_checkpoint or frameworks.is_a_checkpoint(typed)
    is_marked = is_for_a_person(name, words) or framework.is_for_a_person(typed)
    task.is_for_person = task.is_checkpoint or is_marked
    task.waits_for_all_above = framework.waits_for_all_above(name.title)
    task.says_done = shape.owns_steps and heading_says_done(without_skip(typed), name)
    if candidate.may_be_an_example:
        task.not_work = LeftOut.EXAMPLE
    elif candidate.may_be_a_criterion:
        task.not_work = LeftOut.CRITERIA
    return task


# Boxes that are no work: a legend, examples, and checklists beside the real tasks.

_T_ID = re.compile(r"T\d{3,}")


def explanations_of_marks(tasks: list[Task], legends: list[list[MarkedTask]]) -> set[Task]:
    """`legends` has the boxes of each section with a name such as "Legend"."""
    explanations = {task for task in tasks if task.name.startswith("= ")}  # "[x] = done"
    explanations |= {
        task for task in tasks if task.shape.kind is Kind.BOX and is_a_placeholder(task.name)
    }
    for boxes in legends:
        explanations.update(_explanations_among(boxes))
    return explanations


def _explanations_among(boxes: list[MarkedTask]) -> list[Task]:
    """A legend shows each mark once. What follows is work, as is all of a chart's "Legend"."""
    explanations = []
    marks = set()
    for task, mark in map(astuple, boxes):
        if mark in marks and not explains_a_mark(task.name):
            break
        marks.add(mark)
        explanations.append(task)
    if not any(explains_a_mark(task.name) for task in explanations):
        return []
    return explanations


def outside_their_section(tasks: list[Task], document: PlanText) -> set[Task]:
    """Some frameworks keep a plan's tasks under one heading, and checklists under the others."""
    framework = frameworks.owner_of(document.path)
    inside: set[Task] = set()
    for index, heading in enumerate(document.headings):
        if framework.is_heading_of_the_tasks(heading.text):
            later = document.headings[index + 1 :]
            ends = (other.line for other in later if other.level <= heading.level)
            lines = range(heading.line, next(ends, len(document.lines)))
            inside.update(task for task in tasks if task.line in lines)
    if not inside:
        return set()
    return {task for task in set(tasks) - inside if not framework.is_a_task_anywhere(task.name)}


def repeating_examples(tasks: list[Task]) -> set[Task]:
    """The examples that repeat a real task's title or id, and would make its name ambiguous."""
    real_tasks = [task for task in tasks if not _is_example(task)]
    keys = {task.key for task in real_tasks}
    ids = {task.id for task in real_tasks if task.id}
    return {task for task in filter(_is_example, tasks) if task.key in keys or task.id in ids}


def mark_what_is_no_work(tasks: list[Task]) -> None:
    """So far, `not_work` holds what a box looks like. Whether it is that depends on the others."""
    is_all_indented = all(map(_is_example, tasks))
    real_tasks = [task for task in tasks if is_all_indented or not _is_example(task)]
    has_headings = any(task.shape.owns_steps for task in real_tasks)
    has_t_ids = any(_T_ID.fullmatch(task.id or "") for task in real_tasks)
    beside_ids = _in_a_list_with_ids(real_tasks) if has_t_ids else set()
    for task in real_tasks:
        may_be_a_criterion = task.is_closing or task.not_work == LeftOut.CRITERIA
        task.not_work = ""
        if not task.is_plain:
            continue
        if task.is_a_rule or (has_headings and may_be_a_criterion):
            task.not_work = LeftOut.CRITERIA
        elif has_t_ids and not (task.id or task.is_for_person or task in beside_ids):
            task.not_work = LeftOut.WITHOUT_ID


def _in_a_list_with_ids(tasks: list[Task]) -> set[Task]:
    lists: list[list[Task]] = []
    for task in tasks:
        if task.parent_index is not None:
            continue
        if not lists or lists[-1][-1].end != task.line:
            lists.append([])
        lists[-1].append(task)
    return {task for items in lists if any(item.id for item in items) for task in items}


def _is_example(task: Task) -> bool:
    return task.not_work == LeftOut.EXAMPLE
