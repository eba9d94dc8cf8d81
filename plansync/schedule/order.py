"""Which tasks may start now: stated dependencies always, and the order that a plan implies."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from plansync.errors import Note
from plansync.plans.model import Plan, Task
from plansync.schedule.board import Board


class Slot(NamedTuple):
    """An open task's place in the queue."""

    state: str
    is_offered: bool
    holds_up_others: bool


class Schedule:
    """Plans are looked at one by one and only as far as needed, so the first ready task is cheap to find."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self._slots: dict[Plan, dict[int, Slot]] = {}
        self._offered: dict[tuple[Plan, int], Slot] = {}

    @cached_property
    def open_plans(self) -> list[Plan]:
        return [plan for plan in self.board.live if not self._is_finished(plan)]

    def _is_finished(self, plan: Plan) -> bool:
        done, total = self.board.progress(plan)
        return done == total

    def offered(self, only: Plan | None = None) -> Iterator[tuple[Plan, int]]:
        for plan in self.open_plans:
            for index, slot in self._arrange(plan) if only in (None, plan) else ():
                if slot.is_offered:
                    self._offered[plan, index] = slot
                    yield plan, index

    def state(self, plan: Plan, index: int) -> str:
        if self.board.is_done(plan, index):
            return "done"
        slot = self._offered.get((plan, index))
        if not slot and not self.board.is_retired(plan.path):
            slot = self.slots(plan).get(index)
        return slot.state if slot else self.board.trouble(plan, index) or "waiting"

    def slots(self, plan: Plan) -> dict[int, Slot]:
        """The open tasks that count, in the order they are offered."""
        if plan not in self._slots:
            self._slots[plan] = dict(self._arrange(plan))
        return self._slots[plan]

    def _arrange(self, plan: Plan) -> Iterator[tuple[int, Slot]]:
        board, tasks = self.board, plan.tasks
        implied = board.config.order == "plan"
        plan_is_free = all(
            board.is_retired(p.path) or self._is_finished(p)
            for p in self.plan_dependencies(plan)[0]
        )
        behind_other_plans = implied and self._waits_for_earlier_plans(plan)
        uses_groups = any(task.is_parallel for task in tasks if task.is_counted)
        open_tasks = board.open_tasks(plan)
        special = board.troubled(plan) | board.claim_entries(plan).keys()
        special |= {heading.index for i in board.troubled(plan) if (heading := tasks[i].heading)}
        # The first group and the first phase that still have a task which holds up others.
        group, before, open_group, open_phase = 0, None, None, None
        for index in _children_first(plan):
            task = tasks[index]
            group, before = group + (not _run_together(before, task)), task
            if index not in open_tasks:
                continue
            in_sequence = uses_groups or task.waits_for_previous
            waits = (in_sequence and open_group not in (None, group)) or (
                task.phase and open_phase not in (None, task.phase)
            )
            is_free = (
                plan_is_free
                and open_tasks.isdisjoint([t.index for t in plan.tasks[index].descendants])
                and self._dependencies_done(plan, index)
            )
            slot = self._slot(
                plan,
                index,
                index in special,
                is_free,
                behind_other_plans or bool(implied and waits),
            )
            if slot.holds_up_others:
                open_group, open_phase = open_group or group, open_phase or task.phase
            yield index, slot

    def _slot(
        self, plan: Plan, index: int, has_history: bool, is_free: bool, waits_its_turn: bool
    ) -> Slot:
        """A task that waits for a stated dependency holds up nothing: that does, unless it is stuck."""
        troubles = (
            [
                self.board.trouble(plan, i)
                for i in (index, *[t.index for t in plan.tasks[index].steps])
            ]
            if has_history
            else []
        )
        trouble = next(
            (state for state in ("escalated", "blocked", "failing") if state in troubles), None
        )
        if has_history and self.board.finished_elsewhere(plan, index):
            return Slot("waiting", False, True)
        if trouble in ("escalated", "blocked"):
            return Slot(trouble, False, False)
        if has_history and self.board.claim(plan, index):
            return Slot("claimed", False, True)
        if plan.tasks[index].is_for_person:
            return Slot("needs_person", False, is_free)
        is_offered = is_free and not waits_its_turn
        return Slot(trouble or ("ready" if is_offered else "waiting"), is_offered, is_free)

    def _dependencies_done(self, plan: Plan, index: int) -> bool:
        """A child also waits for what its parents depend on."""
        task = plan.tasks[index]
        own = not task.depends_on or all(
            plan.tasks[i].is_done or self.board.is_done(plan, i) for i in needs(plan, index)
        )
        return own and (
            task.parent_index is None or self._dependencies_done(plan, task.parent_index)
        )

    @cached_property
    def _ranked(self) -> list[tuple[tuple[int, ...], int | None, Plan]]:
        ranked = [(_phase_number(plan), plan.outline.wave, plan) for plan in self.open_plans]
        return sorted(
            (entry for entry in ranked if entry[0]), key=lambda entry: (entry[0], entry[1] or 0)
        )

    def _waits_for_earlier_plans(self, plan: Plan) -> bool:
        phase, wave = _phase_number(plan), plan.outline.wave
        for other_phase, other_wave, other in self._ranked if phase else ():
            if other_phase > phase:
                break
            earlier_wave = wave is not None and other_wave is not None and other_wave < wave
            if (other_phase < phase or earlier_wave) and any(
                s.holds_up_others for s in self.slots(other).values()
            ):
                return True
        return False

    @cached_property
    def _by_name(self) -> dict[str, Plan]:
        found = {}
        for plan in (*self.board.retired, *self.board.live):
            folder, _, name = plan.path.lower().rpartition("/")
            numbers = _numbers(name)
            found[self.board.catalog.places[plan.path].id] = found[plan.path.lower()] = found[
                name
            ] = plan
            if numbers:
                found[str(numbers)] = found[f"{folder} {numbers}"] = found[
                    f"{folder} {numbers[-1:]}"
                ] = plan
        return found

    def plan_dependencies(self, plan: Plan) -> tuple[list[Plan], list[str]]:
        """The plans that `depends_on` names, and the names that fit none."""
        folder, found, unknown = plan.path.lower().rpartition("/")[0], [], []
        for name in plan.outline.depends_on:
            numbers = _numbers(name.lower())
            names = (f"{folder} {numbers}", name.lower(), str(numbers))
            other = next((self._by_name[n] for n in names if n in self._by_name), None)
            if other is None:
                unknown.append(name)
            elif other is not plan:
                found.append(other)
        return found, unknown

    def warnings(self) -> list[Note]:
        notes = [error.note for error in self.board.catalog.unreadable.values()]
        for plan in self.open_plans:
            for name in self.plan_dependencies(plan)[1]:
                notes.append(
                    Note(
                        "unknown-dependency",
                        f'{plan.path} depends on "{name}", which names no plan.',
                    )
                )
        return notes


def needs(plan: Plan, index: int) -> list[int]:
    """The tasks named in a task's `(depends on …)`."""
    return [task.index for task in plan.tasks[index].dependencies]


