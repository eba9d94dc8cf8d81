"""The geometry of the page's two charts. The template draws it."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from plansync.report.metrics import MetricsRow
from plansync.results.model import ResultStatus

WIDTH = 320
HEIGHT = 140

_BAR_SHARE_OF_A_DAY = 0.8
_MIN_BAR_WIDTH = 0.8
_MAX_BAR_WIDTH = 40


class Point(NamedTuple):
    x: float
    y: float


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    status: ResultStatus
    label: str


class Charts(NamedTuple):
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
    for status, results in results_by_status.items():
        if results:
            height = HEIGHT * results / busiest
            top -= height
            yield Bar(left, top, axis.bar_width, height, status, f"{day.key}: {results} {status}")
