"""Deciding whether a workflow goes on after a response."""

from itertools import takewhile
from typing import NamedTuple

from plansync.config import SEVERITIES, Autonomy
from plansync.text import count
from plansync.workflow.runs import Entry, Run

_DECISIONS = ("continue", "check_in", "stop")


class Judgement(NamedTuple):
    decision: str
    reasons: list[str]
    limits: list[str]


def judge(run: Run, entry: Entry, autonomy: Autonomy, *, ends_phase: bool) -> Judgement:
    """`run` already holds `entry`, so its totals include it."""
    rules, found = autonomy.for_phase(entry.phase), []
    if entry.status == "failure":
        found.append(("stop", "The step failed."))
    if entry.status == "pending_input":
        found.append(("check_in", "The step is waiting for input."))
    tolerances = (
        ("errors", rules.error_tolerance, "stop"),
        ("warnings", rules.warning_tolerance, rules.on_warning),
    )
    for kind, tolerance, decision in tolerances:
        if above := sum(
            k == kind and SEVERITIES.index(level) > SEVERITIES.index(tolerance)
            for k, level, _ in entry.issues
        ):
            found.append(
                (
                    decision,
                    f"{count(above, kind[:-1])} above the {kind[:-1]} tolerance, {tolerance}.",
                )
            )
    totals, limits = run.totals, []
    for kind, most in (
        ("warnings", rules.limits.max_total_warnings),
        ("errors", rules.limits.max_total_errors),
    ):
        if totals[kind] >= most:
            limits.append(f"max_total_{kind}")
            decision = "stop" if rules.limits.on_limit_reached == "stop" else "continue"
            found.append((decision, f"The run has reached its limit of {count(most, kind[:-1])}."))
    if rules.check_in_frequency == "per-step" or (
        rules.check_in_frequency == "per-phase" and ends_phase
    ):
        since = takewhile(lambda earlier: earlier.decision != "check_in", reversed(run.responses))
        if unseen := sum(len(earlier.issues) for earlier in since):
            found.append(
                (
                    "check_in",
                    f"A check-in is due, with {count(unseen, 'issue')} since the last one.",
                )
            )
    decision = max((decision for decision, _ in found), key=_DECISIONS.index, default="continue")
    return Judgement(decision, [reason for _, reason in found], limits)
