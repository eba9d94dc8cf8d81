"""The HTML report: one page that needs no network and runs no script."""

import os
from collections import defaultdict
from itertools import islice

from jinja2 import Environment, PackageLoader, StrictUndefined

from plansync.engine.workspace import Workspace
from plansync.plans.model import Task
from plansync.report import charts, log, metrics
from plansync.report.log import LogEntry
from plansync.report.needs import needs_in
from plansync.report.status import status
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.views import TaskView, view_of
from plansync.text import JsonObject, count, dollars, duration, percent, printable

# Keeps the page quick to write and to open. `plansync log` has the rest.
MAX_RECORDS = 5000


def page(workspace: Workspace, snapshot: Snapshot) -> str:
    entries = list(islice(log.history(workspace, snapshot, log.Filter()), MAX_RECORDS + 1))
    attempts = _attempts_by_ref(entries[:MAX_RECORDS])
    tasks = _tasks_by_plan(snapshot, attempts)
    chart = None
    if days := list(metrics.by_day(snapshot)):
        chart = charts.charts(days)
    template = _environment().get_template("page.html")
    return template.render(
        name=os.path.basename(workspace.layout.root),
        now=workspace.clock.now().isoformat(" ", "minutes"),
        status=status(workspace, snapshot),
        plans=[row for row in metrics.by_plan(snapshot) if row.title in tasks],
        tasks=tasks,
        names={task.ref: task.name for of_plan in tasks.values() for task in of_plan},
        commands={need.task: need.command for need in needs_in(snapshot)},
        attempts=attempts,
        chart=chart,
        width=charts.WIDTH,
        height=charts.HEIGHT,
        max_records=MAX_RECORDS,
        has_more_records=len(entries) > MAX_RECORDS,
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("plansync.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_without_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(count=count, dollars=dollars, duration=duration, percent=percent)
    return environment


def _without_control_characters(value: object) -> object:
    # Not `isinstance`: a macro's markup is a subclass of str, and must stay markup.
    if type(value) is str:
        return printable(value)
    return value


def _shown(entry: LogEntry) -> JsonObject:
    record = entry.record
    cost = record.result.figure("cost_usd") if record.result else None
    return entry.published() | {"output": record.output, "cost": cost}


def _attempts_by_ref(newest_first: list[LogEntry]) -> dict[str, list[JsonObject]]:
    """Oldest first. Those of tasks that have left their plans are under the empty ref."""
    attempts = defaultdict(list)
    for entry in reversed(newest_first):
        if entry.record.task:
            attempts[entry.ref or ""].append(_shown(entry))
    return dict(attempts)


def _is_left_out_by_itself(task: Task) -> bool:
    """The subtasks of a skipped task would only repeat it."""
    return task.is_dropped and not task.is_step and not (task.parent and task.parent.is_dropped)


def _tasks_by_plan(
    snapshot: Snapshot, attempts: dict[str, list[JsonObject]]
) -> dict[str, list[TaskView]]:
    tasks = defaultdict(list)
    for plan in snapshot.plans:
        for task in plan.tasks:
            if task.is_counted or _is_left_out_by_itself(task) or snapshot.ref(task) in attempts:
                tasks[plan.path].append(view_of(snapshot, task))
    return dict(tasks)
