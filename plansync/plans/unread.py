"""The lines of a plan that look like work, and are no task. `adopt` gives them boxes."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from plansync.core.text import pattern, vocabulary
from plansync.plans.document import PlanText
from plansync.plans.markdown import Heading, PlainItem
from plansync.plans.meaning import (
    Role,
    role_of,
    says_it_is_done,
    says_later,
    says_skipped,
    stage_of,
)
from plansync.plans.model import Task
from plansync.plans.names import parse_name
from plansync.plans.shapes.status import status_line_among
from plansync.plans.statuses import Status, status_in
from plansync.plans.tables import tables_of_tasks_without_a_status

_WORD = pattern(r"[^\W\d_]+")
_BEFORE_THE_TEXT = pattern(r"[ \t>]*+(?:#{1,6}|[-*+]|\d{1,9}[.)])[ \t]++|[ \t]*+")
_A_BOX_ALL_THE_SAME = pattern(r"(?:[^`\[]{0,12}|[^`]*\|\s*)\\?\[ \\?\](?![(\[:])\s*\S")
_A_MARK_OF_ITS_OWN = pattern(r"\[[^\]]{1,12}\] ")
_A_FIELD = pattern(r"[*_]*[\w -]{1,25}(?::[*_]*|[*_]+:)(?:\s|$)")
_NUMBERED = pattern(r"\W*\d{1,3}(?:\.\d{1,3})*[.):]?\s")

# The words in a section's name.
_FOR_OPEN_WORK = vocabulary(
    "todo todos remaining pending backlog next planned upcoming outstanding"
)
_FOR_WORK = _FOR_OPEN_WORK | vocabulary(
    """
    task tasks steps milestones roadmap implementation phases changes work do done completed
    progress order sequence action actions fixes deliverables execution plan
    tareas pasos tarefas passos tâches étapes aufgaben schritte задачи шаги план
    """
)
_FOR_WORK_IN_CJK = pattern("计划|任务|步骤|待办|タスク|手順|작업|단계")
_FOR_DONE_WORK = vocabulary("done completed finished shipped implemented released complete")
_BESIDE_DONE = vocabulary("already recently work tasks items features steps what s is has been")
_FOR_NO_WORK = vocabulary(
    """
    overview context background summary introduction motivation rationale problem goal goals
    objective objectives notes note references resources links risks assumptions principles
    decisions questions files architecture stack dependencies prerequisites benefits contents
    contributing license legend log changelog history metrics conventions alternatives requirements
    structure usage verification vision contribute
    """
)
_LISTS_OF_WORK = ("todo", "task", "roadmap", "backlog")


class Unread(Struct, frozen=True):
    line: int
    column: int | None  # Where a box would go. None if it takes more than that.
    is_done: bool = False
    form: str = "{} "  # What is inserted there, around the box.

    @property
    def insertion(self) -> str:
        return self.form.format("[x]" if self.is_done else "[ ]")


class _Reader:
    def __init__(self, document: PlanText, tasks: list[Task], also_read: set[int]) -> None:
        self._document = document
        self._lines = document.visible_lines
        self._task_lines = sorted(task.line for task in tasks if not task.is_closing)
        self._read = also_read | {line for task in tasks for line in range(task.line, task.end)}
        self._read.update(status.line for task in tasks for status in task.statuses)

    def beside_tasks(self) -> list[Unread]:
        """Only what says plainly that it is work."""
        items = [item for item in self._items() if self._is_open_work(item)]
        found = [*self._boxes(), *self._rows(), *self._for_stages(), *map(self._for_item, items)]
        stages = [self._document.section_of(stage) for stage in self._stages()]
        found = [each for each in found if not any(each.line in lines[1:] for lines in stages)]
        return sorted({each.line: each for each in found}.values(), key=lambda each: each.line)

    def without_tasks(self) -> list[Unread]:
        """The likeliest kind of line, since the plan must have some work."""
        items = self._items()
        headings = self._headings()
        is_a_list_of_work = (
            posixpath.basename(self._document.path).lower().startswith(_LISTS_OF_WORK)
        )
        named = [item for item in items if _names_work(self._names_around(item.line, item.caption))]
        numbered = [heading for heading in headings if _NUMBERED().match(heading.text)]
        steps = [each for each in numbered if _names_work(self._names_around(each.line, "")[:-1])]
        changes = [each for each in headings if _is_a_change(self._names_around(each.line, ""))]
        found = (
            self._for_stages()
            or self._for_headings(steps)
            or [self._for_item(item) for item in items if stage_of(self._text(item.line))]
            or self._for_tables()
            or self._for_headings(changes)
            or list(map(self._for_item, items if is_a_list_of_work else named))
        )
        # In a design, with its overview and its architecture, most lists and headings are no work.
        is_a_design = any(_is_no_work(heading.text) for heading in self._document.headings[1:])
        if found or (is_a_design and not is_a_list_of_work):
            return found
        return (
            self._for_headings(numbered)
            or list(map(self._for_item, items))
            or self._for_headings([heading for heading in headings if heading.level > 1])
            or (self._for_bare_lines() if is_a_list_of_work else [])
        )

    # Each kind of line.

    def _boxes(self) -> Iterator[Unread]:
        for number, line in enumerate(self._lines):
            if (
                "[ " in line
                and _A_BOX_ALL_THE_SAME().match(line.lstrip())
                and self._may_be_work(number)
            ):
                yield Unread(number, None)

    def _rows(self) -> Iterator[Unread]:
        for table in self._document.tables:
            for row in table.rows:
                is_open = status_in(row.status.text) in (Status.OPEN, Status.BEGUN)
                if is_open and self._may_be_work(row.line):
                    yield Unread(row.line, None)

    def _stages(self) -> list[Heading]:
        """Such as "Phase 2", with no task in it. An overview may name a stage that has tasks."""
        document = self._document
        stages = [heading for heading in document.headings if stage_of(heading.text)]
        with_tasks = [
            stage for stage in stages if document.has_any_in_section(stage, self._task_lines)
        ]
        known = {stage_of(stage.text) for stage in with_tasks}
        known |= {stage_of(self._lines[line].partition("] ")[2]) for line in self._task_lines}
        return [
            stage
            for stage in stages
            if stage_of(stage.text) not in known
            and self._may_be_work(stage.line)
            and not self._is_the_title(stage)
        ]

    def _for_stages(self) -> list[Unread]:
        """A stage is one task, unless its items say one by one how far they are."""
        found = []
        all_items = self._items()
        for stage in self._innermost(self._stages()):
            lines = self._document.section_of(stage)
            items = [self._for_item(item) for item in all_items if item.line in lines]
            is_partly_done = len({item.is_done for item in items}) > 1
            found += items if is_partly_done else self._for_headings([stage])
        return found

    def _for_headings(self, headings: list[Heading]) -> list[Unread]:
        found = []
        for heading in self._innermost(headings):
            lines = self._document.section_of(heading)
            status = status_line_among(self._lines, lines[1:])
            items = [item for item in self._document.plain_items if item.line in lines]
            are_items_done = bool(items) and all(self._for_item(item).is_done for item in items)
            is_done = says_it_is_done(heading.text) or bool(status and status.ticked)
            is_done = is_done or are_items_done or self._is_under_done(heading.line)
            found.append(Unread(heading.line, self._column(heading.line), is_done))
        return found

    def _for_item(self, item: PlainItem) -> Unread:
        is_done = says_it_is_done(self._text(item.line)) or self._is_under_done(
            item.line, item.caption
        )
        if _A_MARK_OF_ITS_OWN().match(self._text(item.line)) and item.is_beside_boxes:
            return Unread(item.line, None, is_done)
        return Unread(item.line, self._column(item.line), is_done)

    def _for_tables(self) -> list[Unread]:
        """Each gets a column of boxes."""
        found = []
        for header, rule, *rows in tables_of_tasks_without_a_status(self._lines):
            if self._may_be_work(header):
                found += [
                    Unread(header, self._column(header), True, "| Done "),
                    Unread(rule, self._column(rule), True, "|---"),
                ]
                found += [
                    Unread(row, self._column(row), says_it_is_done(self._lines[row]), "| {} ")
                    for row in rows
                ]
        return found

    def _for_bare_lines(self) -> list[Unread]:
        headings = {heading.line for heading in self._document.headings}
        return [
            Unread(number, 0, says_it_is_done(line), form="- {} ")
            for number, line in enumerate(self._lines)
            if line[:1].isalnum() and number not in headings and not line.rstrip().endswith(":")
        ]

    def _items(self) -> list[PlainItem]:
        return [
            item
            for item in self._document.plain_items
            if self._may_be_work(item.line, item.caption) and self._text(item.line).strip("-*_ ")
        ]

    def _headings(self) -> list[Heading]:
        return [heading for heading in self._document.headings if self._may_be_work(heading.line)]

    def _innermost(self, headings: list[Heading]) -> list[Heading]:
        lines = [heading.line for heading in headings]
        return [each for each in headings if not self._document.has_any_in_section(each, lines)]

    # What a line and its sections say.

    def _is_open_work(self, item: PlainItem) -> bool:
        text = self._text(item.line)
        if item.is_beside_boxes:
            return not _A_FIELD().match(text)
        names = self._names_around(item.line, item.caption)[-1:]
        words = {word for name in names for word in _words_in(name.replace("o do", "odo"))}
        return bool(words & _FOR_OPEN_WORK) and len(words) <= 3

    def _may_be_work(self, line: int, caption: str = "") -> bool:
        if line in self._read:
            return False
        words = self._document.words
        name = parse_name(self._text(line))
        if says_later(name, words) or (says_skipped(name, "", words) and not name.is_struck_out):
            return False
        for around in self._names_around(line, caption):
            if role_of(around, words) is not Role.WORK or says_skipped(
                parse_name(around), "", words
            ):
                return False
        return not any(map(_is_no_work, self._names_around(line, caption)[-1:]))

    def _is_under_done(self, line: int, caption: str = "") -> bool:
        for name in self._names_around(line, caption):
            words = _words_in(re.sub(r"\(.*\)|\bv?\d\S*", "", name)) - _BESIDE_DONE
            if (words and words <= _FOR_DONE_WORK) or says_it_is_done(name):
                return True
        return False

    def _names_around(self, line: int, caption: str) -> list[str]:
        """Outermost first. The plan's own title tells nothing."""
        headings = self._document.headings_around(line)
        names = [heading.text for heading in headings if not self._is_the_title(heading)]
        return [*names, caption] if caption else names

    def _is_the_title(self, heading: Heading) -> bool:
        headings = self._document.headings
        is_first = heading is headings[0] and heading.level == 1
        return is_first and self._document.section_of(heading).stop == len(self._lines)

    def _column(self, line: int) -> int:
        before = _BEFORE_THE_TEXT().match(self._lines[line])
        return before.end() if before else 0

    def _text(self, line: int) -> str:
        return self._lines[line][self._column(line) :]


def unread_in(document: PlanText, tasks: list[Task], also_read: set[int]) -> list[Unread]:
    """`also_read` are lines that were understood, and are no tasks."""
    reader = _Reader(document, tasks, also_read)
    has_work = any(not task.is_closing for task in tasks)
    return reader.beside_tasks() if has_work else reader.without_tasks()


def _names_work(names: list[str]) -> bool:
    words = {word for name in names for word in _words_in(name)}
    return bool(words & _FOR_WORK) or any(map(_FOR_WORK_IN_CJK().search, names))


def _is_a_change(names: list[str]) -> bool:
    """Whether a heading is right beneath one such as "Proposed changes"."""
    return any(_words_in(name) & {"changes", "steps"} for name in names[-2:-1])


def _is_no_work(name: str) -> bool:
    """True of "Design goals", but not of "Phase 1: Goals" or "Export the goals to a file"."""
    words = _words_in(name)
    is_about_more = len(words - _FOR_NO_WORK) > len(words & _FOR_NO_WORK) + 1
    return not (stage_of(name) or is_about_more or words.isdisjoint(_FOR_NO_WORK))


def _words_in(name: str) -> set[str]:
    return set(_WORD().findall(name.lower()))
