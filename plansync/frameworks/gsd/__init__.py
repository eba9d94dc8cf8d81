"""GSD (get-shit-done): numbered plans in phase folders, each finished by a summary beside it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from plansync.core.text import one_line, pattern
from plansync.frameworks.files import Files, Value, file_name_of, folder_of, stem_of
from plansync.frameworks.framework import (
    Archive,
    FileLock,
    Framework,
    PlanFacts,
    Ruling,
    Stage,
    Verdict,
)
from plansync.frameworks.gsd.files import (
    Place,
    day_closed,
    fields_of_requirements,
    fields_of_roadmap,
    is_a_draft,
    is_plan_name,
    place_of,
    unverified_phase_before,
)
from plansync.frameworks.gsd.summary import Summary, is_ours, summary_of, summary_of_phase

if TYPE_CHECKING:
    from plansync.frameworks.companions import CompanionEdits

_ROOT = ".planning/"
_ROOTS = (_ROOT, f"{_ROOT}workstreams/*/")
_ACTIVE_WORKSTREAM = f"{_ROOT}active-workstream"
_PLAN_FILES = ("phases/*/*PLAN*.md", "phases/*/*/*PLAN*.md", "quick/*/*PLAN.md")
_COMPANION_FILES = ("ROADMAP.md", "REQUIREMENTS.md", "STATE.md", "phases/**/*SUMMARY*.md")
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
_WORK = pattern(r"<task[ >]|[-*] \[ \] ")
_TABLE_FIELDS = ("plan", "phase", "status", "progress")


class Gsd(Framework):
    name = "GSD"
    plans = (f"{_ROOT}PLAN.md", *(root + plans for root in _ROOTS for plans in _PLAN_FILES))
    archive = Archive(
        folder=f"{_ROOT}milestones/",
        plans="**/*PLAN*.md",
        added=r"milestones/(?:[^/]+/)*(?=[^/]+/[^/]+$)",  # All up to the phase's own folder.
        removed="phases/",
    )
    root_marker = ".planning"
    state_file = f"{_ROOT}STATE.md"
    companions = tuple(root + file for root in _ROOTS for file in _COMPANION_FILES)

    def owns(self, path: str) -> bool:
        """A plan such as `03-05-PLAN.md` is finished by its summary wherever it lies."""
        name = file_name_of(path).lower()
        is_numbered = name[:1].isdigit() and name.endswith("-plan.md")
        is_dated = name[:4].isdigit() and name[4:5] == name[7:8] == "-"
        return path.lower().startswith(_ROOT) or (is_numbered and not is_dated)

    def is_plan(self, path: str) -> bool:
        return is_plan_name(path)

    def plan_name(self, path: str) -> str | None:
        """`03-05-PLAN.md` is called `03-05`."""
        stem = stem_of(path).lower()
        if not (stem[:1].isdigit() and stem.endswith("-plan")):
            return None
        if place_of(path) or re.fullmatch(r"[\d.-]+plan", stem):
            return stem.removesuffix("-plan")
        return None

    def plan_number(self, path: str) -> str | None:
        place = place_of(path)
        if place is None or place.number is None:
            return None
        return f"{place.phase}-{place.number}"

    def is_one_task_if_it_has_none(self, path: str) -> bool:
        return place_of(path) is not None and "plan" in stem_of(path).lower()

    def verdict(self, plan: PlanFacts, files: Files) -> Verdict | None:
        if plan.status == "superseded":
            return Verdict(Ruling.DROPPED, plan.path, "its status is superseded")
        if plan.path.lower() == f"{_ROOT}plan.md":
            return None  # A SUMMARY.md beside it is the project's.
        own = summary_of(plan.path, files)
        if own:
            return _verdict_of_summary(own)
        place = place_of(plan.path)
        if place is None or place.phase is None:
            return None
        if verdict := _verdict_of_phase(place, files):
            return verdict
        before = unverified_phase_before(place, files) if plan.stage is Stage.NEW else None
        if before and files.text(place.roadmap):
            reason = f"GSD wants phase {before.phase} verified, or ticked in the roadmap"
            return Verdict(Ruling.HELD, place.roadmap, reason)
        return None

    def unwritten_plans(self, paths: list[str], files: Files) -> Iterator[str]:
        places = filter(None, map(place_of, paths))
        folders = {
            each.phase_folder for each in places if each.phase and day_closed(each, files) is None
        }
        for folder in sorted(filter(None, folders)):
            for path in (folder + name for name in files.names(folder)):
                is_named_so = "plan" in stem_of(path).lower() and not is_a_draft(path)
                if (
                    is_named_so
                    and path not in paths
                    and not is_plan_name(path)
                    and _WORK().search(files.text(path) or "")
                ):
                    advice = "Name it like 01-02-PLAN.md, or move it."
                    yield f"{path} looks like a plan, but GSD takes it for none. {advice}"

    def in_order(self, paths: list[str], files: Files) -> list[str]:
        active = os.environ.get("GSD_WORKSTREAM") or files.text(_ACTIVE_WORKSTREAM) or ""
        folder = f"{_ROOT}workstreams/{active.strip()}/"
        return sorted(paths, key=lambda path: not path.startswith(folder))

    def lane_of(self, path: str) -> str | None:
        place = place_of(path)
        if place and path.lower().startswith(f"{place.root}quick/".lower()):
            return None
        if place is None or place.root == _ROOT:
            return ""
        return place.root

    def fields_in(self, path: str, text: str) -> list[Value]:
        name = file_name_of(path)
        if not path.startswith(_ROOT):
            return []
        if name == "ROADMAP.md":
            return list(fields_of_roadmap(text))
        if name == "REQUIREMENTS.md":
            return list(fields_of_requirements(text))
        if name == "STATE.md":
            from plansync.frameworks.gsd.update import fields_of_state

            return list(fields_of_state(text))
        return []

    def update(
        self, plan: PlanFacts, all_plans: Sequence[PlanFacts], edits: CompanionEdits
    ) -> None:
        from plansync.frameworks.gsd.update import update

        update(plan, all_plans, edits)

    def is_written_by_plansync(self, text: str) -> bool:
        return is_ours(text)

    def locks_for(self, path: str) -> list[FileLock]:
        if not path.startswith(_ROOT):
            return []
        if file_name_of(path) == "STATE.md":
            return [FileLock(f"{path}.lock", _LOCK_LIFETIME)]
        place = place_of(path)
        root = place.root if place else folder_of(path)
        return [FileLock(f"{root}.lock", _LOCK_LIFETIME, is_json=True)]

    def escape(self, markdown: str) -> str:
        """The character reference still shows as a colon."""
        return _FIELD().sub(r"\g<name>&#58;", markdown)

    def is_reserved_label(self, label: str) -> bool:
        return label.lower() in _TABLE_FIELDS


def _verdict_of_summary(own: Summary) -> Verdict | None:
    """One that plansync wrote says no more than the boxes, which may have changed since."""
    if not own.is_readable:
        return Verdict(Ruling.HELD, own.path, "its summary cannot be read")
    if own.is_halted:
        return Verdict(Ruling.HALTED, own.path, "its summary says halted")
    if own.is_blocked or own.is_ours:
        return None
    if not own.says_done:
        return Verdict(Ruling.HELD, own.path, f"its summary says {one_line(own.status, 30)}")
    return Verdict(Ruling.FINISHED, own.path, "it has a summary")


def _verdict_of_phase(place: Place, files: Files) -> Verdict | None:
    reason = "its phase was closed without a summary of this plan"
    day = day_closed(place, files)
    if day is not None:
        return Verdict(Ruling.FINISHED, place.roadmap, reason, inferred_since=day)
    shared = summary_of_phase(place, files)
    if shared and shared.is_readable and shared.says_done:
        return Verdict(Ruling.FINISHED, shared.path, reason, inferred_since="")
    return None
