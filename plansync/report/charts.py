"""The geometry of the page's two charts. The template draws it."""

from datetime import date
from itertools import accumulate
from typing import NamedTuple

from plansync.report.metrics import MetricsRow

WIDTH, HEIGHT = 320, 140


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    status: str
    label: str


class Charts(NamedTuple):
    first_day: str
    last_day: str
    completed: int
    line: list[tuple[float, float]]
    busiest: int
    bars: list[Bar]


def charts(days: list[MetricsRow]) -> Charts:
    """Days lie on a true time axis, so that a pause shows as a gap."""
    offsets = [(date.fromisoformat(day.key) - date.fromisoformat(days[0].key)).days for day in days]
    slot = WIDTH / (offsets[-1] + 1)
    totals, busiest = (
        list(accumulate(day.tasks_done for day in days)),
        max(day.tasks_executed for day in days),
    )
    heights = [HEIGHT - HEIGHT * total / (totals[-1] or 1) for total in (0, *totals)]
    line, bars, width = [], [], max(0.8, min(slot * 0.8, 40))
    for number, (offset, day) in enumerate(zip(offsets, days, strict=True)):
        line += [(offset * slot, heights[number]), ((offset + 1) * slot, heights[number + 1])]
        top = float(HEIGHT)
        outcomes = {
            "success": day.tasks_succeeded,
            "failure": day.tasks_failed,
            "blocked": day.tasks_blocked,
        }
        for status, results in outcomes.items():
            if height := HEIGHT * results / busiest:
                top -= height
                bars.append(
                    Bar(
                        (offset + 0.5) * slot - width / 2,
                        top,
                        width,
                        height,
                        status,
                        f"{day.key}: {results} {status}",
                    )
                )
    return Charts(days[0].key, days[-1].key, totals[-1], line, busiest, bars)
