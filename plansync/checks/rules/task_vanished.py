"""A task that has records stays in its plan."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity, quoted
from plansync.plans.follow import follow
from plansync.plans.model import Identity, Plan
from plansync.text import one_line

TASK_VANISHED = Code("task-vanished", Severity.WARNING)


def findings(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.live_plans:
        titles = {task.key: task.title for task in _vanished_from(comparison, plan)}
        diff = f"git diff HEAD -- {quoted(plan.path)}"
        for title in sorted(titles.values()):
            yield TASK_VANISHED.at(
                plan.path,
                message=f'"{one_line(title, 80)}" has records, but is no longer in the plan.',
                fix=f"if that is not meant, put it back; {diff} shows the change",
            )


def _vanished_from(comparison: Comparison, plan: Plan) -> Iterator[Identity]:
    for row in comparison.new_rows:
        if row.plan == plan.path and row.task and not follow(plan, row.task):
            yield row.task
    before = comparison.before(plan)
    if before is None or before is plan:
        return
    for task in before.tasks:
        if not follow(plan, task.identity) and comparison.snapshot.rows(task):
            yield comparison.snapshot.address(task).task
