"""Finding boxes that have lost a tick which a record vouches for."""

from collections.abc import Iterator
from typing import NamedTuple

from plansync.history.rows import Row
from plansync.history.standing import Standing
from plansync.plans.follow import follow
from plansync.plans.model import Plan
from plansync.schedule.board import Board

STEP_KEY_LENGTH = 6


class LostTick(NamedTuple):
    position: int
    success: Row
    steps: list[int]  # For a heading task: the open steps that it already had then.


def is_exact(plan: Plan, row: Row) -> bool:
    found = follow(plan, row.task) if row.task else None
    return bool(found and found.is_exact)


def lost_ticks(board: Board, plan: Plan) -> Iterator[LostTick]:
    if not any(board.ledger.plan(path).counts.succeeded for path in board.paths(plan)):
        return
    for index, task in enumerate(plan.tasks):
        if task.is_done or not any(
            row.status == "success" for row in board.own_rows(plan, index, reworded=False)
        ):
            continue
        successes = [
            row for row in Standing.of(board.own_rows(plan, index)).successes if is_exact(plan, row)
        ]
        if not successes or _reopened_since(board, plan, index, successes[-1]):
            continue
        steps = [
            i
            for i in [t.index for t in plan.tasks[index].steps]
            if _step_is_lost(board, plan, index, i, successes[-1])
        ]
        if steps or not [t.index for t in plan.tasks[index].steps]:
            yield LostTick(index, successes[0], steps)


def _reopened_since(board: Board, plan: Plan, index: int, success: Row) -> bool:
    reopen = board.standing(plan, index).reopen
    return bool(reopen and reopen.sequence > success.sequence)


def _step_is_lost(board: Board, plan: Plan, heading: int, index: int, success: Row) -> bool:
    """Of steps with the same words, only as many as the task had then can have lost a tick."""
    step = plan.tasks[index]
    had = success.steps.split().count(step.key[:STEP_KEY_LENGTH])
    twins = sorted(
        (i for i in [t.index for t in plan.tasks[heading].steps] if plan.tasks[i].key == step.key),
        key=lambda i: not plan.tasks[i].is_done,
    )
    return (
        index in twins[:had]
        and not step.is_done
        and not _reopened_since(board, plan, index, success)
    )
