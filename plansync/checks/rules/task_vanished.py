"""No task leaves a plan unnoticed, if it has records or is still open."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.plans.follow import follow_any_rewording
from plansync.plans.model import Identity, Plan, Task
from plansync.plans.rewording import share_a_word
from plansync.text import one_line, shell_word

TASK_VANISHED = Code("task-vanished", Severity.WARNING)
TASK_REMOVED = Code("task-removed", Severity.WARNING)


def findings(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.live_plans:
        recorded = {task.key: task.title for task in _recorded_in_the_change(comparison, plan)}
        unrecorded = []
        for task in _gone_from(comparison, plan):
            title = comparison.snapshot.title(task)
            if _has_records(comparison, plan, task):
                recorded[task.key] = title
            elif _is_unfinished_work(comparison, plan, task):
                unrecorded.append(title)
        for title in sorted(recorded.values()):
            yield _finding(TASK_VANISHED, plan, title, "has records, but is no longer in the plan")
        for title in unrecorded:
            yield _finding(TASK_REMOVED, plan, title, "was open, and is no longer in the plan")


def _finding(code: Code, plan: Plan, title: str, what: str) -> Finding:
    diff = f"git diff HEAD -- {shell_word(plan.path)}"
    return code.at(
        plan.path,
        message=f'"{one_line(title, 80)}" {what}.',
        fix=f"if that is not meant, put it back; {diff} shows the change",
    )


def _recorded_in_the_change(comparison: Comparison, plan: Plan) -> Iterator[Identity]:
    """Tasks that came, got a record and went again since the base."""
    for row in comparison.new_rows:
        if row.task and comparison.snapshot.lives.plan_of(row.life) is plan:
            older_tasks = row.seen.keys if row.seen else ()
            if not follow_any_rewording(plan, row.task, older_tasks):
                yield row.task


def _gone_from(comparison: Comparison, plan: Plan) -> list[Task]:
    before = comparison.before(plan)
    if before is None or before is plan:
        return []
    return [
        task
        for task in before.tasks
        if not follow_any_rewording(plan, task.identity, before.short_keys)
    ]


def _has_records(comparison: Comparison, plan: Plan, task: Task) -> bool:
    snapshot = comparison.snapshot
    lives = snapshot.lives.of(plan)
    return any(snapshot.history.rows_with_title(life.id, task.key) for life in lives)


def _is_unfinished_work(comparison: Comparison, plan: Plan, task: Task) -> bool:
    is_finished = task.is_done or comparison.snapshot.verdicts.finishes_all_of(plan)
    if is_finished or not task.is_counted:
        return False
    has_moved_to_another_plan = any(task.key in other.by_key for other in comparison.changed_plans)
    return not has_moved_to_another_plan and not _was_rewritten(plan, task)


def _was_rewritten(plan: Plan, task: Task) -> bool:
    """Whether a new task on its line, or with its id, still has something of its words."""
    for other in plan.tasks:
        is_in_its_place = other.line == task.line or (task.id and other.id == task.id)
        is_new = other.key not in task.plan.by_key
        if is_in_its_place and is_new and share_a_word(task.title, other.title):
            return True
    return False
