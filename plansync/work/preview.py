"""`work --dry-run`: what a run would do, going by the plans in the checkout."""

import shlex
from typing import NamedTuple

from plansync.plans import edit
from plansync.schedule.idle import why_idle
from plansync.schedule.views import TaskView, view_of
from plansync.schedule.wholes import first_offered, parts_to_tick
from plansync.work.agent_command import AgentCommand
from plansync.work.desk import job_for
from plansync.work.prompt import own_words_of, prompt_for
from plansync.work.site import Site

_MOST_SHOWN = 100


class Preview(NamedTuple):
    branch: str
    order: list[TaskView]  # With one worker, if every task succeeds.
    has_more: bool
    command: str
    prompt: str | None
    message: str | None  # Why no task is ready, if none is.


def preview(site: Site) -> Preview:
    agent_command = AgentCommand(site.settings)
    most = min(site.settings.max_tasks or _MOST_SHOWN, _MOST_SHOWN)
    order: list[TaskView] = []
    job = None
    message = None
    with site.workspace(site.layout.root) as workspace:
        snapshot = workspace.snapshot()
        while True:
            snapshot.schedule.halts_at_escalation = not site.settings.keep_going
            only = snapshot.plans.chosen_by(site.settings.plan)
            task = first_offered(snapshot, only, whole=True)
            if task is None or len(order) == most or view_of(snapshot, task) in order:
                break
            job = job or job_for(task, executor="", base="", snapshot=snapshot)
            order.append(view_of(snapshot, task))
            ticked = edit.tick(task, None, parts_to_tick(snapshot, task) or None)
            plans = [ticked if plan is task.plan else plan for plan in snapshot.plans]
            snapshot = workspace.snapshot_as_written(snapshot.plans.replaced_by(plans))
        if not order:
            message = why_idle(snapshot, only, whole=True).message

    command = agent_command.for_checks(job.checks if job else [])
    return Preview(
        branch=site.branch,
        order=order,
        has_more=task is not None,
        command=command if isinstance(command, str) else shlex.join(command),
        prompt=prompt_for(job, own_words_of(site)) if job else None,
        message=message,
    )
