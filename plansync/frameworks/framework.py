"""What plansync can be told about a planning framework.

Paths here are relative to the project root, with forward slashes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import IntEnum, StrEnum
from typing import TYPE_CHECKING

from msgspec import Struct

from plansync.frameworks.files import Files, Value

if TYPE_CHECKING:
    from plansync.frameworks.companions import CompanionEdits


class Archive(Struct, frozen=True):
    """Where a framework moves finished plans, and how to tell where each one came from."""

    folder: str
    plans: str  # A pattern for the plans in that folder.
    added: str  # A regular expression for the part of the path that the move added.
    removed: str = ""  # What stood in its place before.


class FileLock(Struct, frozen=True, order=True):
    """A lock that is taken by creating a file with one's process id in it."""

    path: str
    lifetime: float  # Seconds after which it counts as abandoned.
    is_json: bool = False  # The id then stands under "pid".


class Ruling(StrEnum):
    FINISHED = "finished"  # Its tasks count as done.
    HALTED = "halted"  # Likewise, but what depends on it needs a person.
    HELD = "held"  # Its tasks wait for a person.
    DROPPED = "dropped"  # It is neither offered nor counted.


class Verdict(Struct, frozen=True):
    """What a framework says of a plan, whatever the plan's boxes say."""

    ruling: Ruling
    file: str  # The one that decided.
    reason: str
    task_ids: frozenset[str] | None = None  # If it is about these tasks only.
    is_local: bool = False  # Its file is not committed, so other clones do not know of it.
    # It is only inferred, and later work on the plan disproves it. This is the day, or "".
    inferred_since: str | None = None


class Stage(IntEnum):
    """How far a plan's boxes have got."""

    NEW = 0
    BEGUN = 1
    COMPLETE = 2


class PlanFacts(Struct, frozen=True):
    """What a framework is told of a plan."""

    path: str
    # From its front matter.
    status: str  # In lower case.
    phase: str | None
    requirements: Sequence[str]

    stage: Stage


class Framework:
    """A framework's module overrides only what applies to it. The simplest need just `plans`.

    A method that takes a plan is called only for the plans that the framework `owns`.
    """

    # Where its plans are.

    name = ""
    # Patterns for its live plans, matched in any letter case.
    plans: tuple[str, ...] = ()
    archive: Archive | None = None
    # The folders that hold its plans, also within a subfolder of the project.
    homes: tuple[str, ...] = ()
    # A file or folder that marks the project root.
    root_marker: str | None = None

    def owns(self, path: str) -> bool:
        lower = f"/{path.lower()}"
        return any(f"/{home}" in lower for home in self.homes)

    def is_plan(self, path: str) -> bool:
        """Whether a file that the patterns find is really a plan."""
        return True

    def plan_name(self, path: str) -> str | None:
        """What the framework calls a plan. None keeps the usual name.

        That is the file's name, or its folder's for a file called `plan`, `tasks` or `fix_plan`.
        """
        return None

    def plan_number(self, path: str) -> str | None:
        """Such as "3-1", where the plan's name does not simply begin with that."""
        return None

    # How its plans are read.

    # Lower-case words that mark a task as a check by a person, in any plan.
    checkpoints: tuple[str, ...] = ()

    def is_one_task_if_it_has_none(self, path: str) -> bool:
        return False

    def is_heading_of_the_tasks(self, heading: str) -> bool:
        """Where a plan has such a section, the boxes outside it are no tasks."""
        return False

    def is_a_task_anywhere(self, name: str) -> bool:
        return False

    def is_for_a_person(self, name: str) -> bool:
        return False

    def waits_for_all_above(self, title: str) -> bool:
        return False

    # Which plan comes when.

    def verdict(self, plan: PlanFacts, files: Files) -> Verdict | None:
        return None

    def in_order(self, paths: list[str], files: Files) -> list[str]:
        """Its open plans, the current one first."""
        return paths

    def lane_of(self, path: str) -> str | None:
        """Only plans of one lane wait for each other's phases. None for a plan that never does."""
        return ""

    def unwritten_plans(self, paths: list[str], files: Files) -> Iterator[str]:
        """A sentence for each plan that it expects beside these, and that has no file yet."""
        return iter(())

    # Whether its executors leave the boxes open, so that an old plan looks as if never begun.
    leaves_boxes_open = False
    # Its plans are written in any way that their authors like.
    is_free_form = False

    # Its companion files, which say what is done apart from the plans.

    # Patterns for those that `update` changes.
    companions: tuple[str, ...] = ()

    def fields_in(self, path: str, text: str) -> list[Value]:
        """The values in a companion file. Every framework is asked, so check the path."""
        return []

    def update(
        self, plan: PlanFacts, all_plans: Sequence[PlanFacts], edits: CompanionEdits
    ) -> None:
        """Bring the companions in line with `plan`. Doing so again must change nothing."""

    def is_written_by_plansync(self, text: str) -> bool:
        """Whether this is a whole file of `update`'s, which nobody has changed."""
        return False

    def locks_for(self, path: str) -> list[FileLock]:
        """Those that its own tools take before they write this file. Every framework is asked."""
        return []

    # Its state file, which plansync shares.

    # Where this exists, plansync keeps its block there.
    state_file: str | None = None

    def escape(self, markdown: str) -> str:
        """Text for the state file, changed so that the framework's tools do not misread it."""
        return markdown

    def is_reserved_label(self, label: str) -> bool:
        """Whether the framework would take a state file's table row with this label for its own."""
        return False
