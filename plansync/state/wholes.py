"""A top-level box and its sub-boxes as one piece of work: a *whole*."""

from collections.abc import Iterator

from plansync.plans.model import Plan, Task
from plansync.state.progress import HALTED, State
from plansync.state.snapshot import Snapshot

_WORKABLE = (State.READY, State.WAITING, State.FAILING)


def first_offered(snapshot: Snapshot, only: Plan | None, *, whole: bool) -> Task | None:
    return next(offered(snapshot, only, whole=whole), None)


def offered(snapshot: Snapshot, only: Plan | None, *, whole: bool) -> Iterator[Task]:
    """A whole may come more than once."""
    parts_on_their_own = []
    for task in snapshot.schedule.ready(only):
        top = top_box_of(task) if whole else task
        if top is task or is_offered_whole(snapshot, top):
            yield top
        elif not (snapshot.schedule.state(top) in HALTED or snapshot.claims.is_any_held(task.plan)):
            parts_on_their_own.append(task)
    # A whole may have a part for a person, or two wholes may need parts of each other.
    yield from parts_on_their_own[:1]


def is_offered_whole(snapshot: Snapshot, task: Task) -> bool:
    """Whether it and its open sub-boxes wait for nothing but each other."""
    members = {task, *task.sub_boxes}
    if snapshot.schedule.slot_of(task) is None:
        return False
    if any(map(snapshot.claims.finished_elsewhere, members)):
        return False
    slots = filter(None, map(snapshot.schedule.slot_of, members))
    return all(slot.state in _WORKABLE and members.issuperset(slot.waits_for) for slot in slots)


def top_box_of(task: Task) -> Task:
    while task.parent and task.parent.is_plain and task.parent.is_counted:
        task = task.parent
    return task


def parts_to_tick(snapshot: Snapshot, task: Task) -> list[Task]:
    """The open sub-boxes that are ticked with a whole: those that its executor can have done."""
    open_parts = [part for part in task.sub_boxes if part.is_counted and not part.is_done]
    return [part for part in open_parts if _can_be_done_with(task, part, snapshot)]


def _can_be_done_with(whole: Task, part: Task, snapshot: Snapshot) -> bool:
    if part.needs_a_person or snapshot.progress.failure_state(part) in HALTED:
        return False
    members = {whole, *whole.sub_boxes}
    if any(not snapshot.progress.is_done(other) for other in set(part.dependencies) - members):
        return False
    claim = snapshot.claims.unanswered(whole.plan).get(whole)
    return claim is None or claim.parts is None or part.is_among(claim.parts)
