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
    return bool(found and found.exact)


def lost_ticks(board: Board, plan: Plan) -> Iterator[LostTick]:
    if not any(board.ledger.plan(path).counts.succeeded for path in board.paths(plan)):
        return
    for index, task in enumerate(plan.tasks):
        if task.done or not any(
            row.status == "success" for row in board.own_rows(plan, index, reworded=False)
        ):
            continue
        successes = [row for row in Standing.of(board.own_rows(plan, index)).successes if is_exact(plan, row)]
        if not successes or _reopened_above(board, plan, index, successes[-1]):
            continue
        steps = [i for i in plan.steps(index) if _step_is_lost(board, plan, i, successes[-1])]
        if steps or not plan.steps(index):
            yield LostTick(index, successes[0], steps)


def _reopened_since(board: Board, plan: Plan, index: int, success: Row) -> bool:
    reopen = Standing.of(board.own_rows(plan, index)).reopen
    return bool(reopen and reopen.sequence > success.sequence)


def _reopened_above(board: Board, plan: Plan, index: int, success: Row) -> bool:
    """Reopening a heading task unticks its steps too."""
    while plan.tasks[index].kind == "step" and (parent := plan.tasks[index].parent) is not None:
        index = parent
        if plan.tasks[index].kind == "heading":
            return _reopened_since(board, plan, index, success)
    return False


def _step_is_lost(board: Board, plan: Plan, index: int, success: Row) -> bool:
    step = plan.tasks[index]
    was_there = step.key[:STEP_KEY_LENGTH] in success.steps.split()
    return was_there and not step.done and not _reopened_since(board, plan, index, success)
