"""A project at one moment: its plans, joined with their records."""

from collections import defaultdict
from functools import cached_property

from plansync.config import Config
from plansync.history.history import History
from plansync.history.rows import Row, TaskAddress
from plansync.history.standing import Standing
from plansync.history.state_block import Share
from plansync.plans.discover import path_before_archiving
from plansync.plans.follow import follow
from plansync.plans.model import PhaseProgress, Plan, Task
from plansync.plans.progress import tally
from plansync.plans.titles import one_within_other, words
from plansync.schedule.claims import Claims
from plansync.schedule.order import Schedule
from plansync.schedule.plans import Plans
from plansync.schedule.states import State
from plansync.schedule.worktrees import SharedRecord, Worktrees
from plansync.scrub import Scrubber


class Snapshot:
    """It only reads. Each answer is worked out when first asked for, and then kept.

    Without `worktrees`, it knows just this checkout's plans and records, as STATE.md must.
    """

    def __init__(
        self,
        plans: Plans,
        history: History,
        worktrees: Worktrees | None,
        *,
        config: Config,
        scrubber: Scrubber,
        now: float,
    ) -> None:
        self.plans = plans
        self.history = history
        self.config = config
        self.scrubber = scrubber
        self.now = now
        self.claims = Claims(self, worktrees)
        self.schedule = Schedule(self)
        self._worktrees = worktrees
        self._standings: dict[Task, Standing] = {}
        self._troubled: dict[Plan, set[Task]] = {}
        self._shared_by_plan: dict[Plan, dict[Task, list[SharedRecord]]] = {}

    # Plans.

    def is_retired(self, plan: Plan) -> bool:
        is_archived = path_before_archiving(plan.path) is not None
        return is_archived or plan.path in self.history.closed_plans

    @property
    def live_plans(self) -> list[Plan]:
        return [plan for plan in self.plans if not self.is_retired(plan)]

    @property
    def retired_plans(self) -> list[Plan]:
        return [plan for plan in self.plans if self.is_retired(plan)]

    @cached_property
    def plans_with_tasks(self) -> list[Plan]:
        """The live plans that count towards progress."""
        return [plan for plan in self.live_plans if plan.outline.tally]

    def record_paths(self, plan: Plan) -> list[str]:
        """The paths that a plan's records carry: its own, and its path before it was archived."""
        earlier_path = path_before_archiving(plan.path)
        if earlier_path and not self.plans.get(earlier_path):
            return [plan.path, earlier_path]
        return [plan.path]

    def plan_at(self, record_path: str) -> Plan | None:
        return self.plans.get(record_path) or self._by_record_path.get(record_path)

    @cached_property
    def _by_record_path(self) -> dict[str, Plan]:
        return {path: plan for plan in self.plans for path in self.record_paths(plan)}

    # Naming tasks, and finding them again.

    def ref(self, task: Task) -> str:
        return f"{self.plans.id_of(task.plan)}#{task.ref_tail}"

    def title(self, task: Task) -> str:
        """Without secrets."""
        return self.scrubber.keys(task.title)

    def phase(self, task: Task) -> str | None:
        """Without secrets."""
        return task.phase and self.scrubber.keys(task.phase)

    def address(self, task: Task) -> TaskAddress:
        return TaskAddress(task.plan.path, task.identity._replace(title=self.title(task)))

    def locate(self, address: TaskAddress | None) -> Task | None:
        if address is None:
            return None
        plan = self.plan_at(address.plan)
        if plan and (followed := follow(plan, address.task)):
            return followed.task
        return None

    # A task's records.

    def rows(self, task: Task, *, under_earlier_titles: bool = True) -> list[Row]:
        """The records of a task in this checkout."""
        rows = []
        for path in self.record_paths(task.plan):
            keys = [task.key]
            if under_earlier_titles:
                keys += self._earlier_title_keys(task, path)
            for key in keys:
                rows += self.history.rows_with_title(path, key)
        return [row for row in rows if _is_about(row, task)]

    def _earlier_title_keys(self, task: Task, path: str) -> list[str]:
        if not task.id:
            return []
        keys = []
        for key, title in self.history.earlier_titles(path, task.id).items():
            is_still_in_use = key in task.plan.by_key
            if not is_still_in_use and one_within_other(words(title), words(task.title)):
                keys.append(key)
        return keys

    @cached_property
    def all_shared_records(self) -> list[SharedRecord]:
        if not self._worktrees:
            return []
        return self._worktrees.shared_records()

    def shared_records(self, task: Task) -> list[SharedRecord]:
        """The records of a task in other worktrees."""
        return self._shared_by_task(task.plan).get(task, [])

    def _shared_by_task(self, plan: Plan) -> dict[Task, list[SharedRecord]]:
        if plan not in self._shared_by_plan:
            by_task = defaultdict(list)
            for shared in self.all_shared_records:
                row = shared.row
                if row.plan == plan.path and row.task and (followed := follow(plan, row.task)):
                    by_task[followed.task].append(shared)
            self._shared_by_plan[plan] = by_task
        return self._shared_by_plan[plan]

    @property
    def last_sequence(self) -> int:
        """The highest sequence that is known in any worktree."""
        shared = [shared.row.sequence for shared in self.all_shared_records]
        claimed_after = [claim.after for claim in self.claims.all]
        return max([self.history.last_sequence, *shared, *claimed_after])

    def standing(self, task: Task) -> Standing:
        if task not in self._standings:
            # Failures and blocks count from every worktree. A success counts once it is merged.
            rows = [shared.row for shared in self.shared_records(task) if not shared.row.is_success]
            # Reopening a heading reopens its steps.
            if task.heading and (reopen := self.standing(task.heading).reopen):
                rows.append(reopen)
            self._standings[task] = Standing.of(rows + self.rows(task))
        return self._standings[task]

    # Progress.

    def is_done(self, task: Task) -> bool:
        """A plan's summary finishes its tasks, except those that failed or were reopened since."""
        if task.is_done:
            return True
        return self.plans.has_summary(task.plan) and not self._was_undone_after_summary(task)

    def _was_undone_after_summary(self, task: Task) -> bool:
        if task not in self.troubled(task.plan):
            return False
        standing = self.standing(task)
        setbacks = list(standing.failures)
        if standing.reopen and not standing.successes:
            setbacks.append(standing.reopen)
        return any(row.after_summary for row in setbacks)

    def open_tasks(self, plan: Plan) -> list[Task]:
        """Those that count towards progress."""
        unticked = [task for task in plan.tasks if task.is_counted and not task.is_done]
        if not self.plans.has_summary(plan):
            return unticked
        return [task for task in unticked if self._was_undone_after_summary(task)]

    def progress_by_phase(self, plan: Plan) -> list[PhaseProgress]:
        # The first two answers need only the outline, which spares decoding the plan's tasks.
        if not self.plans.has_summary(plan):
            return plan.outline.tally
        if not self.troubled(plan):
            return [phase._replace(done=phase.total) for phase in plan.outline.tally]
        return tally(plan.tasks, self.is_done)

    def progress(self, plan: Plan) -> Share:
        return Share.sum(Share(phase.done, phase.total) for phase in self.progress_by_phase(plan))

    # Trouble.

    def troubled(self, plan: Plan) -> set[Task]:
        """The tasks that may be failing, blocked or reopened, or have records in other worktrees.

        For any other task, nobody need look at its records.
        """
        if plan not in self._troubled:
            tasks = set(self._shared_by_task(plan))
            for path in self.record_paths(plan):
                for identity in self.history.troubled_tasks(path):
                    if followed := follow(plan, identity):
                        tasks.add(followed.task)
            self._troubled[plan] = tasks
        return self._troubled[plan]

    def trouble(self, task: Task) -> State | None:
        """Whether an open task is escalated, blocked or failing."""
        if task not in self.troubled(task.plan) or self.is_done(task):
            return None
        standing = self.standing(task)
        if standing.attempts >= self.config.max_attempts:
            return State.ESCALATED
        if standing.block and not self.is_lifted(standing.block):
            return State.BLOCKED
        if standing.failures:
            return State.FAILING
        return None

    def cause_of(self, trouble: State, task: Task) -> str:
        standing = self.standing(task)
        if trouble is State.BLOCKED and standing.block:
            cause = standing.block
        else:
            cause = standing.failures[-1]
        return cause.reason or "no reason given"

    def is_lifted(self, block: Row) -> bool:
        """Whether all that a block waits for is done, or has left its plan."""
        if not block.waits_for:
            return False  # It waits for `reopen`.
        blockers = [self.locate(address) for address in block.waits_for]
        return all(blocker is None or self.is_done(blocker) for blocker in blockers)


def _is_about(row: Row, task: Task) -> bool:
    if row.task is None:
        return False
    followed = follow(task.plan, row.task)
    return followed is not None and followed.task is task
