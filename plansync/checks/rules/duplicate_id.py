"""No id is used twice."""

from collections.abc import Hashable, Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.plans.model import Kind, Plan, Task
from plansync.text import shell_word

DUPLICATE_ID = Code("duplicate-id", Severity.WARNING)


def findings(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.plans_worth_a_reminder:
        yield from _duplicates_in(plan)


def _duplicates_in(plan: Plan) -> Iterator[Finding]:
    first_use: dict[Hashable, Task] = {}
    for task in plan.tasks:
        if not (task.id and task.is_counted):
            continue
        use = (task.id.lower(), task.label, _scope_of(task, task.id))
        first = first_use.setdefault(use, task)
        if first.line != task.line:
            list_ids = f"plansync tasks --plan {shell_word(plan.path)}"
            yield DUPLICATE_ID.at(
                plan.path,
                task.line + 1,
                message=f"The id {task.id} is also used on line {first.line + 1}.",
                fix=f"renumber one of them; {list_ids} lists the ids",
            )


def _scope_of(task: Task, task_id: str) -> Hashable:
    """Plain numbers often restart in each section. Ids like T001, and XML tasks', never do."""
    if task_id[0].isalpha() or task.kind is Kind.XML:
        return task.plan
    return task.parent, task.under
