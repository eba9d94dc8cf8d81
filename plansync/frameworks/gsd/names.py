"""What GSD's paths say: which files are plans, and where their companions are."""

import re
from functools import lru_cache
from typing import NamedTuple

from plansync.frameworks.framework import file_name_of, stem_of
from plansync.text import pattern

# In a regular expression. A project code may come first: "SHOP-02.1".
PHASE_NUMBER = r"(?: [A-Za-z] [A-Za-z0-9]* - )? (?P<phase> \d+ [A-Za-z]? (?: \. \d+ )* ) (?! \w )"

_PLACE = pattern(
    r"""
    (?P<root> \.planning/ (?: workstreams/ [^/]+ / )? )
    (?: phases/ (?P<phase_folder> [^/]+ ) / | quick/ | milestones/ )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PLAN_NAME = pattern(r"(?:.*-)?plan(?:-\d.*)?")
_NO_PLAN_AFTER_ALL = ("-outline", ".pre-bounce", "-plan-review")
_PHASE = pattern(PHASE_NUMBER, re.VERBOSE)
_NUMBER_IN_A_PHASE = pattern(
    rf"(?: {PHASE_NUMBER} - (?: plan- )? | plan- ) (?P<plan> \d+ [a-z]? ) (?! \w )", re.VERBOSE
)


class Place(NamedTuple):
    root: str  # The folder with its STATE.md and ROADMAP.md. Each workstream has its own.
    phase_folder: str | None  # None for a quick or an archived plan.
    phase: str | None  # Without padding, as all numbers here.
    number: str | None  # Within its phase.

    @property
    def roadmap(self) -> str:
        return f"{self.root}ROADMAP.md"

    @property
    def requirements(self) -> str:
        return f"{self.root}REQUIREMENTS.md"

    @property
    def state(self) -> str:
        return f"{self.root}STATE.md"


@lru_cache(maxsize=4096)
def place_of(path: str) -> Place | None:
    place = _PLACE().match(path)
    if place is None:
        return None
    phase = _PHASE().match(place["phase_folder"] or "")
    if phase is None:
        return Place(place["root"], None, None, None)
    # A file that is just called PLAN.md has its number in the name of its subfolder.
    names = [stem_of(path), *path[place.end() :].split("/")[:-1]]
    numbers = filter(None, (_NUMBER_IN_A_PHASE().match(name.lower()) for name in names))
    number = next((unpadded(match["plan"]) for match in numbers), None)
    return Place(place["root"], place.group(), unpadded(phase["phase"]), number)


def unpadded(number: str) -> str:
    return ".".join(part.lstrip("0") or "0" for part in number.lower().split("."))


def is_plan_name(path: str) -> bool:
    stem = stem_of(path).lower()
    return bool(_PLAN_NAME().fullmatch(stem)) and not stem.endswith(_NO_PLAN_AFTER_ALL)


def summary_names(path: str) -> list[str]:
    """Those that GSD pairs with a plan. The first is the one to write."""
    name = file_name_of(path)
    names = [re.sub(r"(?i)plan(?=-\d|\.md$)", "SUMMARY", name, count=1)]
    names.append(f"{stem_of(path)}-SUMMARY.md")
    if bare_id := re.match(r"(?i)([\d.]+[a-z]?)-(?:plan-)?(\d+[a-z]?)\b", name):
        names.append(f"{bare_id[1]}-{bare_id[2]}-SUMMARY.md")
    return [summary for summary in names if summary != name]
