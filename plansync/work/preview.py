"""`work --dry-run`: what a run would do, going by the plans in the checkout."""

import shlex

from msgspec import Struct

from plansync.commands.claims import Wanted, choose
from plansync.plans import edit
from plansync.state.idle import Idle
from plansync.state.views import TaskView, view_of
from plansync.state.wholes import parts_to_tick
from plansync.work.agent import AgentCommand
from plansync.work.job import job_for
from plansync.work.prompts import own_words_of, prompt_for
from plansync.work.run import Run

_MOST_SHOWN = 100


class Preview(Struct, frozen=True):
    branch: str
    order: list[TaskView]  # With one worker, if every task succeeds.
    has_more: bool
    command: str
    prompt: str | None
    message: str | None  # Why no task is ready, if none is.


def preview(run: Run) -> Preview:
    agent_command = AgentCommand(run.settings)
    most = min(run.settings.max_tasks or _MOST_SHOWN, _MOST_SHOWN)
    order: list[TaskView] = []
    job = None
    message = None
    with run.workspace(run.layout.root) as workspace:
        snapshot = workspace.snapshot()
        while True:
            snapshot.schedule.halts_at_escalation = not run.settings.keep_going
            task = choose(snapshot, Wanted(run.settings.plan, run.settings.task, whole=True), None)
            if isinstance(task, Idle) or len(order) == most or view_of(snapshot, task) in order:
                break
            job = job or job_for(task, executor="", base="", snapshot=snapshot)
            order.append(view_of(snapshot, task))
            ticked = edit.tick(task, None, parts_to_tick(snapshot, task) or None)
            plans = [ticked if plan is task.plan else plan for plan in snapshot.plans]
            snapshot = workspace.snapshot_as_written(snapshot.plans.replaced_by(plans))
        if isinstance(task, Idle) and not order:
            message = task.message

    command = agent_command.for_work(job.checks if job else [], attempt=1, max_cost=None)
    return Preview(
        branch=run.branch,
        order=order,
        has_more=not isinstance(task, Idle),
        command=command if isinstance(command, str) else shlex.join(command),
        prompt=prompt_for(job, own_words_of(run), agent_command.plansync) if job else None,
        message=message,
    )
