"""Explaining why no task is ready, and what "complete" leaves out."""

import shlex
from collections.abc import Iterable, Mapping
from enum import StrEnum

from msgspec import Struct

from plansync.core.errors import Note
from plansync.core.text import count
from plansync.frameworks.framework import Ruling, Stage
from plansync.plans.model import LeftOut, Plan, Task
from plansync.records.state_block import Share
from plansync.state.peers import YOUR_CHECKOUT
from plansync.state.progress import HALTED, State
from plansync.state.snapshot import Snapshot
from plansync.state.warnings import notes_on_unread_work, warnings_about_files
from plansync.state.wholes import first_offered

# The open boxes that are neither offered nor counted, so that "complete" never hides them.

IN_WORDS: dict[str, str] = {
    LeftOut.SKIPPED: "skipped",
    LeftOut.LATER: "for later",
    LeftOut.OPTIONAL: "optional",
    LeftOut.UNDER_TICKED_PARENT: "under a ticked parent",
    LeftOut.CRITERIA: "among the criteria",
    LeftOut.WITHOUT_ID: "without an id",
    LeftOut.EXAMPLE: "indented like an example",
}


def left_out_of(snapshot: Snapshot, plans: Iterable[Plan]) -> dict[str, int]:
    """A count for every reason."""
    counts = {reason.value: 0 for reason in LeftOut}
    for plan in plans:
        if not snapshot.verdicts.finishes_all_of(plan):
            counts[LeftOut.CRITERIA] += plan.outline.criteria_outside
            for reason, number in plan.outline.left_out.items():
                counts[reason] += number
    return counts


def sentence_about(left_out: Mapping[str, int]) -> str:
    """Such as "Open but left out: 1 skipped, 2 for later." Empty if nothing is."""
    parts = [f"{number:,} {IN_WORDS[reason]}" for reason, number in left_out.items() if number]
    if not parts:
        return ""
    return f"Open but left out: {', '.join(parts)}."


# The plans that a framework's word has decided, where their boxes would say otherwise.


class Decided(Struct, frozen=True):
    plan: str
    ruling: str  # finished, halted, held or dropped
    file: str  # The one that decided.
    reason: str

    def __str__(self) -> str:
        return f"{self.plan} is {self.ruling}: {self.reason} ({self.file})."


def decided_plans(snapshot: Snapshot, only: Plan | None = None) -> list[Decided]:
    decided = []
    plans = [only] if only else snapshot.plans
    for plan in plans:
        verdict = None if snapshot.progress.is_put_away(plan) else snapshot.verdicts.of(plan)
        if verdict is None or not plan.outline.tally:
            continue
        agrees_with_the_boxes = verdict.ruling in (Ruling.FINISHED, Ruling.DROPPED)
        if not (agrees_with_the_boxes and plan.facts.stage is Stage.COMPLETE):
            decided.append(Decided(plan.path, verdict.ruling.value, verdict.file, verdict.reason))
    return decided


# Explaining why no task is ready, or why a certain one is not.

_WAITING_FOR_A_PERSON = (*HALTED, State.NEEDS_PERSON)
_MAX_CLAIMS_NAMED = 5


class Reason(StrEnum):
    """Why no task is ready."""

    COMPLETE = "complete"
    WAITING = "waiting"
    STUCK = "stuck"
    EMPTY = "empty"


class Idle(Struct, frozen=True):
    reason: Reason
    message: str


def why_idle(snapshot: Snapshot, only: Plan | None, *, whole: bool = False) -> Idle:
    plans = [plan for plan in snapshot.progress.live_plans if only in (None, plan)]
    progress = Share.sum(snapshot.progress.of(plan) for plan in plans)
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
    for unfinished in plans:
        for note in notes_on_unread_work(unfinished):
            return Idle(Reason.STUCK if progress.total else Reason.EMPTY, _about(unfinished, note))
    left_out = _what_is_left(snapshot, plans, decided)
    if progress.total and not only:
        left_out += "".join(f" {note}" for note in warnings_about_files(snapshot.plans))
    if progress.total:
        return Idle(Reason.COMPLETE, f"Done: all of {count(progress.total, 'task')}.{left_out}")
    if left_out:
        return Idle(Reason.EMPTY, f"No live plan has a task that counts.{left_out}")
    return _empty(snapshot)


def _about(plan: Plan, unread: Note) -> str:
    if plan.outline.tally:
        return f"Its tasks are done, but {unread}"
    return f"{plan.path} has no tasks such as `- [ ] Add login`. {unread}"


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
    if snapshot.progress.is_retired(task.plan):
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
    if task.held_because and not task.is_for_person:
        return task.held_because
    return "is meant for a person"


def _why_open_tasks_wait(snapshot: Snapshot, whole: bool) -> Idle:
    states = {}
    for plan in snapshot.progress.live_plans:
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
    advice = "commit it with its code" if place == YOUR_CHECKOUT else "merge it here"
    return Idle(Reason.WAITING, f"{ref} is finished in {place}; {advice}.")


def _empty(snapshot: Snapshot) -> Idle:
    message = "No live plan has any tasks."
    for plan in snapshot.progress.live_plans[:1]:
        adopt = f"`plansync adopt {shlex.quote(plan.path)}`"
        message += f" Write them in {plan.path} like `- [ ] Add login`, or try {adopt}."
    if retired := snapshot.progress.retired_plans:
        plans = count(len(retired), "closed or archived plan")
        message += f" `plansync metrics --level plan` lists {plans}."
    return Idle(Reason.EMPTY, message)
