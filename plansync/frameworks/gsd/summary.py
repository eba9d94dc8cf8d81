"""The summary beside a plan. To GSD, a plan is done when it has one."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from msgspec import Struct

from plansync.core.text import digest, duration, markdown, one_line, pattern
from plansync.frameworks.companions import front_matter_value
from plansync.frameworks.files import Files, file_name_of, folder_of, stem_of
from plansync.frameworks.framework import PlanFacts
from plansync.frameworks.gsd.files import Place, summary_names, unpadded

if TYPE_CHECKING:
    from plansync.frameworks.companions import PlanWork

_MARK = "<!-- plansync:summary"
_MARK_LINE = pattern(rf"{_MARK} x?(?P<checksum>\w+)[^>]*-->")
_MARK_TEXT = "Written by plansync, which removes it if the plan is reopened. Edit it to keep it."
_FOR_DONE = ("", "complete", "completed", "done", "success", "passed", "verified")
_MAX_FILES_LISTED = 50
_MAX_HEADLINE = 200


class Summary(Struct, frozen=True):
    path: str
    status: str  # In lower case. Empty if it has none.
    is_readable: bool
    is_ours: bool

    @property
    def is_blocked(self) -> bool:
        return self.status == "blocked"

    @property
    def says_done(self) -> bool:
        return self.status in _FOR_DONE

    @property
    def is_halted(self) -> bool:
        return self.status == "halted"


def summary_of(plan_path: str, files: Files) -> Summary | None:
    folder = folder_of(plan_path)
    present = {name.lower(): name for name in files.names(folder)}
    for name in summary_names(plan_path):
        if name.lower() in present:
            return _read(folder + present[name.lower()], files)
    return None


def summary_of_phase(place: Place, files: Files) -> Summary | None:
    """Such as `04-SUMMARY.md`, unless that belongs to a `04-PLAN.md`."""
    folder = place.phase_folder or ""
    names = {name.lower(): name for name in files.names(folder)}
    for name in names:
        number = name.removesuffix("-summary.md")
        if number != name and unpadded(number) == place.phase and f"{number}-plan.md" not in names:
            return _read(folder + names[name], files)
    return None


def _read(path: str, files: Files) -> Summary:
    text = files.text(path)
    if text is None:
        return Summary(path, status="", is_readable=False, is_ours=False)
    status = front_matter_value(text, "status")
    return Summary(path, status.value.lower() if status else "", True, is_ours(text))


def is_ours(text: str) -> bool:
    """Whether plansync wrote it, and nobody has changed a word since."""
    mark = _MARK_LINE().search(text) if _MARK in text else None
    return mark is not None and mark["checksum"] == _checksum(text.replace(mark.group(), ""))


def _checksum(text: str) -> str:
    """git and formatters may change white space."""
    return digest("".join(text.split()))


def render_summary(plan: PlanFacts, place: Place, work: PlanWork) -> str:
    lines = [
        "---",
        *_front_matter(plan, place, work),
        "---",
        "",
        f"# Summary of {markdown(file_name_of(plan.path), 120)}",
        "",
        f"**{_headline(work)}**",
        "",
        "## Tasks",
        "",
    ]
    for task in work.tasks:
        lines.append(f"- {task.name} ({task.outcome})")
        if task.evidence:
            lines.append(f"  - {task.evidence}")
    if work.files:
        lines += ["", "## Files modified", ""]
        lines += [f"- {markdown(file, 200)}" for file in work.files[:_MAX_FILES_LISTED]]
    text = "\n".join(lines) + "\n\n"
    # Without the x, GSD takes the checksum for a commit.
    return f"{text}{_MARK} x{_checksum(text)} {_MARK_TEXT} -->\n"


def _front_matter(plan: PlanFacts, place: Place, work: PlanWork) -> list[str]:
    phase = plan.phase or file_name_of(folder_of(plan.path).rstrip("/"))
    number = place.number.zfill(2) if place.number else stem_of(plan.path)
    return [
        f"phase: {_scalar(phase)}",
        f"plan: {_scalar(number)}",
        f"subsystem: {_scalar(phase.lstrip('0123456789.-') or phase)}",
        "tags: []",
        "key-files:",
        f"  modified: [{', '.join(map(_scalar, work.files[:_MAX_FILES_LISTED]))}]",
        f"requirements-completed: [{', '.join(map(_scalar, plan.requirements))}]",
        f"duration: {'unknown' if work.duration_ms is None else duration(work.duration_ms)}",
        f"completed: {work.day}",
        "status: complete",
    ]


def _scalar(text: str) -> str:
    if re.fullmatch(r"\w[\w.-]*", text):
        return text
    return json.dumps(text)


def _headline(work: PlanWork) -> str:
    """GSD lists this among a milestone's accomplishments, up to its first asterisk."""
    titles = [task.title for task in work.tasks if task.outcome.startswith("done")]
    return one_line("; ".join(titles).replace("\\*", ""), _MAX_HEADLINE) or "Nothing was left to do"
