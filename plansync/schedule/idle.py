"""Explaining why no task is ready."""

from typing import NamedTuple

from plansync.history.state_block import Share
from plansync.plans.model import Plan, Task
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.states import Reason, State
from plansync.text import count

_WAITING_FOR_A_PERSON = (State.ESCALATED, State.BLOCKED, State.NEEDS_PERSON)
_MAX_CLAIMS_NAMED = 5


class Idle(NamedTuple):
    reason: Reason
    message: str


def why_idle(snapshot: Snapshot, only: Plan | None) -> Idle:
    plans = [plan for plan in snapshot.live_plans if only in (None, plan)]
    progress = Share.sum(snapshot.progress(plan) for plan in plans)
    if progress.open:
        return _why_open_tasks_wait(snapshot)
    if snapshot.plans.unreadable and not only:
        return Idle(Reason.STUCK, "A plan cannot be read, so it may hold open tasks.")
    if progress.total:
        return _complete(plans, progress.total)
    return _empty(snapshot)


def is_left_out(task: Task) -> bool:
    """Whether `next` never offers a task. A step is offered as part of its heading."""
    return not task.is_counted and not task.is_step


def _why_open_tasks_wait(snapshot: Snapshot) -> Idle:
    states = {}
    for plan in snapshot.live_plans:
        for task, slot in snapshot.schedule.slots(plan).items():
            states[task] = slot.state

    for task in states:
        if worktree := snapshot.claims.finished_elsewhere(task):
            message = f"{snapshot.ref(task)} is finished in the worktree {worktree}; merge it here."
            return Idle(Reason.WAITING, message)

    claimed = [snapshot.ref(task) for task, state in states.items() if state is State.CLAIMED]
    if claimed:
        refs = ", ".join(claimed[:_MAX_CLAIMS_NAMED])
        return Idle(Reason.WAITING, f"Other executors hold {refs}. Ask again later.")

    if ready := snapshot.schedule.first_ready():
        return Idle(Reason.WAITING, f"This plan waits for others; {snapshot.ref(ready)} is ready.")

    stuck = [task for task, state in states.items() if state in _WAITING_FOR_A_PERSON]
    if stuck:
        first, *others = stuck
        message = f"A person is needed for {snapshot.ref(first)} ({states[first]})"
        if others:
            message += f" and {len(others)} more"
        return Idle(Reason.STUCK, f"{message}.")

    message = "The open tasks depend on each other. `plansync check` shows the cycle."
    return Idle(Reason.STUCK, message)


def _complete(plans: list[Plan], total: int) -> Idle:
    message = f"Done: all of {count(total, 'task')}."
    left_out = []
    for plan in plans:
        left_out += [task for task in plan.tasks if is_left_out(task) and not task.is_done]
    if left_out:
        message += (
            f" Open but not counted: {len(left_out)} (optional, or under a ticked parent); "
            "see `plansync tasks --open`."
        )
    return Idle(Reason.COMPLETE, message)


def _empty(snapshot: Snapshot) -> Idle:
    message = "No live plan has any tasks."
    if retired := snapshot.retired_plans:
        plans = count(len(retired), "closed or archived plan")
        message += f" `plansync metrics --level plan` lists {plans}."
    return Idle(Reason.EMPTY, message)
