"""What a plan is made of. Lines count from 0 here and from 1 in everything users see."""

import json
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Annotated

from msgspec import Meta, Struct

from plansync.core.data import (
    JsonObject,
    from_fields,
    read_json,
    to_fields,
    write_json,
)
from plansync.core.settings import Words
from plansync.core.text import decode, digest, readable, split_lines
from plansync.frameworks.framework import PlanFacts, Stage
from plansync.plans.marks import Box, text_before_date
from plansync.plans.names import Name, parse_name
from plansync.plans.shapes import shape_of
from plansync.plans.shapes.shape import CompletionDate as CompletionDate
from plansync.plans.shapes.shape import Kind as Kind
from plansync.plans.shapes.shape import Shape
from plansync.plans.statuses import Status
from plansync.plans.titles import title_key, without_notes

_SHORT_KEY_LENGTH = 4
_STEP_KEY_LENGTH = 6


def short_key(key: str) -> str:
    return key[:_SHORT_KEY_LENGTH]


def hash_of_titles(keys: Iterable[str]) -> str:
    """The same for any order. Records hold this, so it cannot change."""
    short_keys = sorted(set(map(short_key, keys)))
    return digest(" ".join(short_keys)) if short_keys else ""


def step_keys(steps: "Iterable[Task]") -> str:
    """What is stored of the boxes beneath a task, to tell them from later ones."""
    return " ".join(step.step_key for step in steps)


class LeftOut(StrEnum):
    """Why an open box is neither offered nor counted."""

    SKIPPED = "skipped"
    LATER = "later"
    OPTIONAL = "optional"
    UNDER_TICKED_PARENT = "under_ticked_parent"
    CRITERIA = "criteria"  # A ground rule, or a closing check in a plan of heading tasks.
    WITHOUT_ID = "without_id"  # Among tasks that are numbered like T001.
    EXAMPLE = "example"  # Indented like code.


TitleKey = Annotated[str, Meta(pattern=r"\A[0-9a-f]+\Z")]
Twin = Annotated[str, Meta(pattern=r"\A([0-9]{1,9}/[0-9]{1,9})?\Z")]


class Identity(Struct, frozen=True, array_like=True):
    """What a record keeps of its task, to find it again after the plan is edited."""

    key: TitleKey  # A hash of the normalised title.
    id: str | None
    title: str
    under: str  # A hash of the parent's or section's title.
    twin: Twin  # "2/3" for the second of three tasks with this title, else empty.


