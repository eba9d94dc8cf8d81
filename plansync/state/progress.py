"""Which plans are live, which tasks are done, and which have failed or are blocked."""

from enum import StrEnum
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from plansync.core.text import one_line
from plansync.frameworks.framework import Ruling
from plansync.plans.discover import path_before_archiving
from plansync.plans.model import PhaseProgress, Plan, Task
from plansync.plans.progress import tally
from plansync.records.rows import Row, TaskAddress
from plansync.records.state_block import Share
from plansync.state.plan_files import Plans
from plansync.state.task_records import TaskHistory, TaskRecords
from plansync.state.verdicts import Verdicts


class State(StrEnum):
    DONE = "done"
    READY = "ready"
    WAITING = "waiting"
    CLAIMED = "claimed"
    FAILING = "failing"
    ESCALATED = "escalated"
    BLOCKED = "blocked"
    REVIEW = "review"
    NEEDS_PERSON = "needs_person"
    SKIPPED = "skipped"
    LATER = "later"


# No executor is offered a task in one of these. The worst comes first.
HALTED = (State.ESCALATED, State.REVIEW, State.BLOCKED)


class Blockers(Struct, frozen=True):
    """The tasks that a block names, as they stand now."""

    present: list[Task]
    are_done: bool  # A block that names nothing waits for a person.
    why_a_person_is_needed: str | None  # Where they will never lift it.


class Progress:
    def __init__(
        self, plans: Plans, records: TaskRecords, verdicts: Verdicts, max_attempts: int
    ) -> None:
        self._plans = plans
        self._records = records
        self._verdicts = verdicts
        self._max_attempts = max_attempts
        self._retired: dict[Plan, bool] = {}

    # Which plans are live.

    def is_retired(self, plan: Plan) -> bool:
        if plan not in self._retired:
            is_put_away = self.is_put_away(plan)
            self._retired[plan] = is_put_away or self._verdicts.ruling_on(plan) is Ruling.DROPPED
        return self._retired[plan]

    def is_put_away(self, plan: Plan) -> bool:
        """Archived or closed."""
        is_archived = path_before_archiving(plan.path) is not None
        return is_archived or self._records.plan_records.is_closed(plan)

    @property
    def live_plans(self) -> list[Plan]:
        return [plan for plan in self._plans if not self.is_retired(plan)]

    def live_plans_or(self, only: Plan | None) -> list[Plan]:
        return [only] if only else self.live_plans

    @property
    def retired_plans(self) -> list[Plan]:
        return [plan for plan in self._plans if self.is_retired(plan)]

    @cached_property
    def plans_with_tasks(self) -> list[Plan]:
        """The live plans that count towards progress."""
        return [plan for plan in self.live_plans if plan.outline.tally]

    # What is done.

    def is_done(self, task: Task) -> bool:
        """By its box, or by the word of its framework."""
        return task.is_done or self._verdicts.finishes(task)

    def open_tasks(self, plan: Plan) -> list[Task]:
        """Those that count towards progress."""
        unticked = [task for task in plan.tasks if task.is_counted and not task.is_done]
        if not self._verdicts.finishes_any_of(plan):
            return unticked
        return [task for task in unticked if not self._verdicts.finishes(task)]

    def by_phase(self, plan: Plan) -> list[PhaseProgress]:
        # The first two answers need only the outline, which spares decoding the plan's tasks.
        if not self._verdicts.finishes_any_of(plan):
            return plan.outline.tally
        if self._verdicts.finishes_all_of(plan) and not self._records.kept_open(plan):
            return [replace(phase, done=phase.total) for phase in plan.outline.tally]
        return tally(plan.tasks, self.is_done)

    def of(self, plan: Plan) -> Share:
        return Share.sum(Share(phase.done, phase.total) for phase in self.by_phase(plan))

    def is_complete(self, plan: Plan) -> bool:
        progress = self.of(plan)
        return progress.total > 0 and not progress.open

    # What has failed, or is blocked.

    def failure_state(self, task: Task) -> State | None:
        """Whether an open task is escalated, in review, blocked or failing."""
        if task not in self._records.kept_open(task.plan) or self.is_done(task) or task.is_dropped:
            return None
        history = self._records.history_of(task)
        if history.attempts >= self._max_attempts:
            return State.ESCALATED
        if history.block and history.block.awaits_review:
            return State.REVIEW
        if history.block and not self.blockers_of(history.block).are_done:
            return State.BLOCKED
        if history.failures:
            return State.FAILING
        return None

    def cause_of(self, state: State, task: Task) -> str:
        history = self._records.history_of(task)
        if state in (State.BLOCKED, State.REVIEW) and history.block:
            cause = history.block
        else:
            cause = history.failures[-1]
        return cause.reason or "no reason given"

    def blockers_of(self, block: Row) -> Blockers:
        present = []
        problems = []
        for address in block.waits_for:
            if task := self._locate(address, block):
                present.append(task)
            elif not self._was_done(address, block):
                title = one_line(address.title, 80)
                problems.append(f'its blocker "{title}" is no longer in {address.plan}')
        for task in present:
            if task.is_dropped and not self.is_done(task):
                problems.append(f"its blocker {self._plans.ref(task)} is marked {task.left_out}")
        if self._names_an_unknown_blocker(block):
            problems.append("one of its blockers is no known task")
        are_done = bool(block.waits_for) and not problems and all(map(self.is_done, present))
        return Blockers(present, are_done, next(iter(problems), None))

    def _locate(self, blocker: TaskAddress, block: Row) -> Task | None:
        if blocker.plan != block.plan:
            return self._records.locate(blocker)
        return self._records.task_of(replace(block, task=blocker.task))

    def _was_done(self, blocker: TaskAddress, block: Row) -> bool:
        history = self._records.history
        keys = [recorded.key for recorded in history.plans if recorded.path == blocker.plan][-1:]
        if blocker.plan == block.plan:
            keys = [block.plan_key]
        rows = [row for key in keys for row in history.rows_with_title(key, blocker.key)]
        same_id = [row for row in rows if row.task and row.task.id == blocker.id]
        return bool(TaskHistory.of(same_id).successes)

    def _names_an_unknown_blocker(self, block: Row) -> bool:
        if block.version.heading is not None:
            return block.has_unknown_blocker
        record = self._records.history.days.record(block)  # Version 0.1.0's rows lack that.
        return record is not None and record.has_unknown_blocker
