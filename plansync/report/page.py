"""The HTML report: one page that needs no network and runs no script."""

import os
from collections import defaultdict
from itertools import islice
from typing import Any

from plansync.engine.workspace import Workspace
from plansync.history.records import Record
from plansync.report import charts, log
from plansync.report.metrics import metrics
from plansync.report.status import status
from plansync.schedule.views import Viewer, output_of
from plansync.text import count, duration, percent, printable

# Keeps the page quick to write and to open; `plansync log` has the rest.
MAX_RECORDS = 5000


def page(space: Workspace, viewer: Viewer) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    def shown(value: Any) -> Any:
        return printable(value) if type(value) is str else value

    loader = PackageLoader("plansync.report")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(count=count, duration=duration, percent=percent, output_of=output_of)
    history = list(islice(log.history(space, viewer, log.Filter()), MAX_RECORDS + 1))
    attempts: dict[str, list[Record]] = defaultdict(list)
    for record in reversed(history[:MAX_RECORDS]):
        if record.get("task"):
            attempts[record["ref"] or ""].append(record)
    tasks = defaultdict(list)
    for plan in viewer.board.catalog.plans.values():
        for index, task in enumerate(plan.tasks):
            if task.is_counted or viewer.ref(plan, index) in attempts:
                tasks[plan.path].append(viewer.task(plan, index))
    days = metrics(viewer, "day")
    return environment.get_template("page.html").render(
        name=os.path.basename(space.layout.root),
        now=space.now().isoformat(" ", "minutes"),
        status=status(space, viewer),
        plans=[row for row in metrics(viewer, "plan") if row.title in tasks],
        tasks=tasks,
        attempts=dict(attempts),
        chart=charts.charts(days) if days else None,
        size=(charts.WIDTH, charts.HEIGHT),
        cut_at=MAX_RECORDS if len(history) > MAX_RECORDS else None,
    )
