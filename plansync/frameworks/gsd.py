"""GSD (get-shit-done): numbered plans in phase folders, each finished by a summary beside it."""

import re

from plansync.frameworks.framework import Archive, FileLock, Framework
from plansync.text import pattern

_STATE_FILE = ".planning/STATE.md"
_QUICK_FOLDER = ".planning/quick/"
_PLAN_FOLDERS = (".planning/phases/", _QUICK_FOLDER, ".planning/milestones/")
_LOCK_LIFETIME = 60

# GSD takes `Status: …` for a field of its own, wherever that stands in STATE.md.
_FIELD = pattern(
    r"""
    (?P<name>
        (?: phase | plan | status | progress | activity | session | stopped[ ]at | completed
          | focus | name | file )
        [ ]?
    )
    :
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TABLE_FIELDS = ("plan", "phase", "status", "progress")


class Gsd(Framework):
    plans = (
        ".planning/PLAN.md",
        ".planning/phases/*/*PLAN.md",
        ".planning/quick/*/*PLAN.md",
    )
    archive = Archive(
        folder=".planning/milestones/",
        plans="**/*PLAN.md",
        added=r"milestones/(?:[^/]+/)*(?=[^/]+/[^/]+$)",  # All up to the phase's own folder.
        removed="phases/",
    )
    root_marker = ".planning"
    state_file = _STATE_FILE

    def plan_name(self, path: str) -> str | None:
        """`03-05-PLAN.md` is called `03-05`."""
        stem = _file_name(path).rpartition(".")[0]
        if not (stem[:1].isdigit() and stem.endswith("-plan")):
            return None
        if _is_in_a_plan_folder(path) or re.fullmatch(r"[\d.-]+plan", stem):
            return stem.removesuffix("-plan")
        return None

    def summary_name(self, path: str) -> str | None:
        name = _file_name(path)
        is_numbered = name[:1].isdigit() and name.endswith("-plan.md")
        if is_numbered or _is_in_a_plan_folder(path):
            return name.removesuffix("plan.md") + "summary.md"
        return None

    def is_one_task_if_it_has_none(self, path: str) -> bool:
        return _is_in_a_plan_folder(path)

    def is_outside_the_phase_order(self, path: str) -> bool:
        return path.lower().startswith(_QUICK_FOLDER)

    def lock_for(self, path: str) -> FileLock | None:
        if path == _STATE_FILE:
            return FileLock(f"{path}.lock", _LOCK_LIFETIME)
        return None

    def escape(self, markdown: str) -> str:
        """The character reference still shows as a colon."""
        return _FIELD().sub(r"\g<name>&#58;", markdown)

    def is_reserved_label(self, label: str) -> bool:
        return label.lower() in _TABLE_FIELDS


def _file_name(path: str) -> str:
    return path.lower().rpartition("/")[2]


def _is_in_a_plan_folder(path: str) -> bool:
    lower = path.lower()
    return lower.startswith(_PLAN_FOLDERS) and lower.endswith("plan.md")
