"""What plansync can be told about a planning framework.

Paths here are relative to the project root, with forward slashes.
"""

from typing import NamedTuple


class Archive(NamedTuple):
    """Where a framework moves finished plans, and how to tell where each one came from."""

    folder: str
    plans: str  # A pattern for the plans in that folder.
    added: str  # A regular expression for the part of the path that the move added.
    removed: str = ""  # What stood in its place before.


class FileLock(NamedTuple):
    """A lock that is taken by creating a file with one's process id in it."""

    path: str
    lifetime: float  # Seconds after which it counts as abandoned.


class Framework:
    """A framework's module overrides only what applies to it. Most need just `plans`.

    Every framework is asked about every plan, so a method must check that a path is its own.
    """

    # Patterns for its live plans, matched in any letter case.
    plans: tuple[str, ...] = ()
    archive: Archive | None = None
    # A file or folder that marks the project root.
    root_marker: str | None = None
    # Its own state file. Where that exists, plansync keeps its block there.
    state_file: str | None = None
    # Lower-case words that mark a task as a check by a person, in any plan.
    checkpoints: tuple[str, ...] = ()

    def plan_name(self, path: str) -> str | None:
        """What the framework calls a plan. None for any other path, or to keep the usual name.

        That is the file's name, or its folder's for a file called `plan`, `tasks` or `fix_plan`.
        """
        return None

    def summary_name(self, path: str) -> str | None:
        """The lower-case name of the file beside a plan that says that the plan is finished."""
        return None

    def is_one_task_if_it_has_none(self, path: str) -> bool:
        return False

    def is_outside_the_phase_order(self, path: str) -> bool:
        """Whether a plan may run at any time, whatever phase it names."""
        return False

    def lock_for(self, path: str) -> FileLock | None:
        """The lock that the framework's own tools take before they write this file."""
        return None

    def escape(self, markdown: str) -> str:
        """Text for the state file, changed so that the framework's tools do not misread it."""
        return markdown

    def is_reserved_label(self, label: str) -> bool:
        """Whether the framework would take a state file's table row with this label for its own."""
        return False
