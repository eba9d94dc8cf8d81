"""What only a person can move on, each with the command that does it."""

import shlex

from msgspec import Struct

from plansync.plans.model import Plan, Task
from plansync.state.idle import why_it_needs_a_person
from plansync.state.progress import HALTED, State
from plansync.state.snapshot import Snapshot

_LAPSES_WORTH_A_LOOK = 2


class Need(Struct, frozen=True):
    task: str
    title: str
    state: str
    reason: str
    command: str


def needs_in(snapshot: Snapshot, only: Plan | None = None) -> list[Need]:
    needs = []
    plans = [only] if only else snapshot.schedule.open_plans
    for plan in plans:
        for task in snapshot.schedule.slots(plan):
            if need := need_of(snapshot, task):
                needs.append(need)
    return needs


def need_of(snapshot: Snapshot, task: Task) -> Need | None:
    state = snapshot.schedule.state(task)
    ref = snapshot.ref(task)
    word = shlex.quote(ref)
    if state is State.NEEDS_PERSON and snapshot.schedule.waits_for_work(task):
        return None
    if state is State.NEEDS_PERSON:
        reason = f"It {why_it_needs_a_person(snapshot, task)}."
        command = f"plansync done {word}"
    elif state in HALTED and not _ends_by_itself(snapshot, task, state):
        stuck = next(
            part for part in (task, *task.steps) if snapshot.progress.failure_state(part) is state
        )
        reason = snapshot.progress.cause_of(state, stuck)
        what_to_say = "what to do differently" if state is State.ESCALATED else "your answer"
        command = f"plansync reopen {word} --note '{what_to_say}'"
        if state is State.REVIEW:
            command = f"plansync approve {word}"
    else:
        return None
    return Need(ref, snapshot.title(task), state.value, reason, command)


def expiring_claims(snapshot: Snapshot) -> list[Need]:
    """An executor that dies on a task leaves no failure, so the task is never escalated."""
    needs = []
    for plan in snapshot.schedule.open_plans:
        for task, claim in snapshot.claims.unanswered(plan).items():
            times = snapshot.claims.lapses_of(task)
            is_its_own = snapshot.claims.task_of(claim) is task
            if is_its_own and times >= _LAPSES_WORTH_A_LOOK and not snapshot.progress.is_done(task):
                ref = snapshot.ref(task)
                reason = f"Its claim has expired {times} times. {claim.holder} had it last."
                command = f"plansync next --task {shlex.quote(ref)}"
                needs.append(Need(ref, snapshot.title(task), "expiring", reason, command))
    return needs


def _ends_by_itself(snapshot: Snapshot, task: Task, state: State) -> bool:
    block = snapshot.records.history_of(task).block
    if state is not State.BLOCKED or block is None or not block.waits_for:
        return False
    return not snapshot.progress.blockers_of(block).why_a_person_is_needed
