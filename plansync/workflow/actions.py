"""The actions that a run's report recommends, most urgent first."""

from enum import StrEnum
from typing import NamedTuple

from plansync.results.keywords import URGENCY
from plansync.workflow.issues import Severity
from plansync.workflow.responses import ReportedIssue


class ActionType(StrEnum):
    ERROR_FIX = "error_fix"
    WARNING_FIX = "warning_fix"


class Action(NamedTuple):
    priority: Severity
    description: str
    source_step: str
    type: ActionType


def recommended_actions(
    warnings: list[ReportedIssue], errors: list[ReportedIssue], phases: list[str]
) -> list[Action]:
    """One for each issue that suggests a fix: errors first, then by severity, category, phase."""
    return [
        *_fixes(errors, ActionType.ERROR_FIX, phases),
        *_fixes(warnings, ActionType.WARNING_FIX, phases),
    ]


def _fixes(issues: list[ReportedIssue], action_type: ActionType, phases: list[str]) -> list[Action]:
    def most_urgent_first(issue: ReportedIssue) -> tuple[int, ...]:
        return (
            -issue.severity.rank,
            _category_rank(issue.category),
            phases.index(issue.phase),
        )

    return [
        Action(
            priority=issue.severity,
            description=issue.suggested_fix,
            source_step=issue.step_id,
            type=action_type,
        )
        for issue in sorted(issues, key=most_urgent_first)
        if issue.suggested_fix
    ]


def _category_rank(category: str) -> int:
    """A step may name a category of its own, which ranks as `other`."""
    if category in URGENCY:
        return URGENCY.index(category)
    return URGENCY.index("other")
