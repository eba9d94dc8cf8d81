"""The plans that a framework's word has decided, where their boxes would say otherwise."""

from typing import NamedTuple

from plansync.frameworks.framework import Ruling, Stage
from plansync.plans.model import Plan
from plansync.schedule.snapshot import Snapshot


class Decided(NamedTuple):
    plan: str
    ruling: str  # finished, halted, held or dropped
    file: str  # The one that decided.
    reason: str

    def __str__(self) -> str:
        return f"{self.plan} is {self.ruling}: {self.reason} ({self.file})."


def decided_plans(snapshot: Snapshot, only: Plan | None = None) -> list[Decided]:
    decided = []
    plans = [only] if only else snapshot.plans
    for plan in plans:
        verdict = None if snapshot.is_put_away(plan) else snapshot.verdicts.of(plan)
        if verdict is None or not plan.outline.tally:
            continue
        agrees_with_the_boxes = verdict.ruling in (Ruling.FINISHED, Ruling.DROPPED)
        if not (agrees_with_the_boxes and plan.facts.stage is Stage.COMPLETE):
            decided.append(Decided(plan.path, verdict.ruling.value, verdict.file, verdict.reason))
    return decided
