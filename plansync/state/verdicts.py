"""What the frameworks say of their plans, and where a person's later word overrules that."""

from collections.abc import Iterable

from plansync import frameworks
from plansync.frameworks.framework import Framework, Ruling, Stage, Verdict
from plansync.plans.discover import path_before_archiving
from plansync.plans.model import Plan, Task
from plansync.records.rows import RowStatus
from plansync.state.plan_files import Plans
from plansync.state.task_records import TaskRecords

_DONE = (Ruling.FINISHED, Ruling.HALTED)


class Verdicts:
    def __init__(self, plans: Plans, records: TaskRecords, *, heeds_local_files: bool) -> None:
        self._plans = plans
        self._records = records
        self._heeds_local_files = heeds_local_files
        self._verdicts: dict[Plan, Verdict | None] = {}

    def of(self, plan: Plan) -> Verdict | None:
        if plan not in self._verdicts:
            self._verdicts[plan] = self._judge(plan)
        return self._verdicts[plan]

    def ruling_on(self, plan: Plan) -> Ruling | None:
        verdict = self.of(plan)
        return verdict.ruling if verdict else None

    def finishes_all_of(self, plan: Plan) -> bool:
        """Before any task is reopened."""
        verdict = self.of(plan)
        return verdict is not None and verdict.ruling in _DONE and verdict.task_ids is None

    def finishes_any_of(self, plan: Plan) -> bool:
        return self.ruling_on(plan) in _DONE

    def finishes(self, task: Task) -> bool:
        return self.finishes_any_of(task.plan) and self._holds_for(task)

    def holds_back(self, task: Task) -> bool:
        return self.ruling_on(task.plan) is Ruling.HELD and self._holds_for(task)

    def covers(self, task: Task) -> bool:
        """Whether a verdict is about this task, be it overruled or not."""
        verdict = self.of(task.plan)
        if verdict is None:
            return False
        if verdict.task_ids is None:
            return True
        return any((part.id or "").lower() in verdict.task_ids for part in _with_headings(task))

    def _holds_for(self, task: Task) -> bool:
        parts = [task, *task.descendants]
        return self.covers(task) and not any(map(self._is_overruled_for, parts))

    def _is_overruled_for(self, task: Task) -> bool:
        """By a failure, or a reopen, that came after the verdict, until the task is done again."""
        if task.is_done or task not in self._records.kept_open(task.plan):
            return False
        history = self._records.history_of(task)
        failures = list(history.failures)
        if history.reopen and not history.successes:
            failures.append(history.reopen)
        return any(row.after_summary for row in failures)

    def _judge(self, plan: Plan) -> Verdict | None:
        verdict = frameworks.owner_of(plan.path).verdict(plan.facts, self._plans.files)
        verdict = verdict or _by_its_own_word(plan)
        if verdict is None or (verdict.is_local and not self._heeds_local_files):
            return None
        if verdict.inferred_since is not None and self._was_worked_on(plan, verdict.inferred_since):
            return None
        is_dropped = verdict.ruling is Ruling.DROPPED
        if is_dropped and any(map(self._is_overruled_for, self._records.kept_open(plan))):
            return None
        return verdict

    def _was_worked_on(self, plan: Plan, day_closed: str) -> bool:
        """Since its phase was closed. Work on a task that a person reopened says nothing more."""
        reopened = set()
        for recorded in self._records.plan_records.of(plan):
            for row in self._records.history.rows_of_plan(recorded.key):
                key = row.task.key if row.task else None
                is_later = row.after_summary or "" < day_closed < row.logged_on
                if row.status in (RowStatus.REOPEN, RowStatus.ADD):
                    reopened.add(key)
                elif is_later and (row.is_result or row.is_tick) and key not in reopened:
                    return True
        return False

    # Several plans at once.

    def in_order(self, plans: list[Plan]) -> list[Plan]:
        """Each framework arranges its own plans among the places that they have."""
        arranged: dict[str, str] = {}
        for framework, paths in _paths_by_owner(plans).items():
            if len(paths) > 1:
                in_order = framework.in_order(paths, self._plans.files)
                arranged.update(zip(paths, in_order, strict=True))
        by_path = {plan.path: plan for plan in plans}
        return [by_path[arranged.get(plan.path, plan.path)] for plan in plans]

    def unwritten_plans(self) -> list[str]:
        plans = [plan for plan in self._plans if not path_before_archiving(plan.path)]
        sentences: list[str] = []
        for framework, paths in _paths_by_owner(plans).items():
            sentences += framework.unwritten_plans(paths, self._plans.files)
        return sentences


def _with_headings(task: Task) -> list[Task]:
    return [part for part in (task, *task.ancestors) if not part.is_step]


def _paths_by_owner(plans: Iterable[Plan]) -> dict[Framework, list[str]]:
    by_owner: dict[Framework, list[str]] = {}
    for plan in plans:
        by_owner.setdefault(frameworks.owner_of(plan.path), []).append(plan.path)
    return by_owner


def _by_its_own_word(plan: Plan) -> Verdict | None:
    """Its open tasks are not offered. Nor do they count as done, since nothing shows that."""
    line = plan.outline.says_finished
    owner = frameworks.owner_of(plan.path)
    if (
        line is None
        or plan.facts.stage is Stage.COMPLETE
        or not (owner.is_free_form or owner.leaves_boxes_open)
    ):
        return None
    return Verdict(Ruling.DROPPED, f"{plan.path}:{line + 1}", "it says that it is finished")