class Task:
    """One task in one version of its plan. It is equal only to itself.

    The parser fills it in step by step. Once it is in a `Plan`, nothing changes it.
    """

    plan: "Plan"
    index: int  # In `plan.tasks`.
    shape: Shape

    name: str  # As typed, less the completion date.
    label: str = ""  # "step", "phase" or "iteration" where the id came with that word.
    id: str | None = None
    title: str
    key: str  # A hash of the normalised title, with its id if that is a prefixed one.
    bare_key: str = ""  # The key of `title`, where `key` covers more than that.
    former_title: str = ""  # Where version 0.1.0 took other words for the title.

    line: int
    end: int  # One past the last line of the task's text.
    box: Box | None = None
    # A `Status:` line, or its entry in a summary. One that says done makes it so.
    statuses: Sequence[Box] = ()
    parent_index: int | None = None
    phase: str | None = None
    under: str = ""  # As in `Identity`.
    twin: str = ""  # As in `Identity`.
    ref_tail: str = ""  # The ref, after the `#`.

    dependency_indexes: Sequence[int] = ()
    unknown_dependencies: Sequence[str] = ()  # The ids that name no task, as written.

    # What the author says of it.
    is_step: bool = False
    is_parallel: bool = False
    is_optional: bool = False
    is_skipped: bool = False
    is_later: bool = False
    is_a_rule: bool = False
    is_closing: bool = False  # It checks the work above it.
    waits_for_all_above: bool = False  # Likewise, but it is work itself.
    is_for_person: bool = False
    is_checkpoint: bool = False  # For a person, and what follows must wait.
    held_because: str = ""  # It waits for a person. This goes on from its name.
    says_done: bool = False  # In words, such as a ✅ in its heading.
    not_work: str = ""  # A `LeftOut`, for a box that is no work and does not count even when done.

    # Its tick is from a result, which says nothing of its open sub-boxes. Only records show that.
    keeps_parts_open: bool = False

    # What follows from that, and from the boxes.
    is_done: bool = False
    left_out: str = ""  # A `LeftOut`, if it is open.
    is_counted: bool = False  # Part of progress and `next`.
    needs_a_person: bool = False  # It is meant for one, or depends on a task that is left out.

    def __init__(self, shape: Shape, name: Name, line: int, end: int) -> None:
        self.shape = shape
        self.name = name.text
        self.label = name.label
        self.id = name.id
        self.title = name.title or name.text
        self.key = title_key(self.title)
        self.line = line
        self.end = end

    def __repr__(self) -> str:
        return f"<Task {self.name!r} on line {self.line + 1}>"

    def take_status_of(self, other: "Task") -> None:
        self.is_skipped |= other.is_skipped
        self.is_later |= other.is_later
        self.held_because = self.held_because or other.held_because

    def take_status(self, status: Status | None, words: str) -> None:
        self.is_skipped |= status is Status.SKIPPED
        self.is_later |= status is Status.LATER
        if status is Status.FOR_A_PERSON:
            self.held_because = f"has the status {words}"

    def copy(self) -> "Task":
        """A task like this one, for the next version of the plan."""
        copy = Task.__new__(Task)
        copy.__dict__ = vars(self).copy()
        return copy

    @property
    def kind(self) -> Kind:
        if self.is_step:
            return Kind.STEP
        return self.shape.kind

    @property
    def is_plain(self) -> bool:
        """Whether it is a task as a box is: with a tick of its own, and no step of another."""
        return not self.is_step and not self.shape.links_to_a_box

    @property
    def is_dropped(self) -> bool:
        """Whether its author has said that it is not to be done, or not now."""
        return self.left_out in (LeftOut.SKIPPED, LeftOut.LATER)

    @property
    def waits_for_previous(self) -> bool:
        return self.is_step or self.shape.waits_for_previous

    @property
    def identity(self) -> Identity:
        return Identity(self.key, self.id, self.title, self.under, self.twin)

    @property
    def step_key(self) -> str:
        return self.key[:_STEP_KEY_LENGTH]

    def is_among(self, stored_keys: str) -> bool:
        return self.step_key in stored_keys.split()

    @property
    def text(self) -> str:
        """The task's lines, with LF endings. Secrets are not scrubbed."""
        lines = self.plan.lines[self.line : self.end]
        text = "\n".join(line.rstrip("\r\n") for line in lines)
        return readable(text.rstrip())

    @property
    def completion_dates(self) -> list[CompletionDate]:
        if self.box is None:
            return []
        return self.shape.completion_dates(self.plan.lines, self.box)

    @property
    def earlier_keys(self) -> list[str]:
        """Other keys that records may have for this very title."""
        keys = []
        if key := self._key_before_date:
            keys.append(key)
        if self.former_title:
            keys.append(title_key(self.former_title))
        return keys

    @property
    def _key_before_date(self) -> str | None:
        """The key of the title alone, if someone has written more after plansync's date."""
        if self.box is None:
            return None
        lines = self.plan.lines[self.box.line : self.box.last + 1]
        before_date = text_before_date("".join(lines))
        if before_date is None:
            return None
        first_line, *other_lines = split_lines(before_date)
        task_line = self.shape.read_line(first_line)
        if task_line is None:
            return None
        name = parse_name(" ".join([task_line.name, *other_lines]))
        return title_key(name.title or name.text)

    @property
    def keys_without_notes(self) -> set[str]:
        """The keys of the title without a final parenthesis, or a note after a dash."""
        return {title_key(title) for title in without_notes(self.title)}

    @property
    def parent(self) -> "Task | None":
        if self.parent_index is None:
            return None
        return self.plan.tasks[self.parent_index]

    @property
    def ancestors(self) -> "list[Task]":
        """The parent, its parent, and so on."""
        if self.parent is None:
            return []
        return [self.parent, *self.parent.ancestors]

    @property
    def children(self) -> "list[Task]":
        return list(self.plan.by_parent.get(self.index, ()))

    @property
    def descendants(self) -> "list[Task]":
        """The children, their children, and so on."""
        descendants = []
        for child in self.children:
            descendants.append(child)
            descendants.extend(child.descendants)
        return descendants

    @property
    def steps(self) -> "list[Task]":
        """The boxes that a heading task owns. Those under a nested heading belong to that one."""
        if not self.shape.owns_steps:
            return []
        steps = []
        for child in self.children:
            if child.is_step:
                steps.append(child)
                steps.extend(child.descendants)
        return steps

    @property
    def steps_to_tick(self) -> "list[Task]":
        """A success leaves skipped steps alone, unless there are no others."""
        for_a_person = self.steps_for_a_person
        open_steps = [step for step in self.steps if not (step.is_done or step in for_a_person)]
        wanted = [step for step in open_steps if not step.is_dropped]
        return wanted if wanted or for_a_person else open_steps

    @property
    def steps_for_a_person(self) -> "list[Task]":
        """The open ones, which no executor's success ticks."""
        return [step for step in self.steps if step.needs_a_person]

    @property
    def sub_boxes(self) -> "list[Task]":
        """The boxes beneath a box, at any depth."""
        return self.descendants if self.is_plain else []

    @property
    def heading(self) -> "Task | None":
        """The heading task that owns this step."""
        if not self.is_step:
            return None
        ancestor = self.parent
        while ancestor and ancestor.is_step:
            ancestor = ancestor.parent
        return ancestor

    @property
    def dependencies(self) -> "list[Task]":
        """The tasks that it says it depends on."""
        return [self.plan.tasks[index] for index in self.dependency_indexes]


