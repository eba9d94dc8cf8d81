"""The open boxes that are neither offered nor counted, so that "complete" never hides them."""

from collections.abc import Iterable, Mapping

from plansync.plans.model import LeftOut, Plan
from plansync.schedule.snapshot import Snapshot

IN_WORDS: dict[str, str] = {
    LeftOut.SKIPPED: "skipped",
    LeftOut.LATER: "for later",
    LeftOut.OPTIONAL: "optional",
    LeftOut.UNDER_TICKED_PARENT: "under a ticked parent",
    LeftOut.CRITERIA: "among the criteria",
    LeftOut.WITHOUT_ID: "without an id",
    LeftOut.EXAMPLE: "indented like an example",
}


def left_out_of(snapshot: Snapshot, plans: Iterable[Plan]) -> dict[str, int]:
    """A count for every reason."""
    counts = {reason.value: 0 for reason in LeftOut}
    for plan in plans:
        if not snapshot.verdicts.finishes_all_of(plan):
            counts[LeftOut.CRITERIA] += plan.outline.criteria_outside
            for reason, number in plan.outline.left_out.items():
                counts[reason] += number
    return counts


def sentence_about(left_out: Mapping[str, int]) -> str:
    """Such as "Open but left out: 1 skipped, 2 for later." Empty if nothing is."""
    parts = [f"{number:,} {IN_WORDS[reason]}" for reason, number in left_out.items() if number]
    if not parts:
        return ""
    return f"Open but left out: {', '.join(parts)}."
