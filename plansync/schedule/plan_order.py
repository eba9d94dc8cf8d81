"""How plans are ordered among themselves: by `depends_on`, and by phase and wave."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from plansync import frameworks
from plansync.plans.model import Plan
from plansync.plans.plan_numbers import with_number, with_number_in_its_phase
from plansync.text import pattern

_PHASE_NUMBER = pattern(
    r"""
    (?: phase \W? | (?-i: [A-Z] [A-Z0-9]* ) - )?  # A project code may come first.
    (?P<number> [0-9]{1,9} (?: \.[0-9]{1,9} )* )
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Rank(NamedTuple):
    phase: tuple[int, ...]  # `02.1-hotfix` is (2, 1).
    wave: int | None
    lane: str  # Such as a workstream. Plans in different lanes do not wait for each other.

    def comes_before(self, other: "Rank") -> bool:
        if self.lane != other.lane:
            return False
        if self.phase != other.phase:
            return self.phase < other.phase
        if self.wave is None or other.wave is None:
            return False
        return self.wave < other.wave


def rank_of(plan: Plan) -> Rank | None:
    """Only a numbered phase in its front matter puts one plan after another."""
    lane = _lane_of(plan)
    if not plan.outline.phase or lane is None:
        return None
    match = _PHASE_NUMBER().match(plan.outline.phase)
    if not match:
        return None
    phase = tuple(int(number) for number in match["number"].split("."))
    return Rank(phase, plan.outline.wave, lane)


def _lane_of(plan: Plan) -> str | None:
    return frameworks.owner_of(plan.path).lane_of(plan.path)


class PlanNames:
    """Finds the plan that an entry of `depends_on` means."""

    def __init__(self, plans: Iterable[Plan], ids: Mapping[str, str]) -> None:
        """Of two plans with one name, the later one gets it."""
        self._plans = list(plans)
        self._by_name: dict[str, Plan] = {}
        self._by_folder: dict[str, list[Plan]] = defaultdict(list)
        for plan in self._plans:
            path = plan.path.lower()
            folder, _, file_name = path.rpartition("/")
            self._by_folder[folder].append(plan)
            for name in (ids[plan.path], path, file_name):
                self._by_name[name] = plan

    def find(self, name: str, beside: Plan) -> Plan | None:
        folder, _, _ = beside.path.lower().rpartition("/")
        neighbours = self._by_folder[folder]
        nearby = with_number(name, neighbours) or with_number_in_its_phase(name, neighbours)
        if nearby:
            return nearby[-1]
        numbered = with_number(name, self._plans)
        in_its_lane = [plan for plan in numbered if _lane_of(plan) == _lane_of(beside)]
        if len(numbered) > 1 and in_its_lane:
            return in_its_lane[-1]
        return self._by_name.get(name.lower()) or next(reversed(numbered), None)
