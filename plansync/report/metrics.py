"""Metrics at five levels, and the trend. All come from the ledger's running totals."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from plansync.errors import UsageError
from plansync.history.rows import Counters
from plansync.history.trails import Trail
from plansync.plans.model import Plan
from plansync.schedule.board import Board
from plansync.schedule.stages import Stages
from plansync.schedule.views import Viewer
from plansync.text import slug

_TREND_MARGIN = 0.2


class MetricsRow(NamedTuple):
    """The counters of one task, plan, phase, day or project. Rates and averages are None without results."""

    key: str
    title: str | None
    retired: bool
    tasks_total: int
    tasks_done: int
    tasks_executed: int
    tasks_succeeded: int
    tasks_failed: int
    tasks_blocked: int
    total_retries: int
    success_rate: float | None
    total_duration_ms: int
    average_duration_ms: float | None
    files_modified_count: int


def _row(
    key: str,
    progress: tuple[int, int],
    counts: Counters,
    title: str | None = None,
    retired: bool = False,
) -> MetricsRow:
    return MetricsRow(key, title, retired, progress[1], progress[0], **counts.published())


def metrics(viewer: Viewer, level: str) -> list[MetricsRow]:
    if level not in _LEVELS:
        raise UsageError(f"The level must be one of: {', '.join(_LEVELS)}.")
    return list(_LEVELS[level](viewer))


def _attach(board: Board) -> tuple[dict[tuple[Plan, int], Counters], list[Trail]]:
    """The counters of each task, and the trails whose task has left its plan."""
    counts: dict[tuple[Plan, int], Counters] = defaultdict(Counters)
    orphans = []
    for trail in board.ledger.all_trails():
        if hit := board.locate(trail.rows[-1].plan, trail.identity):
            counts[hit] = counts[hit].plus(trail.counts)
        else:
            orphans.append(trail)
    return counts, sorted(orphans, key=lambda trail: trail.rows[-1].sequence)


def _by_task(viewer: Viewer) -> Iterator[MetricsRow]:
    board = viewer.board
    counts, orphans = _attach(board)
    for plan in board.catalog.plans.values():
        for index, task in enumerate(plan.tasks):
            if task.is_counted or (plan, index) in counts:
                progress = int(task.is_counted and board.is_done(plan, index)), int(task.is_counted)
                title, retired = viewer.title(plan, index), board.is_retired(plan.path)
                yield _row(viewer.ref(plan, index), progress, counts[plan, index], title, retired)
    for trail in orphans:
        gone = trail.identity
        key = f"{trail.rows[-1].plan_id}#{slug(gone.id or '') or 'task'}-{gone.key}"
        yield _row(key, (0, 0), trail.counts, gone.title)


def _plan_counts(board: Board, plan: Plan) -> Counters:
    first, *others = (board.ledger.plan(path).counts for path in board.paths(plan))
    return first.plus(*others) if others else first


def _by_plan(viewer: Viewer) -> Iterator[MetricsRow]:
    board = viewer.board
    for path, plan in board.catalog.plans.items():
        yield _row(
            board.catalog.places[path].id,
            board.progress(plan),
            _plan_counts(board, plan),
            path,
            board.is_retired(path),
        )
    for gone in board.ledger.plans():
        if not board.plan_at(gone.path):
            yield _row(gone.path, (0, 0), gone.counts, gone.path, retired=True)


def _by_phase(viewer: Viewer) -> Iterator[MetricsRow]:
    stages = Stages(viewer.board)
    progress, (counts, orphans) = stages.progress(), _attach(viewer.board)
    named = [
        (stages.name(plan, plan.tasks[index].phase), own) for (plan, index), own in counts.items()
    ]
    for own, (*_, row) in orphans:
        plan = viewer.board.plan_at(row.plan)
        named.append((stages.name(plan, row.phase) if plan else row.phase or row.plan, own))
    totals: dict[str, Counters] = defaultdict(Counters)
    for name, own in named:
        totals[name] = totals[name].plus(own)
    for name in (*progress, *sorted(totals.keys() - progress.keys())):
        yield _row(
            viewer.scrubber.keys(name),
            progress.get(name, (0, 0)),
            totals[name],
            retired=name not in progress,
        )


def _by_project(viewer: Viewer) -> Iterator[MetricsRow]:
    progress = [viewer.board.progress(plan) for plan in viewer.board.live]
    done, total = (sum(own[side] for own in progress) for side in (0, 1))
    yield _row("project", (done, total), viewer.board.ledger.totals)


def _by_day(viewer: Viewer) -> Iterator[MetricsRow]:
    for day, own in viewer.board.ledger.counts_by_day.items():
        if own.counts.executed:
            yield _row(day, (own.tasks_done, own.tasks_tried), own.counts)


_LEVELS: dict[str, Callable[[Viewer], Iterator[MetricsRow]]] = {
    "task": _by_task,
    "plan": _by_plan,
    "phase": _by_phase,
    "project": _by_project,
    "day": _by_day,
}


def trend(board: Board) -> str | None:
    """The mean time of the last two finished plans against that of the three before."""
    finished = [
        plan
        for plan in board.catalog.plans.values()
        if 0 < board.progress(plan)[0] == board.progress(plan)[1]
    ]
    timed = sorted(
        (
            max(board.ledger.plan(path).last_success for path in board.paths(plan)),
            plan.path,
            counts.duration_ms,
        )
        for plan in finished
        if len(finished) >= 5 and (counts := _plan_counts(board, plan)).timed
    )
    times = [duration_ms for _, _, duration_ms in timed[-5:]]
    if len(times) < 5:
        return None
    before, recent = sum(times[:3]) / 3, sum(times[3:]) / 2
    if abs(recent - before) <= _TREND_MARGIN * before:
        return "stable"
    return "improving" if recent < before else "declining"
