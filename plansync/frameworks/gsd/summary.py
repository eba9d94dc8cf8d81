"""The summary beside a plan. To GSD, a plan is done when it has one."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, NamedTuple

from plansync.frameworks.framework import Files, PlanFacts, file_name_of, folder_of, stem_of
from plansync.frameworks.gsd.names import Place, summary_names, unpadded
from plansync.frameworks.markup import front_matter_value
from plansync.text import count, digest, duration, markdown, pattern

if TYPE_CHECKING:
    from plansync.frameworks.desk import Work

_MARK = "<!-- plansync:summary"
_MARK_LINE = pattern(rf"{_MARK} (?P<checksum>\w+)[^>]*-->")
_MARK_TEXT = "Written by plansync, which removes it if the plan is reopened. Edit it to keep it."
_MAX_FILES_LISTED = 50


class Summary(NamedTuple):
    path: str
    status: str  # In lower case. Empty if it has none.
    is_readable: bool
    is_ours: bool

    @property
    def is_blocked(self) -> bool:
        return self.status == "blocked"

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


def render(plan: PlanFacts, place: Place, work: Work) -> str:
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
        lines += [f"- {file}" for file in work.files[:_MAX_FILES_LISTED]]
    text = "\n".join(lines) + "\n\n"
    return f"{text}{_MARK} {_checksum(text)} {_MARK_TEXT} -->\n"


def _front_matter(plan: PlanFacts, place: Place, work: Work) -> list[str]:
    phase = plan.phase or file_name_of(folder_of(plan.path).rstrip("/"))
    number = place.number.zfill(2) if place.number else stem_of(plan.path)
    return [
        f"phase: {_scalar(phase)}",
        f"plan: {_scalar(number)}",
        f"requirements-completed: [{', '.join(map(_scalar, plan.requirements))}]",
        f"duration: {'unknown' if work.duration_ms is None else duration(work.duration_ms)}",
        f"completed: {work.day}",
        "status: complete",
    ]


def _scalar(text: str) -> str:
    if re.fullmatch(r"\w[\w.-]*", text):
        return text
    return json.dumps(text)


def _headline(work: Work) -> str:
    done = [task for task in work.tasks if task.outcome.startswith("done")]
    headline = f"{count(len(done), 'task')} done"
    if len(done) < len(work.tasks):
        headline += f", and {len(work.tasks) - len(done)} left out"
    return headline
