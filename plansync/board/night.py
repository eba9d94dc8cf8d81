"""The geometry of the latest night: attempts by worker, and progress and cost over time."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate, pairwise

from msgspec import Struct

from plansync.commands.workspace import Workspace
from plansync.core.text import natural
from plansync.records.rows import Row, in_order
from plansync.reports.recent import rows_from_runs
from plansync.state.snapshot import Snapshot

_DAYS_READ = 3
_HOURS_THAT_END_A_NIGHT = 8
_LEAST_WIDTH = 0.4


class Span(Struct, frozen=True):
    """An attempt. Its place and its width are percentages of the night."""

    left: float
    width: float
    status: str
    task: str | None
    row: Row


class Night(Struct, frozen=True):
    start: str
    end: str
    lanes: dict[str, list[Span]]
    done: int
    cost_usd: float | None
    # The points of a line each, in a square of 100.
    progress: str
    cost: str


def night_of(workspace: Workspace, snapshot: Snapshot) -> Night | None:
    rows = _latest_stretch(workspace, snapshot)
    if not rows:
        return None
    start = min(map(_start_of, rows))
    length = max(_end_of(rows[-1]) - start, 1)

    def place(moment: float) -> float:
        return round(100 * (moment - start) / length, 2)

    lanes = defaultdict(list)
    for row in rows:
        task = snapshot.records.task_of(row) or snapshot.records.locate(row.address)
        width = max(place(_end_of(row)) - place(_start_of(row)), _LEAST_WIDTH)
        left = min(place(_start_of(row)), 100 - width)
        status = "held" if row.awaits_review else row.status.value
        ref = snapshot.ref(task) if task else None
        lanes[_lane_of(row)].append(Span(left, width, status, ref, row))
    places = [place(_end_of(row)) for row in rows]
    costs = [row.cost_usd for row in rows if row.cost_usd is not None]
    return Night(
        start=f"{datetime.fromtimestamp(start):%a %H:%M:%S}",
        end=f"{datetime.fromtimestamp(start + length):%a %H:%M:%S}",
        lanes=dict(sorted(lanes.items(), key=lambda lane: natural(lane[0]))),
        done=sum(row.is_tick for row in rows),
        cost_usd=sum(costs) if costs else None,
        progress=_stairs(places, [row.is_tick for row in rows]),
        cost=_stairs(places, [row.cost_usd or 0 for row in rows]),
    )


def _latest_stretch(workspace: Workspace, snapshot: Snapshot) -> list[Row]:
    history = snapshot.history
    days = sorted(history.days.all())[-_DAYS_READ:]
    rows = [row for day in days for row in history.rows_of_day(day)]
    rows = [row for row in in_order(rows + rows_from_runs(workspace, snapshot)) if row.attempt]
    rows.sort(key=_end_of)
    first = 0
    for number, (earlier, later) in enumerate(pairwise(rows), start=1):
        if _start_of(later) - _end_of(earlier) > _HOURS_THAT_END_A_NIGHT * 3600:
            first = number
    return rows[first:]


def _end_of(row: Row) -> float:
    return datetime.fromisoformat(row.at).timestamp()


def _start_of(row: Row) -> float:
    return _end_of(row) - (row.duration_ms or 0) / 1000


def _lane_of(row: Row) -> str:
    executor = row.executor or "unnamed"
    if not executor.startswith("work-"):
        return executor
    number = executor.rpartition("-")[2]
    return "Approved" if number == "0" else f"Worker {number}"


def _stairs(places: list[float], rises: Sequence[float]) -> str:
    total = sum(rises) or 1
    heights = [round(100 - 100 * so_far / total, 2) for so_far in accumulate(rises, initial=0)]
    steps = zip(places, pairwise(heights), strict=True)
    return " ".join(["0,100", *(f"{x},{before} {x},{after}" for x, (before, after) in steps)])
