"""The HTML report: one page that needs no network and runs no script."""

import os
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import islice

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from msgspec import Struct

from plansync.commands.workspace import Workspace
from plansync.core.data import JsonObject
from plansync.core.text import count, dollars, duration, percent, printable
from plansync.plans.model import Task
from plansync.reports import log, metrics
from plansync.reports.log import LogEntry
from plansync.reports.metrics import MetricsRow
from plansync.reports.needs import needs_in
from plansync.reports.status import status
from plansync.results.model import ResultStatus
from plansync.state.snapshot import Snapshot
from plansync.state.views import TaskView, view_of

# The geometry of the page's two charts. The template draws it.

WIDTH = 320
HEIGHT = 140

_BAR_SHARE_OF_A_DAY = 0.8
_MIN_BAR_WIDTH = 0.8
_MAX_BAR_WIDTH = 40


class Point(Struct, frozen=True):
    x: float
    y: float


class Bar(Struct, frozen=True):
    x: float
    y: float
    width: float
    height: float
    status: ResultStatus
    label: str


class Charts(Struct, frozen=True):
    first_day: str
    last_day: str
    completed: int
    line: list[Point]  # Completions over time.
    busiest: int
    bars: list[Bar]  # Outcomes by day.


class _TimeAxis:
    """Days lie at their true distances, so that a pause shows as a gap."""

    def __init__(self, days: list[MetricsRow]) -> None:
        self._first = date.fromisoformat(days[0].key)
        self._day_width = WIDTH / (self._days_before(days[-1]) + 1)
        wanted = self._day_width * _BAR_SHARE_OF_A_DAY
        self.bar_width = max(_MIN_BAR_WIDTH, min(wanted, _MAX_BAR_WIDTH))

    def x(self, day: MetricsRow, share_of_the_day: float) -> float:
        return (self._days_before(day) + share_of_the_day) * self._day_width

    def _days_before(self, day: MetricsRow) -> int:
        return (date.fromisoformat(day.key) - self._first).days


def charts(days: list[MetricsRow]) -> Charts:
    axis = _TimeAxis(days)
    completed = sum(day.tasks_done for day in days)
    busiest = max(day.tasks_executed for day in days)
    bars: list[Bar] = []
    for day in days:
        bars += _stacked_bars(day, axis, busiest)
    return Charts(
        first_day=days[0].key,
        last_day=days[-1].key,
        completed=completed,
        line=list(_rising_line(days, axis, completed)),
        busiest=busiest,
        bars=bars,
    )


def _rising_line(days: list[MetricsRow], axis: _TimeAxis, completed: int) -> Iterator[Point]:
    def y(done: int) -> float:
        return HEIGHT - HEIGHT * done / (completed or 1)

    done = 0
    for day in days:
        yield Point(axis.x(day, 0), y(done))
        done += day.tasks_done
        yield Point(axis.x(day, 1), y(done))


def _stacked_bars(day: MetricsRow, axis: _TimeAxis, busiest: int) -> Iterator[Bar]:
    results_by_status = {
        ResultStatus.SUCCESS: day.tasks_succeeded,
        ResultStatus.FAILURE: day.tasks_failed,
        ResultStatus.BLOCKED: day.tasks_blocked,
    }
    left = axis.x(day, 0.5) - axis.bar_width / 2
    top = float(HEIGHT)
    for outcome, results in results_by_status.items():
        if results:
            height = HEIGHT * results / busiest
            top -= height
            yield Bar(left, top, axis.bar_width, height, outcome, f"{day.key}: {results} {outcome}")


# The HTML report: one page that needs no network and runs no script.

# Keeps the page quick to write and to open. `plansync log` has the rest.
MAX_RECORDS = 5000


def page(workspace: Workspace, snapshot: Snapshot, *, is_of_one_plan: bool) -> str:
    entries = list(islice(log.history(workspace, snapshot, log.Filter()), MAX_RECORDS + 1))
    attempts = _attempts_by_ref(entries[:MAX_RECORDS])
    if is_of_one_plan:
        attempts.pop("", None)  # Those of the other plans.
    tasks = _tasks_by_plan(snapshot, attempts)
    chart = None
    if days := list(metrics.by_day(snapshot)):
        chart = charts(days)
    template = templates().get_template("page.html")
    return template.render(
        name=os.path.basename(workspace.layout.root),
        now=workspace.clock.now().isoformat(" ", "minutes"),
        status=status(workspace, snapshot, is_of_one_plan=is_of_one_plan),
        plans=[row for row in metrics.by_plan(snapshot) if row.title in tasks],
        tasks=tasks,
        names={task.ref: task.name for of_plan in tasks.values() for task in of_plan},
        commands={need.task: need.command for need in needs_in(snapshot)},
        attempts=attempts,
        chart=chart,
        width=WIDTH,
        height=HEIGHT,
        max_records=MAX_RECORDS,
        has_more_records=len(entries) > MAX_RECORDS,
    )


def templates(*other_packages: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader(list(map(PackageLoader, ["plansync.reports", *other_packages]))),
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