def _run_together(before: Task | None, task: Task) -> bool:
    return bool(before and before.is_parallel and task.is_parallel and before.phase == task.phase)


def _children_first(plan: Plan) -> list[int]:
    def visit(index: int) -> list[int]:
        return [
            i for child in [t.index for t in plan.tasks[index].children] for i in visit(child)
        ] + [index]

    tasks = plan.tasks
    ordered = (
        [i for root, task in enumerate(tasks) if task.parent_index is None for i in visit(root)]
        if plan.by_parent
        else range(len(tasks))
    )
    return [index for index in ordered if tasks[index].is_counted]


def _phase_number(plan: Plan) -> tuple[int, ...]:
    """`02.1-hotfix` is (2, 1). Only phases in front matter order one plan after another."""
    found = re.match(r"(?:phase\W?)?([0-9]{1,9}(?:\.[0-9]{1,9})*)", plan.outline.phase or "", re.I)
    is_quick = plan.path.lower().startswith(".planning/quick/")
    return tuple(map(int, found[1].split("."))) if found and not is_quick else ()


def _numbers(name: str) -> tuple[str, ...]:
    """`03-01-plan.md`, `03-01` and `3-1` are all ("3", "1")."""
    found = re.fullmatch(r"([0-9.]+(?:-[0-9]+)?)(?:-plan)?(?:\.md)?", name)
    return tuple(part.lstrip("0") for part in found[1].split("-")) if found else ()
