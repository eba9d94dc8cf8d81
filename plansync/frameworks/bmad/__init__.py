"""BMAD: each story is a plan. `sprint-status.yaml`, beside the stories, says how far each is."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from plansync.frameworks.bmad import statuses
from plansync.frameworks.bmad.statuses import SPRINT_FILE, STATUS_LINE, STATUS_SECTION, Rank
from plansync.frameworks.framework import (
    Field,
    Files,
    Framework,
    PlanFacts,
    Ruling,
    Stage,
    Verdict,
    folder_of,
    stem_of,
)
from plansync.text import one_line, pattern

if TYPE_CHECKING:
    from plansync.frameworks.desk import Desk

_HOMES = ("docs/stories/", "_bmad-output/implementation-artifacts/")
_DRAFT = "draft"

# What to write for each `Stage`. Only a reviewer calls a story done.
_LADDER = ("ready-for-dev", "in-progress", "review")
_LADDER_OF_VERSION_4 = ("Approved", "InProgress", "Ready for Review")

_STORY_NUMBER = pattern(r"(?P<epic>\d+[a-z]?)[-.]\d+[a-z]?(?![^\W_])")
_RETROSPECTIVE = pattern(r"(?:epic-.*-)?retro(?:spective)?(?:-|$)")
_TASKS_HEADING = pattern(r"\W*tasks\b", re.IGNORECASE)
_TIME_FORMATS = {
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    r"\d{4}-\d\d-\d\d \d\d:\d\d": "%Y-%m-%d %H:%M",
    r"\d{4}-\d\d-\d\dT[\d:]+": "%Y-%m-%dT%H:%M:%S",
    r"\d\d-\d\d-\d{4} \d\d:\d\d": "%m-%d-%Y %H:%M",
}


class _Status(NamedTuple):
    file: str
    text: str

    @property
    def rank(self) -> Rank | None:
        return statuses.rank_of(self.text)

    def verdict(self, ruling: Ruling) -> Verdict:
        return Verdict(ruling, self.file, f"its status is {self.text.lower()}")


class Bmad(Framework):
    name = "BMAD"
    plans = tuple(f"{home}*.md" for home in _HOMES)
    homes = _HOMES
    companions = tuple(home + SPRINT_FILE for home in _HOMES)

    def is_plan(self, path: str) -> bool:
        return not _RETROSPECTIVE().match(stem_of(path).lower())

    def is_heading_of_the_tasks(self, heading: str) -> bool:
        return bool(_TASKS_HEADING().match(heading))

    def is_a_task_anywhere(self, name: str) -> bool:
        return name.lower().lstrip("*").startswith("[review]")

    def is_for_a_person(self, name: str) -> bool:
        return "[review][decision]" in name.lower()

    def verdict(self, plan: PlanFacts, files: Files) -> Verdict | None:
        sources = _statuses_of(plan.path, files)
        if plan.status:
            sources.append(_Status(plan.path, plan.status))
        for status in sources:
            if status.rank is Rank.DONE:
                return status.verdict(Ruling.FINISHED)
        for status in sources:
            if status.rank is Rank.IN_PROGRESS:
                return None
            if status.rank is Rank.REVIEW:
                return status.verdict(Ruling.HELD)
        if sources and sources[0].text.lower() == _DRAFT:
            return sources[0].verdict(Ruling.HELD)
        return None

    def in_order(self, paths: list[str], files: Files) -> list[str]:
        def is_not_in_progress(path: str) -> bool:
            return all(status.rank is not Rank.IN_PROGRESS for status in _statuses_of(path, files))

        return sorted(paths, key=is_not_in_progress)

    def unwritten_plans(self, paths: list[str], files: Files) -> Iterator[str]:
        for folder in dict.fromkeys(map(folder_of, paths)):
            written = {_number_in(name) for name in files.names(folder)}
            for key, status in _sprint(folder, files).items():
                is_to_do = statuses.rank_of(status) not in (None, Rank.DONE)
                if is_to_do and _number_in(key) not in {None, *written}:
                    yield (
                        f"Story {key} is {one_line(status, 30)} in {folder}{SPRINT_FILE}, "
                        "but has no file. Write that story next."
                    )

    def fields_in(self, path: str, text: str) -> list[Field]:
        if not self.owns(path):
            return []
        if path.endswith(SPRINT_FILE):
            return statuses.fields_of_sprint(text)
        return statuses.fields_of_story(text)

    def update(self, plan: PlanFacts, all_plans: Sequence[PlanFacts], desk: Desk) -> None:
        sources = _statuses_of(plan.path, desk.files)
        is_a_draft = bool(sources) and sources[0].text.lower() == _DRAFT
        if is_a_draft or any(status.rank is Rank.DONE for status in sources):
            return  # Only a person approves a story, or opens one that is done.
        desk.move(plan.path, STATUS_LINE, plan.stage, _LADDER)
        desk.move(plan.path, STATUS_SECTION, plan.stage, _LADDER_OF_VERSION_4)
        if desk.files.text(folder_of(plan.path) + SPRINT_FILE) is not None:
            _update_sprint(plan, all_plans, desk)


def _sprint(folder: str, files: Files) -> dict[str, str]:
    return files.once(statuses.statuses_in_sprint, folder + SPRINT_FILE)


def _statuses_of(path: str, files: Files) -> list[_Status]:
    """The sprint's word comes first, since it is the authority."""
    sources = []
    sprint = _sprint(folder_of(path), files)
    if key := _key_of(path, sprint):
        sources.append(_Status(folder_of(path) + SPRINT_FILE, sprint[key]))
    for fields in files.fields(path).values():
        sources.append(_Status(path, fields[0].value))
    return sources


def _key_of(path: str, sprint: dict[str, str]) -> str | None:
    """A story's stem, or else the one key with its number, since slugs get shortened."""
    stem = stem_of(path)
    if stem in sprint:
        return stem
    number = _number_in(stem)
    keys = [key for key in sprint if number and _number_in(key) == number]
    return keys[0] if len(keys) == 1 else None


def _number_in(name: str) -> str | None:
    match = _STORY_NUMBER().match(name.lower())
    return match.group().replace(".", "-") if match else None


def _epic_of(path: str) -> str | None:
    match = _STORY_NUMBER().match(stem_of(path).lower())
    return f"epic-{match['epic']}" if match else None


def _update_sprint(plan: PlanFacts, all_plans: Sequence[PlanFacts], desk: Desk) -> None:
    path = folder_of(plan.path) + SPRINT_FILE
    epic = _epic_of(plan.path)
    key = _key_of(plan.path, _sprint(folder_of(plan.path), desk.files))
    if not (key and desk.fields(path, key)):
        if epic and plan.stage is not Stage.NEW:
            desk.leave(path, f"it has no plain line for {stem_of(plan.path)}")
        return
    desk.move(path, key, plan.stage, _LADDER)
    if epic:
        stages = [story.stage for story in all_plans if _epic_of(story.path) == epic]
        desk.move(path, epic, min(max(stages), Stage.BEGUN), _LADDER)
    if desk.has_changed(path):
        for field in desk.fields(path, statuses.LAST_UPDATED):
            desk.put(path, field, _in_the_form_of(field.value, desk.now))


def _in_the_form_of(old: str, now: datetime) -> str:
    for form, time_format in _TIME_FORMATS.items():
        if re.fullmatch(form, old):
            return now.strftime(time_format)
    return now.isoformat(timespec="seconds")
