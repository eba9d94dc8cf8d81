"""The implied order within one plan, kept up while its tasks are visited in turn."""

from collections import deque
from collections.abc import Hashable

from plansync.plans.model import Plan, Task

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
