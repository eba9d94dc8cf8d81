"""Which tasks may start now.

A *stated dependency*, such as `(depends on T007)`, always holds. The *implied order*, such as one
phase after another, holds unless the `order` setting is "any", and passes over stuck tasks.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from plansync.config import Order
from plansync.errors import Note
from plansync.plans.model import Plan, Task
from plansync.schedule.blockers import Blockers
from plansync.schedule.plan_order import PlanNames, Rank, rank_of
from plansync.schedule.states import State

if TYPE_CHECKING:
    from plansync.schedule.snapshot import Snapshot

_WORST_TROUBLE_FIRST = (State.ESCALATED, State.BLOCKED, State.FAILING)


class Slot(NamedTuple):
    """An open task's place in the queue."""

    state: State
    is_offered: bool = False
    holds_up_others: bool = False  # Tasks that follow it by implied order must wait.


class Schedule:
    """Plans are looked at one by one and only as far as needed, so a first ready task is cheap."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._slots: dict[Plan, dict[Task, Slot]] = {}
        self._offered: dict[Task, Slot] = {}

    @cached_property
    def open_plans(self) -> list[Plan]:
        return [plan for plan in self._snapshot.live_plans if self._snapshot.progress(plan).open]

    def first_ready(self, only: Plan | None = None) -> Task | None:
        nearby_first = sorted(self.open_plans, key=self._snapshot.plans.is_nearby, reverse=True)
        for plan in nearby_first:
            if only not in (None, plan):
                continue
            for task, slot in self._arrange(plan):
                if slot.is_offered:
                    self._offered[task] = slot
                    return task
        return None

    def state(self, task: Task) -> State:
        if self._snapshot.is_done(task):
            return State.DONE
        slot = self._offered.get(task)
        if slot is None and not self._snapshot.is_retired(task.plan):
            slot = self.slots(task.plan).get(task)
        if slot is None:
            return self._snapshot.trouble(task) or State.WAITING
        return slot.state

    def slots(self, plan: Plan) -> dict[Task, Slot]:
        """The open tasks that count, in the order in which they are offered."""
        if plan not in self._slots:
            self._slots[plan] = dict(self._arrange(plan))
        return self._slots[plan]

    def plan_dependencies(self, plan: Plan) -> list[Plan]:
        named = [self._plan_names.find(name, plan) for name in plan.outline.depends_on]
        return [other for other in named if other is not None and other is not plan]

    def stated_waits(self, task: Task) -> list[str]:
        """The refs of the open tasks, and the ids of the open plans, that a task depends on."""
        snapshot = self._snapshot
        plans = [plan for plan in self.plan_dependencies(task.plan) if plan in self.open_plans]
        tasks = list(self._open_dependencies(task))
        if task in snapshot.troubled(task.plan) and (block := snapshot.standing(task).block):
            blockers = Blockers(snapshot, block).present
            tasks += [blocker for blocker in blockers if not snapshot.is_done(blocker)]
        return [*map(snapshot.plans.id_of, plans), *map(snapshot.ref, tasks)]

    def warnings(self) -> list[Note]:
        """What may make the order wrong."""
        warnings = [error.note for error in self._snapshot.plans.unreadable.values()]
        warnings += [move.warning for move in self._snapshot.lives.possible_moves]
        for plan in self.open_plans:
            for name in plan.outline.depends_on:
                if self._plan_names.find(name, plan) is None:
                    message = f'{plan.path} depends on "{name}", which names no plan.'
                    warnings.append(Note("unknown-dependency", message))
        return warnings

    def _arrange(self, plan: Plan) -> Iterator[tuple[Task, Slot]]:
        has_implied_order = self._snapshot.config.order == Order.PLAN
        is_behind_other_plans = has_implied_order and self._waits_for_earlier_plans(plan)
        is_plan_free = not any(other in self.open_plans for other in self.plan_dependencies(plan))
        open_tasks = set(self._snapshot.open_tasks(plan))
        with_history = self._tasks_with_history(plan)
        turns = _Turns(plan)
        for task in _children_first(plan):
            turns.move_to(task)
            if task not in open_tasks:
                continue
            is_free = (
                is_plan_free
                and open_tasks.isdisjoint(task.descendants)
                and not any(self._open_dependencies(task))
            )
            waits_its_turn = has_implied_order and (is_behind_other_plans or turns.must_wait(task))
            slot = self._slot(task, task in with_history, is_free, waits_its_turn)
            if slot.holds_up_others:
                turns.hold_up_later_tasks(task)
            yield task, slot

    def _slot(self, task: Task, has_history: bool, is_free: bool, waits_its_turn: bool) -> Slot:
        """`is_free` says that no stated dependency and no subtask is open.

        A task that is not free holds up nothing by itself. Say that task 2 depends on task 1,
        which is blocked: task 3 can go ahead.
        """
        trouble = None
        if has_history:
            if self._snapshot.claims.finished_elsewhere(task):
                return Slot(State.WAITING, holds_up_others=True)
            trouble = self._worst_trouble(task)
            if trouble is State.ESCALATED or trouble is State.BLOCKED:
                return Slot(trouble)
            if self._snapshot.claims.holding(task):
                return Slot(State.CLAIMED, holds_up_others=True)
        if task.is_for_person:
            return Slot(State.NEEDS_PERSON, holds_up_others=is_free)
        if is_free and not waits_its_turn:
            return Slot(trouble or State.READY, is_offered=True, holds_up_others=True)
        return Slot(trouble or State.WAITING, holds_up_others=is_free)

    def _tasks_with_history(self, plan: Plan) -> set[Task]:
        """Those whose records or claims can affect their slots."""
        troubled = self._snapshot.troubled(plan)
        headings = {task.heading for task in troubled if task.heading}
        return troubled | headings | self._snapshot.claims.unanswered(plan).keys()

    def _worst_trouble(self, task: Task) -> State | None:
        """Of a task and its steps."""
        troubles = [self._snapshot.trouble(part) for part in (task, *task.steps)]
        for state in _WORST_TROUBLE_FIRST:
            if state in troubles:
                return state
        return None

    def _open_dependencies(self, task: Task) -> Iterator[Task]:
        """A subtask also waits for what its parents depend on."""
        for dependency in task.dependencies:
            if not self._snapshot.is_done(dependency):
                yield dependency
        if task.parent:
            yield from self._open_dependencies(task.parent)

    def _waits_for_earlier_plans(self, plan: Plan) -> bool:
        rank = rank_of(plan)
        if rank is None:
            return False
        for other, other_rank in self._ranks.items():
            if other_rank.comes_before(rank) and self._holds_up_others(other):
                return True
        return False

    def _holds_up_others(self, plan: Plan) -> bool:
        return any(slot.holds_up_others for slot in self.slots(plan).values())

    @cached_property
    def _ranks(self) -> dict[Plan, Rank]:
        """Of the open plans that have one. The earliest come first: they hold up the most."""
        ranks = {plan: rank for plan in self.open_plans if (rank := rank_of(plan))}
        earliest_first = sorted(ranks, key=lambda plan: (ranks[plan].phase, ranks[plan].wave or 0))
        return {plan: ranks[plan] for plan in earliest_first}

    @cached_property
    def _plan_names(self) -> PlanNames:
        snapshot = self._snapshot
        return PlanNames([*snapshot.retired_plans, *snapshot.live_plans], snapshot.plans.ids)


class _Turns:
    """The implied order within one plan, kept up while its tasks are visited in turn.

    Neighbouring `[P]` tasks form a group, and every other task is a group of its own.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan_uses_groups = any(task.is_parallel and task.is_counted for task in plan.tasks)
        self._previous: Task | None = None
        self._group = 0
        # The first group and the first phase with a task that holds up others.
        self._open_group: int | None = None
        self._open_phase: str | None = None

    def move_to(self, task: Task) -> None:
        if not (self._previous and _run_together(self._previous, task)):
            self._group += 1
        self._previous = task

    def must_wait(self, task: Task) -> bool:
        if task.phase and self._open_phase not in (None, task.phase):
            return True
        runs_in_sequence = self._plan_uses_groups or task.waits_for_previous
        return runs_in_sequence and self._open_group not in (None, self._group)

    def hold_up_later_tasks(self, task: Task) -> None:
        self._open_group = self._open_group or self._group
        self._open_phase = self._open_phase or task.phase


def _run_together(previous: Task, task: Task) -> bool:
    return previous.is_parallel and task.is_parallel and previous.phase == task.phase


def _children_first(plan: Plan) -> Iterator[Task]:
    """The tasks that count."""
    for task in plan.tasks:
        if task.parent is None:
            yield from _after_its_children(task)


def _after_its_children(task: Task) -> Iterator[Task]:
    for child in task.children:
        yield from _after_its_children(child)
    if task.is_counted:
        yield task