class PhaseProgress(Struct, frozen=True):
    phase: str | None
    done: int
    total: int


class Outline(Struct, frozen=True):
    """What most commands need of a plan without looking at its tasks."""

    phase: str | None
    wave: int | None
    depends_on: list[str]
    status: str
    requirements: list[str]
    has_ticks: bool
    criteria_outside: int  # The open boxes that are no tasks, as they are outside their section.
    tally: list[PhaseProgress]
    left_out: dict[str, int]  # By `LeftOut`.
    needs_a_person: bool  # For any of its tasks.
    has_unknown_dependencies: bool
    heading: str  # The short key of the top heading. Empty without one.
    titles: str  # One hash of all its tasks' titles. Empty without any.
    keys: str  # Every title's key, so that a search can pass over the plan.
    ids: str  # Likewise every id, in lower case and with a space on each side.
    list_end: int | None  # The line of the appended task list's closing marker.
    list_is_current: bool  # Each task that needs an entry has one, under its present name.
    unclosed: int | None  # The line of a fence or comment that the plan never closes.
    unclosed_hides_tasks: bool
    unread: int | None  # The first line that looks like open work, and is no task.
    can_be_adopted: bool  # A box would make that line one.
    says_finished: int | None  # The line on which the plan says so of itself.


class Plan:
    """One version of one plan.

    A command may open hundreds of plans and need the tasks of one, so `tasks` may be given in
    packed form. They are then decoded on first use.
    """

    def __init__(
        self,
        path: str,
        data: bytes,
        outline: Outline,
        tasks: list[Task] | bytes,
        words: Words,
    ) -> None:
        self.path = path
        self.data = data
        self.outline = outline
        self.words = words  # Those that it was read with.
        self._tasks = tasks

    def pack(self) -> bytes:
        """What parsing found, for the cache: a line of JSON for the outline, one for the tasks."""
        return write_json(self.outline) + b"\n" + write_json([_packed(task) for task in self.tasks])

    @staticmethod
    def unpack(path: str, data: bytes, packed: bytes, words: Words) -> "Plan":
        outline, _, tasks = packed.partition(b"\n")
        return Plan(path, data, read_json(outline, Outline), tasks, words)

    @cached_property
    def tasks(self) -> list[Task]:
        """In the order of their lines, so parents come before their children."""
        tasks = self._tasks
        if isinstance(tasks, bytes):
            tasks = [_unpacked(fields) for fields in json.loads(tasks)]
        for index, task in enumerate(tasks):
            task.plan = self
            task.index = index
        return tasks

    def find(self, stored: Identity) -> Task | None:
        """A task is its title, and among equal titles its id and section."""
        tasks = self.by_key.get(stored.key) or self.by_earlier_key.get(stored.key, [])
        if len(tasks) > 1 or stored.twin:
            tasks = self._by_key_id_and_section.get((stored.key, stored.id, stored.under), [])
        if len(tasks) > 1:
            tasks = [task for task in tasks if task.twin == stored.twin]
        return tasks[0] if len(tasks) == 1 else None

    def has_done(self, stored: Identity) -> bool:
        task = self.find(stored)
        return task is not None and task.is_done

    def tasks_missing_from(self, later: "Plan") -> list[Task]:
        missing = []
        found: set[Task | None] = {None}
        for task in self.tasks:
            same = later.find(task.identity)
            if same in found:
                missing.append(task)
            found.add(same)
        return missing

    @cached_property
    def facts(self) -> PlanFacts:
        """What its framework is told."""
        outline = self.outline
        stage = Stage.BEGUN if outline.has_ticks else Stage.NEW
        if outline.tally and all(phase.done == phase.total for phase in outline.tally):
            stage = Stage.COMPLETE
        return PlanFacts(self.path, outline.status, outline.phase, outline.requirements, stage)

    @cached_property
    def lines(self) -> list[str]:
        text = decode(self.data, self.path)
        return split_lines(text)

    @cached_property
    def by_key(self) -> dict[str, list[Task]]:
        by_key: dict[str, list[Task]] = {}
        for task in self.tasks:
            by_key.setdefault(task.key, []).append(task)
        return by_key

    @cached_property
    def _by_key_id_and_section(self) -> dict[tuple[str, str | None, str], list[Task]]:
        """A step such as "Commit" may share its title with thousands."""
        alike: dict[tuple[str, str | None, str], list[Task]] = {}
        for task in self.tasks:
            for key in {task.key, *task.earlier_keys}:
                alike.setdefault((key, task.id, task.under), []).append(task)
        return alike

    @cached_property
    def by_bare_key(self) -> dict[str, list[Task]]:
        by_key: dict[str, list[Task]] = {}
        for task in self.tasks:
            if task.bare_key not in ("", task.key):
                by_key.setdefault(task.bare_key, []).append(task)
        return by_key

    @cached_property
    def by_earlier_key(self) -> dict[str, list[Task]]:
        by_key: dict[str, list[Task]] = {}
        for task in self.tasks:
            for key in task.earlier_keys:
                by_key.setdefault(key, []).append(task)
        return by_key

    @cached_property
    def by_id(self) -> dict[str, list[Task]]:
        """The ids are in lower case."""
        by_id: dict[str, list[Task]] = {}
        for task in self.tasks:
            if task.id:
                by_id.setdefault(task.id.lower(), []).append(task)
        return by_id

    @cached_property
    def by_parent(self) -> dict[int, list[Task]]:
        """The children of each task that has any, by that task's index."""
        by_parent: dict[int, list[Task]] = {}
        for task in self.tasks:
            if task.parent_index is not None:
                by_parent.setdefault(task.parent_index, []).append(task)
        return by_parent


def _packed(task: Task) -> JsonObject:
    boxes = {"box": task.box, **({"statuses": task.statuses} if task.statuses else {})}
    return vars(task) | {"plan": None, "shape": task.shape.kind, **to_fields(boxes)}


def _unpacked(fields: JsonObject) -> Task:
    task = Task.__new__(Task)
    task.__dict__ = fields
    task.shape = shape_of(fields["shape"])
    if "statuses" in fields:
        task.statuses = from_fields(fields["statuses"], list[Box])
    task.box = from_fields(fields["box"], Box) if fields["box"] else None
    return task
