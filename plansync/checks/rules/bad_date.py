"""A new completion date is a real date, and not in the future."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.plans.model import Plan, Task

BAD_DATE = Code("bad-date", Severity.ERROR)

_ISO_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_DAY_LENGTH = len("YYYY-MM-DD")


def findings(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.changed_plans:
        old_dates = _dates_in(comparison.before(plan))
        for task in plan.tasks:
            for line, text in task.completion_dates:
                if text not in old_dates and (problem := _problem(comparison, task, text)):
                    reopen = f"plansync reopen {comparison.ref_of(task)}"
                    yield BAD_DATE.at(
                        plan.path,
                        line + 1,
                        message=f"The completion date {text} {problem}.",
                        fix=f"correct it by hand, or {reopen} and apply the result again",
                    )


def _dates_in(plan: Plan | None) -> set[str]:
    if plan is None:
        return set()
    return {completion.text for task in plan.tasks for completion in task.completion_dates}


def _problem(comparison: Comparison, task: Task, text: str) -> str | None:
    try:
        day = date.fromisoformat(text[:_ISO_DAY_LENGTH])
    except ValueError:
        is_plan_new = comparison.before(task.plan) is None
        if is_plan_new and not re.match(_ISO_DAY, text):
            return None  # The style that a plan had before it came into git is its owner's affair.
        return "is not a date of the form YYYY-MM-DD"
    # Someone further east may be a day ahead.
    tomorrow = comparison.workspace.clock.now().date() + timedelta(days=1)
    if day > tomorrow and not _is_recorded(comparison, task, text):
        return "lies in the future"
    return None


def _is_recorded(comparison: Comparison, task: Task, day: str) -> bool:
    return any(row.logged_on == day for row in comparison.rows(task) + comparison.new_rows)
