"""What a plan is made of. Lines count from 0 here and from 1 in everything users see."""

import json
from enum import StrEnum
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from plansync.text import JsonObject, compact_json, decode, readable, split_lines, utf8

MAX_PLAN = 10 * 1024 * 1024


class Kind(StrEnum):
    BOX = "box"
    HEADING = "heading"
    XML = "xml"
    STEP = "step"  # A box under a heading task.


class Box(NamedTuple):
    line: int
    column: int  # Of the opening bracket.
    last: int  # The line that takes the date.
    ticked: bool


class Identity(NamedTuple):
    """What a record keeps of its task, to find it again after the plan is edited."""

    key: str  # A hash of the normalised title.
    id: str | None
    title: str
    under: str  # A hash of the parent's or section's title.
    twin: str  # "2/3" for the second of three tasks with this title, else empty.


class Task:
    """One task in one version of its plan. It is equal only to itself."""

    plan: "Plan"
    index: int  # In `plan.tasks`.

    kind: Kind
    name: str  # As typed, less the completion date.
    label: str  # "step" or "phase" where the id came with that word.
    id: str | None
    title: str
    key: str
    line: int
    end: int  # One past the last line of the task's text.
    box: Box | None = None
    parent_index: int | None = None
    phase: str | None = None
    under: str = ""
    twin: str = ""
    ref_tail: str = ""  # The ref, after the `#`.
    first_line_key: str = ""  # For an item that wraps.
    depends_on: tuple[str, ...] = ()  # The ids, as written.
    is_parallel: bool = False
    is_optional: bool = False
    is_for_person: bool = False
    is_aside: bool = False
    is_done: bool = False
    is_counted: bool = False  # Part of progress and `next`.

    def __repr__(self) -> str:
        return f"<Task {self.name!r} on line {self.line + 1}>"

    def replace(self, **changes: object) -> "Task":
        copy = Task()
        vars(copy).update(vars(self), **changes)
        return copy

    @property
    def identity(self) -> Identity:
        return Identity(self.key, self.id, self.title, self.under, self.twin)

    @property
    def waits_for_previous(self) -> bool:
        return self.kind is not Kind.BOX

    @property
    def text(self) -> str:
        """The task's lines, with LF endings. Secrets are not scrubbed."""
        lines = [line.rstrip("\r\n") for line in self.plan.lines[self.line : self.end]]
        return readable("\n".join(lines).rstrip())

    @property
    def parent(self) -> "Task | None":
        if self.parent_index is None:
            return None
        return self.plan.tasks[self.parent_index]

    @property
    def children(self) -> "list[Task]":
        return self.plan.by_parent.get(self.index, [])

    @property
    def descendants(self) -> "list[Task]":
        """The children, their children, and so on."""
        descendants = []
        for child in self.children:
            descendants.append(child)
            descendants += child.descendants
        return descendants

    @property
    def steps(self) -> "list[Task]":
        """The boxes that a heading task owns. Those under a nested heading belong to that one."""
        steps: list[Task] = []
        if self.kind is Kind.HEADING:
            for child in self.children:
                if child.kind is Kind.STEP:
                    steps.append(child)
                    steps += child.descendants
        return steps

    @property
    def heading(self) -> "Task | None":
        """The heading task that owns this step."""
        parent = self.parent
        if self.kind is not Kind.STEP or parent is None:
            return None
        if parent.kind is Kind.HEADING:
            return parent
        return parent.heading

    @property
    def dependencies(self) -> "list[Task]":
        """The tasks that `depends_on` names."""
        dependencies = []
        for task_id in self.depends_on:
            for task in self.plan.by_id.get(task_id.lower(), []):
                if task is not self and not task.label:
                    dependencies.append(task)
        return dependencies


class PhaseProgress(NamedTuple):
    phase: str | None
    done: int
    total: int


class Outline(NamedTuple):
    """What most commands need of a plan without looking at its tasks."""

    phase: str | None
    wave: int | None
    depends_on: list[str]
    tally: list[PhaseProgress]
    keys: str
    ids: str
    list_end: int | None  # The closing marker of the appended task list.
    list_is_current: bool
    unclosed: int | None  # Where a fence or comment opens that the plan never closes.


class Plan:
    """One version of one plan. Tasks read from a cache are decoded only when asked for."""

    def __init__(self, path: str, data: bytes, outline: Outline, tasks: list[Task] | bytes) -> None:
        self.path = path
        self.data = data
        self.outline = outline
        self._tasks = tasks
        if isinstance(tasks, list):
            self._adopt(tasks)

    def _adopt(self, tasks: list[Task]) -> list[Task]:
        for index, task in enumerate(tasks):
            task.plan = self
            task.index = index
        return tasks

    def pack(self) -> bytes:
        outline = self.outline._asdict()
        outline["tally"] = [phase._asdict() for phase in self.outline.tally]
        columns = {name: list(map(attrgetter(name), self.tasks)) for name in _STORED}
        columns["box"] = [box and box._asdict() for box in columns["box"]]
        return utf8(compact_json(outline) + "\n" + compact_json(columns))

    @staticmethod
    def unpack(path: str, data: bytes, packed: bytes) -> "Plan":
        packed_outline, _, tasks = packed.partition(b"\n")
        outline = json.loads(packed_outline)
        outline["tally"] = [PhaseProgress(**phase) for phase in outline["tally"]]
        return Plan(path, data, Outline(**outline), tasks)

    @cached_property
    def tasks(self) -> list[Task]:
        if isinstance(self._tasks, bytes):
            return self._adopt(_unpack_tasks(json.loads(self._tasks)))
        return self._tasks

    @cached_property
    def lines(self) -> list[str]:
        text, _ = decode(self.data, self.path)
        return split_lines(text)

    @cached_property
    def by_key(self) -> dict[str, list[Task]]:
        by_key: dict[str, list[Task]] = {}
        for task in self.tasks:
            by_key.setdefault(task.key, []).append(task)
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
        by_parent: dict[int, list[Task]] = {}
        for task in self.tasks:
            if task.parent_index is not None:
                by_parent.setdefault(task.parent_index, []).append(task)
        return by_parent


_STORED = [name for name in Task.__annotations__ if name not in ("plan", "index")]


def _unpack_tasks(columns: JsonObject) -> list[Task]:
    columns["kind"] = map(Kind, columns["kind"])
    columns["box"] = [box and Box(**box) for box in columns["box"]]
    columns["depends_on"] = map(tuple, columns["depends_on"])
    tasks = []
    for values in zip(*columns.values(), strict=True):
        task = Task()
        vars(task).update(zip(columns, values, strict=True))
        tasks.append(task)
    return tasks
