"""Explaining why no task is ready, or why a certain one is not."""

from typing import NamedTuple

from plansync.frameworks.framework import Ruling
from plansync.history.state_block import Share
from plansync.plans.model import Plan, Task
from plansync.schedule.decided import Decided, decided_plans
from plansync.schedule.left_out import IN_WORDS, left_out_of, sentence_about
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.states import Reason, State
from plansync.schedule.wholes import first_offered
from plansync.text import count

_WAITING_FOR_A_PERSON = (State.ESCALATED, State.BLOCKED, State.NEEDS_PERSON)
_MAX_CLAIMS_NAMED = 5


class Idle(NamedTuple):
    reason: Reason
    message: str


def why_idle(snapshot: Snapshot, only: Plan | None, *, whole: bool = False) -> Idle:
    plans = [plan for plan in snapshot.live_plans if only in (None, plan)]
    progress = Share.sum(snapshot.progress(plan) for plan in plans)
    if progress.open:
        return _why_open_tasks_wait(snapshot, whole)
    if snapshot.plans.unreadable and not only:
        return Idle(Reason.STUCK, "A plan cannot be read, so it may hold open tasks.")
    decided = decided_plans(snapshot, only)
    for plan in decided:
        if plan.ruling == Ruling.HALTED:
            return Idle(Reason.STUCK, f"A person is needed. {plan}")
    if not only and (unwritten := snapshot.verdicts.unwritten_plans()):
        return Idle(Reason.STUCK, unwritten[0])
    left_out = _what_is_left(snapshot, plans, decided)
    if progress.total:
        return Idle(Reason.COMPLETE, f"Done: all of {count(progress.total, 'task')}.{left_out}")
    if left_out:
        return Idle(Reason.EMPTY, f"No live plan has a task that counts.{left_out}")
    return _empty(snapshot)


def _what_is_left(snapshot: Snapshot, plans: list[Plan], decided: list[Decided]) -> str:
    """Sentences to follow "Done", each with a space before it."""
    sentences = []
    if left_out := sentence_about(left_out_of(snapshot, plans)):
        sentences += [left_out, "`plansync tasks --open` lists them."]
    unfinished = [plan for plan in decided if plan.ruling != Ruling.FINISHED]
    sentences += map(str, unfinished[:1])
    if len(unfinished) > 1:
        sentences.append(f"`plansync status` lists {len(unfinished) - 1} more.")
    return "".join(f" {sentence}" for sentence in sentences)


def why_not_offered(snapshot: Snapshot, task: Task) -> Idle:
    ref = snapshot.ref(task)
    state = snapshot.schedule.state(task)
    if state is State.DONE:
        return Idle(Reason.COMPLETE, f"{ref} is done.")
    if snapshot.is_retired(task.plan):
        return Idle(Reason.STUCK, f"{ref} is in {task.plan.path}, which is retired.")
    if task.left_out:
        return Idle(Reason.STUCK, f"{ref} is left out: it is {IN_WORDS[task.left_out]}.")
    if task.heading:
        return Idle(Reason.STUCK, f"{ref} is a step. Ask for {snapshot.ref(task.heading)}.")
    if place := snapshot.claims.finished_elsewhere(task):
        return _finished_elsewhere(ref, place)
    if state is State.CLAIMED and (claim := snapshot.claims.holding(task)):
        return Idle(Reason.WAITING, f"{ref} is held by {claim.holder}.")
    if state is State.NEEDS_PERSON:
        return Idle(Reason.STUCK, f"{ref} {why_it_needs_a_person(snapshot, task)}.")
    waits_for = ", ".join(map(snapshot.ref, snapshot.schedule.waits_for(task)))
    if not waits_for:
        return Idle(Reason.STUCK, f"{ref} is {state}. `plansync reopen` frees it.")
    return Idle(_why_open_tasks_wait(snapshot, whole=False).reason, f"{ref} waits for {waits_for}.")


def why_it_needs_a_person(snapshot: Snapshot, task: Task) -> str:
    """The rest of a sentence that begins with the task's name."""
    if verdict := snapshot.schedule.verdict_against(task):
        whose = "is in a plan" if verdict.ruling is Ruling.HELD else "depends on a plan"
        return f"{whose} that is {verdict.ruling}: {verdict.reason} ({verdict.file})"
    for dependency in snapshot.schedule.open_dependencies(task):
        if dependency.left_out and not task.is_for_person:
            reason = IN_WORDS[dependency.left_out]
            return f"depends on {snapshot.ref(dependency)}, which is {reason}"
    return "is meant for a person"


def _why_open_tasks_wait(snapshot: Snapshot, whole: bool) -> Idle:
    states = {}
    for plan in snapshot.live_plans:
        for task, slot in snapshot.schedule.slots(plan).items():
            states[task] = slot.state

    for task in states:
        if place := snapshot.claims.finished_elsewhere(task):
            return _finished_elsewhere(snapshot.ref(task), place)

    claimed = [task for task, state in states.items() if state is State.CLAIMED]
    if claimed:
        refs = ", ".join(_with_holder(snapshot, task) for task in claimed[:_MAX_CLAIMS_NAMED])
        return Idle(Reason.WAITING, f"Other executors hold {refs}. Ask again later.")

    if ready := first_offered(snapshot, only=None, whole=whole):
        return Idle(Reason.WAITING, f"This plan waits for others; {snapshot.ref(ready)} is ready.")

    stuck = [task for task, state in states.items() if state in _WAITING_FOR_A_PERSON]
    if stuck:
        first, *others = stuck
        message = f"A person is needed for {snapshot.ref(first)} ({states[first]})"
        if others:
            message += f" and {len(others)} more"
        if snapshot.schedule.verdict_against(first):
            message += f". It {why_it_needs_a_person(snapshot, first)}"
        return Idle(Reason.STUCK, f"{message}.")

    message = "The open tasks depend on each other. `plansync check` shows the cycle."
    return Idle(Reason.STUCK, message)


def _with_holder(snapshot: Snapshot, task: Task) -> str:
    claim = snapshot.claims.holding(task)
    assert claim
    return f"{snapshot.ref(task)} ({claim.holder})"


def _finished_elsewhere(ref: str, place: str) -> Idle:
    return Idle(Reason.WAITING, f"{ref} is finished in {place}; merge it here.")


def _empty(snapshot: Snapshot) -> Idle:
    message = "No live plan has any tasks."
    if retired := snapshot.retired_plans:
        plans = count(len(retired), "closed or archived plan")
        message += f" `plansync metrics --level plan` lists {plans}."
    return Idle(Reason.EMPTY, message)
