"""A task as a worker gets it."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from plansync.commands.verify import Command, checks_for
from plansync.commands.workspace import TASK_VARIABLE
from plansync.core.text import utf8
from plansync.frameworks.framework import Verdict
from plansync.plans.model import Plan, Task
from plansync.records.rows import TaskAddress
from plansync.state.snapshot import Snapshot
from plansync.state.views import Assignment, assignment_of
from plansync.work.run import Overtaken
from plansync.work.store import Attempt


class Job(Struct, frozen=True):
    """A claimed task, and the project as it was then."""

    executor: str
    task: Assignment
    address: TaskAddress
    base: str
    checks: list[Command]
    plans: Mapping[str, Plan]
    verdicts: Mapping[str, Verdict | None]  # By the plan's path.
    has_followers: bool  # Its plan has other open tasks after it.
    earlier: Attempt | None = None
    carried: Sequence[Attempt] = ()
    # For a task that was reopened: the commit that had landed, or the one that was reverted.
    landed_before: str | None = None
    undone: str | None = None

    @property
    def variables(self) -> dict[str, str]:
        return {
            TASK_VARIABLE: self.task.ref,
            "PLANSYNC_TITLE": utf8(self.task.title).decode().replace("\0", "")[:4000],
            "PLANSYNC_PLAN": self.task.plan,
            "PLANSYNC_ATTEMPT": str(self.task.attempt),
        }

    def is_about_the_task_of(self, other: "Job") -> bool:
        return self.address.plan == other.address.plan and self.address.task == other.address.task


def job_for(task: Task, executor: str, base: str, snapshot: Snapshot) -> Job:
    return Job(
        executor=executor,
        task=assignment_of(snapshot, task),
        address=snapshot.records.address(task),
        base=base,
        checks=checks_for(task, snapshot),
        plans={plan.path: plan for plan in snapshot.plans},
        verdicts={plan.path: snapshot.verdicts.of(plan) for plan in snapshot.progress.live_plans},
        has_followers=any(
            other.line >= task.end and not (other.is_done or other.left_out)
            for other in task.plan.tasks[task.index :]
        ),
    )


def require_open(snapshot: Snapshot, address: TaskAddress) -> Task:
    snapshot.plans.load(address.plan)
    task = snapshot.records.locate(address)
    if task is None:
        raise Overtaken("It has left its plan, or was rewritten.")
    if (
        snapshot.progress.is_done(task)
        or task.is_dropped
        or snapshot.progress.is_retired(task.plan)
    ):
        raise Overtaken("It was finished, skipped or retired meanwhile.")
    return task
