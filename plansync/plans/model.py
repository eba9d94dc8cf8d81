"""What a plan is made of. Lines count from 0 here and from 1 in everything users see."""

import json
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

from plansync.text import compact_json, decode, split_lines, utf8

MAX_PLAN = 10 * 1024 * 1024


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


class Task(NamedTuple):
    kind: str  # box, heading, xml or step
    name: str  # As typed, less the completion date.
    label: str  # "step" or "phase" where the id came with that word.
    id: str | None
    title: str
    key: str
    line: int
    end: int  # One past the last line of the task's text.
    box: Box | None = None
    parent: int | None = None
    phase: str | None = None
    under: str = ""
    twin: str = ""
    tail: str = ""  # The ref, after the `#`.
    first_line_key: str = ""  # For an item that wraps.
    flags: str = ""  # Any of the letters below.
    depends: tuple[str, ...] = ()
    done: bool = False
    counted: bool = False  # Part of progress and `next`.

    @property
    def identity(self) -> Identity:
        return Identity(self.key, self.id, self.title, self.under, self.twin)


PARALLEL, OPTIONAL, FOR_PERSON, ASIDE = "P", "*", "@", "~"


class Outline(NamedTuple):
    """What most commands need of a plan without looking at its tasks."""

    phase: str | None
    wave: int | None
    depends_on: list[str]
    tally: list[tuple[str | None, int, int]]  # Phase, done, total.
    keys: str
    ids: str
    list_end: int | None  # The closing marker of the appended task list.
    list_is_current: bool
    unclosed: int | None  # Where a fence or comment opens that the plan never closes.


class Plan:
    """One version of one plan. Tasks read from a cache are decoded only when asked for."""

    def __init__(self, path: str, data: bytes, outline: Outline, tasks: list[Task] | bytes) -> None:
        self.path, self.data, self.outline, self._tasks = path, data, outline, tasks

    def pack(self) -> bytes:
        return utf8(compact_json(self.outline) + "\n" + compact_json(self.tasks))

    @staticmethod
    def unpack(path: str, data: bytes, packed: bytes) -> "Plan":
        outline, _, tasks = packed.partition(b"\n")
        return Plan(path, data, Outline(*json.loads(outline)), tasks)

    @cached_property
    def tasks(self) -> list[Task]:
        return (
            [_unpack_task(row) for row in json.loads(self._tasks)]
            if isinstance(self._tasks, bytes)
            else self._tasks
        )

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(decode(self.data, self.path)[0])

    @cached_property
    def by_key(self) -> dict[str, list[int]]:
        return self._index("key")

    @cached_property
    def by_id(self) -> dict[str, list[int]]:
        return self._index("id")

    @cached_property
    def children(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for index, task in enumerate(self.tasks):
            if task.parent is not None:
                found[task.parent].append(index)
        return dict(found)

    def below(self, index: int) -> list[int]:
        """A task's children, their children, and so on."""
        return [i for child in self.children.get(index, ()) for i in (child, *self.below(child))]

    def steps(self, index: int) -> list[int]:
        """The boxes that a heading task owns; those under a nested heading belong to that one."""
        if self.tasks[index].kind != "heading":
            return []
        own = [child for child in self.children.get(index, ()) if self.tasks[child].kind == "step"]
        return [i for child in own for i in (child, *self.below(child))]

    def heading_of(self, index: int) -> int | None:
        """The heading task that owns a step."""
        while self.tasks[index].kind == "step" and (parent := self.tasks[index].parent) is not None:
            if self.tasks[index := parent].kind == "heading":
                return index
        return None

    def _index(self, field: str) -> dict[str, list[int]]:
        found = defaultdict(list)
        for index, task in enumerate(self.tasks):
            if value := getattr(task, field):
                found[value.lower()].append(index)
        return dict(found)


_BOX, _DEPENDS = Task._fields.index("box"), Task._fields.index("depends")


def _unpack_task(row: list[Any]) -> Task:
    row[_BOX], row[_DEPENDS] = row[_BOX] and Box(*row[_BOX]), tuple(row[_DEPENDS])
    return Task._make(row)
