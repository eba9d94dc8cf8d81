"""Which tasks may start now.

A stated dependency, such as `(depends on T007)`, always holds. The implied order, such as one
phase after another, holds unless the `order` setting is "any", and passes over stuck tasks.
"""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter

from msgspec import Struct

from plansync import frameworks
from plansync.core.settings import Order
from plansync.core.text import pattern
from plansync.frameworks.framework import Ruling, Verdict
from plansync.plans.discover import with_number, with_number_in_its_phase
from plansync.plans.model import Plan, Task
from plansync.state.claims import Claims
from plansync.state.plan_files import Plans
from plansync.state.progress import HALTED, Progress, State
from plansync.state.task_records import TaskRecords
from plansync.state.verdicts import Verdicts

# How plans are ordered among themselves: by `depends_on`, and by phase and wave.

_PHASE_NUMBER = pattern(
    r"""
    (?: phase \W? | (?-i: [A-Z] [A-Z0-9]* ) - )?  # A project code may come first.
    (?P<number> [0-9]{1,9} (?: \.[0-9]{1,9} )* )
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Rank(Struct, frozen=True):
    phase: tuple[int, ...]  # `02.1-hotfix` is (2, 1).
    wave: int | None
    lane: str  # Such as a workstream. Plans in different lanes do not wait for each other.

    def comes_before(self, other: "Rank") -> bool:
        if self.lane != other.lane:
            return False
        if self.phase != other.phase:
            return self.phase < other.phase
        if self.wave is None or other.wave is None:
            return False
        return self.wave < other.wave


def rank_of(plan: Plan) -> Rank | None:
    """Only a numbered phase in its front matter puts one plan after another."""
    lane = _lane_of(plan)
    if not plan.outline.phase or lane is None:
        return None
    match = _PHASE_NUMBER().match(plan.outline.phase)
    if not match:
        return None
    phase = tuple(int(number) for number in match["number"].split("."))
    return Rank(phase, plan.outline.wave, lane)


def _lane_of(plan: Plan) -> str | None:
    return frameworks.owner_of(plan.path).lane_of(plan.path)


class PlanNames:
    """Finds the plan that an entry of `depends_on` means."""

    def __init__(self, plans: Iterable[Plan], ids: Mapping[str, str]) -> None:
        """Of two plans with one name, the later one gets it."""
        self._plans = list(plans)
        self._by_name: dict[str, Plan] = {}
        self._by_folder: dict[str, list[Plan]] = defaultdict(list)
        for plan in self._plans:
            path = plan.path.lower()
            folder, _, file_name = path.rpartition("/")
            self._by_folder[folder].append(plan)
            for name in (ids[plan.path], path, file_name):
                self._by_name[name] = plan

    def find(self, name: str, beside: Plan) -> Plan | None:
        folder, _, _ = beside.path.lower().rpartition("/")
        neighbours = self._by_folder[folder]
        nearby = with_number(name, neighbours) or with_number_in_its_phase(name, neighbours)
        if nearby:
            return nearby[-1]
        numbered = with_number(name, self._plans)
        in_its_lane = [plan for plan in numbered if _lane_of(plan) == _lane_of(beside)]
        if len(numbered) > 1 and in_its_lane:
            return in_its_lane[-1]
        return self._by_name.get(name.lower()) or next(reversed(numbered), None)


# The implied order within one plan, kept up while its tasks are visited in turn.

# Of the tasks that hold one up, only the nearest are kept, so that large plans stay cheap.
MAX_WAITS = 5


class Turns:
    """Neighbouring `[P]` tasks form a group, and every other task is a group of its own."""

    def __init__(self, plan: Plan) -> None:
        self._plan_uses_groups = any(task.is_parallel and task.is_counted for task in plan.tasks)
        self._previous: Task | None = None
        self._group = 0
        self._groups = _Queue()
        self._phases = _Queue()
        # Heading tasks run one after another, and a box below them comes after them too.
        self._in_sequence: deque[Task] = deque(maxlen=MAX_WAITS)

    def move_to(self, task: Task) -> None:
        if not (self._previous and _run_together(self._previous, task)):
            self._group += 1
        self._previous = task

    def ahead_of(self, task: Task) -> list[Task]:
        """The nearest tasks whose turn comes first."""
        ahead = []
        if self._plan_uses_groups or task.waits_for_previous:
            ahead = self._groups.ahead_of(self._group)
        if task.phase and not ahead:
            ahead = self._phases.ahead_of(task.phase)
        return ahead or list(self._in_sequence)

    def hold_up_later_tasks(self, task: Task) -> None:
        self._groups.add(task, self._group)
        if task.waits_for_previous and not task.is_parallel:
            self._in_sequence.append(task)
        if task.phase:
            self._phases.add(task, task.phase)


class _Queue:
    """Tasks that come in batches. Those of one batch do not wait for each other."""

    def __init__(self) -> None:
        self._batch: Hashable = None
        self._earlier: deque[Task] = deque(maxlen=MAX_WAITS)
        self._all: deque[Task] = deque(maxlen=MAX_WAITS)

    def add(self, task: Task, batch: Hashable) -> None:
        if batch != self._batch:
            self._batch = batch
            self._earlier = self._all.copy()
        self._all.append(task)

    def ahead_of(self, batch: Hashable) -> list[Task]:
        if batch == self._batch:
            return list(self._earlier)
        return list(self._all)


def _run_together(previous: Task, task: Task) -> bool:
    return previous.is_parallel and task.is_parallel and previous.phase == task.phase


_WORST_FIRST = (*HALTED, State.FAILING)


class Slot(Struct, frozen=True):
    """An open task's place in the queue."""

    state: State
    is_offered: bool = False
    holds_up_others: bool = False  # Tasks that follow it by implied order must wait.
    waits_for: Sequence[Task] = ()


class Schedule:
    """Plans are looked at one by one and only as far as needed, so a first ready task is cheap."""

    def __init__(
        self,
        plans: Plans,
        records: TaskRecords,
        verdicts: Verdicts,
        progress: Progress,
        claims: Claims,
        order: Order,
    ) -> None:
        self._plans = plans
        self._records = records
        self._verdicts = verdicts
        self._progress = progress
        self._claims = claims
        self._order = order
        # Set it before asking anything. Then implied order passes over only a blocked task.
        self.halts_at_escalation = False
        self._slots: dict[Plan, dict[Task, Slot]] = {}
        self._offered: dict[Task, Slot] = {}
        self._plan_dependencies: dict[Plan, list[Plan]] = {}

    @cached_property
    def open_plans(self) -> list[Plan]:
        return [plan for plan in self._progress.live_plans if self._progress.of(plan).open]

    def first_ready(self, only: Plan | None = None) -> Task | None:
        return next(self.ready(only), None)

    def ready(self, only: Plan | None = None) -> Iterator[Task]:
        """The tasks that may start now, in the order in which they are offered."""
        plans = self._verdicts.in_order(self.open_plans)
        nearby_first = sorted(plans, key=self._plans.is_nearby, reverse=True)
        for plan in nearby_first:
            if only not in (None, plan):
                continue
            for task, slot in self._arrange(plan):
                if slot.is_offered:
                    self._offered[task] = slot
                    yield task

    def state(self, task: Task) -> State:
        if self._progress.is_done(task):
            return State.DONE
        if task.is_dropped:
            return State(task.left_out)
        if slot := self.slot_of(task):
            return slot.state
        if task.needs_a_person or self.verdict_against(task):
            return State.NEEDS_PERSON
        return self._progress.failure_state(task) or State.WAITING

    def verdict_against(self, task: Task) -> Verdict | None:
        """That of its own plan, or of one that it depends on, which calls for a person."""
        verdicts = self._verdicts
        if verdicts.holds_back(task):
            return verdicts.of(task.plan)
        for other in self.plan_dependencies(task.plan):
            if verdicts.ruling_on(other) is Ruling.HALTED:
                return verdicts.of(other)
        return None

    def waits_for(self, task: Task) -> list[Task]:
        """A few of the tasks that hold it up: those that it needs, then the nearest ahead of it."""
        slot = self.slot_of(task)
        if slot is None:
            return []
        return list(dict.fromkeys(slot.waits_for))[:MAX_WAITS]

    def waits_for_work(self, task: Task) -> bool:
        """Whether its turn is yet to come. A task that is left out will never be done."""
        return self.verdict_against(task) is None and any(
            not other.left_out for other in self.waits_for(task)
        )

    def slot_of(self, task: Task) -> Slot | None:
        """None for a task that is done, does not count, or is in a retired plan."""
        if task in self._offered:
            return self._offered[task]
        if task.is_done or not task.is_counted or self._progress.is_retired(task.plan):
            return None
        return self.slots(task.plan).get(task)

    def slots(self, plan: Plan) -> dict[Task, Slot]:
        """The open tasks that count, in the order in which they are offered."""
        if plan not in self._slots:
            self._slots[plan] = dict(self._arrange(plan))
        return self._slots[plan]

    def plan_dependencies(self, plan: Plan) -> list[Plan]:
        if plan not in self._plan_dependencies:
            named = [self._plan_names.find(name, plan) for name in plan.outline.depends_on]
            self._plan_dependencies[plan] = [
                other for other in named if other and other is not plan
            ]
        return self._plan_dependencies[plan]

    def stated_waits(self, task: Task) -> list[str]:
        """The refs of the open tasks, and the ids of the open plans, that a task depends on."""
        plans = [plan for plan in self.plan_dependencies(task.plan) if plan in self.open_plans]
        tasks = self.open_dependencies(task) + self._open_blockers(task)
        return [*map(self._plans.id_of, plans), *map(self._plans.ref, tasks)]

    def open_dependencies(self, task: Task) -> list[Task]:
        """A subtask also waits for what its parents depend on."""
        stated = [other for part in (task, *task.ancestors) for other in part.dependencies]
        return [dependency for dependency in stated if not self._progress.is_done(dependency)]

    def unknown_plan_dependencies(self, plan: Plan) -> list[str]:
        return [name for name in plan.outline.depends_on if not self._plan_names.find(name, plan)]

    def _arrange(self, plan: Plan) -> Iterator[tuple[Task, Slot]]:
        has_implied_order = self._order == Order.PLAN
        in_earlier_plans = self._ahead_in_earlier_plans(plan) if has_implied_order else []
        in_needed_plans = self._open_in_needed_plans(plan)
        open_in_order = self._progress.open_tasks(plan)
        open_tasks = set(open_in_order)
        work = list(filter(_is_awaited_by_closing_checks, open_in_order))
        with_history = self._tasks_with_history(plan)
        turns = Turns(plan)
        for task in _children_first(plan):
            turns.move_to(task)
            if task not in open_tasks:
                continue
            needed = self.open_dependencies(task) + in_needed_plans
            needed += [subtask for subtask in task.descendants if subtask in open_tasks]
            if task.is_closing or task.waits_for_all_above:
                needed += _checked_by(task, work)
            ahead = []
            if has_implied_order:
                ahead = turns.ahead_of(task) or in_earlier_plans
            slot = self._slot(task, task in with_history, needed, ahead)
            if slot.holds_up_others:
                turns.hold_up_later_tasks(task)
            yield task, slot

    def _slot(self, task: Task, has_history: bool, needed: list[Task], ahead: list[Task]) -> Slot:
        """`needed` must be done first, whatever happens. `ahead` only have an earlier turn.

        A task that needs others holds up nothing by itself. Say that task 2 depends on task 1,
        which is blocked: task 3 can go ahead.
        """
        failing = None
        if has_history:
            if self._claims.finished_elsewhere(task):
                return Slot(State.WAITING, holds_up_others=True)
            failing = self._worst_failure_state(task)
            if failing and failing in HALTED:
                halts = failing is not State.BLOCKED and self.halts_at_escalation
                return Slot(failing, holds_up_others=halts, waits_for=self._open_blockers(task))
            if self._claims.holding(task):
                return Slot(State.CLAIMED, holds_up_others=True)
        waits_for = needed + ahead
        if task.needs_a_person or self.verdict_against(task):
            holds_up_others = task.is_checkpoint and not needed
            return Slot(State.NEEDS_PERSON, holds_up_others=holds_up_others, waits_for=waits_for)
        if not waits_for:
            return Slot(failing or State.READY, is_offered=True, holds_up_others=True)
        return Slot(failing or State.WAITING, holds_up_others=not needed, waits_for=waits_for)

    def _tasks_with_history(self, plan: Plan) -> set[Task]:
        """Those whose records or claims can affect their slots."""
        kept_open = self._records.kept_open(plan)
        headings = {task.heading for task in kept_open if task.heading}
        parts = {part for task in kept_open for part in task.sub_boxes}
        return kept_open | headings | parts | self._claims.unanswered(plan).keys()

    def _worst_failure_state(self, task: Task) -> State | None:
        """Of a task and its steps."""
        states = [self._progress.failure_state(part) for part in (task, *task.steps)]
        for state in _WORST_FIRST:
            if state in states:
                return state
        return None

    def _open_blockers(self, task: Task) -> list[Task]:
        if task not in self._records.kept_open(task.plan):
            return []
        block = self._records.history_of(task).block
        blockers = self._progress.blockers_of(block).present if block else []
        return [blocker for blocker in blockers if not self._progress.is_done(blocker)]

    def _open_in_needed_plans(self, plan: Plan) -> list[Task]:
        needed = [other for other in self.plan_dependencies(plan) if other in self.open_plans]
        return [task for other in needed for task in self._progress.open_tasks(other)][-MAX_WAITS:]

    def _ahead_in_earlier_plans(self, plan: Plan) -> list[Task]:
        rank = rank_of(plan)
        if rank is None:
            return []
        earlier = (other for other, its_rank in self._ranks.items() if its_rank.comes_before(rank))
        for other in earlier:
            holders = [task for task, slot in self.slots(other).items() if slot.holds_up_others]
            if holders:
                return holders[-MAX_WAITS:]
        return []

    @cached_property
    def _ranks(self) -> dict[Plan, Rank]:
        """Of the open plans that have one. The earliest come first: they hold up the most."""
        ranks = {plan: rank for plan in self.open_plans if (rank := rank_of(plan))}
        earliest_first = sorted(ranks, key=lambda plan: (ranks[plan].phase, ranks[plan].wave or 0))
        return {plan: ranks[plan] for plan in earliest_first}

    @cached_property
    def _plan_names(self) -> PlanNames:
        return PlanNames(
            [*self._progress.retired_plans, *self._progress.live_plans], self._plans.ids
        )


def _is_awaited_by_closing_checks(task: Task) -> bool:
    return task.is_checkpoint or not task.is_closing


def _checked_by(closing: Task, work: list[Task]) -> list[Task]:
    """A closing check waits for the work above it. At the top of a plan, it waits for all."""
    tasks = closing.plan.tasks
    first_work = next((task for task in tasks if task.is_counted and not task.is_closing), closing)
    if closing.index > first_work.index or closing.waits_for_all_above:
        work = work[: bisect_left(work, closing.index, key=attrgetter("index"))]
    ancestors = closing.ancestors
    return [task for task in work[-MAX_WAITS - len(ancestors) :] if task not in ancestors]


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
