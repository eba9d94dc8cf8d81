"""Tasks as users and programs see them."""

from typing import NamedTuple

from plansync.errors import Note
from plansync.history.rows import Row
from plansync.plans.model import Plan, Task
from plansync.plans.names import parse_name
from plansync.schedule.lost import lost_tick_of
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.states import State

_ATTEMPTS_SHOWN = 3


class TaskView(NamedTuple):
    ref: str
    id: str | None
    title: str
    plan: str
    line: int
    kind: str
    done: bool
    state: str
    phase: str | None

    @property
    def name(self) -> str:
        """The id and title together, as a result may give them."""
        is_only_an_id = not parse_name(self.title).title
        if not self.id or is_only_an_id:
            return self.title
        if not self.id.isdigit():
            return f"{self.id} {self.title}"
        if "#step-" in self.ref:
            return f"Step {self.id}: {self.title}"
        if "#phase-" in self.ref:
            return f"Phase {self.id}: {self.title}"
        return f"Task {self.id}: {self.title}"


class Attempt(NamedTuple):
    attempt: int
    at: str
    error: str
    output: str | None
    record: str


class Feedback(NamedTuple):
    """What a retry needs: the latest error and output, and the last three attempts."""

    error: str
    output: str | None
    attempts: list[Attempt]


class Assignment(NamedTuple):
    """A task with all that an executor needs to start on it."""

    ref: str
    id: str | None
    title: str
    plan: str
    line: int
    kind: str
    done: bool
    state: str
    phase: str | None
    text: str
    attempt: int
    failures: list[Attempt]
    part_of: list[str]  # The tasks around this one, outermost first.
    claimed_by: str | None = None
    claim_expires: str | None = None


class Next(NamedTuple):
    """A task, or the reason why there is none: `complete`, `waiting`, `stuck` or `empty`."""

    task: Assignment | None
    reason: str | None
    message: str | None
    warnings: list[Note]


def view_of(snapshot: Snapshot, task: Task) -> TaskView:
    state = snapshot.schedule.state(task)
    return TaskView(
        ref=snapshot.ref(task),
        id=task.id,
        title=snapshot.title(task),
        plan=task.plan.path,
        line=task.line + 1,
        kind=str(task.kind),
        done=state is State.DONE,
        state=state.value,
        phase=snapshot.phase(task),
    )


def optional_view_of(snapshot: Snapshot, task: Task | None) -> TaskView | None:
    if task is None:
        return None
    return view_of(snapshot, task)


def task_views(snapshot: Snapshot, only: Plan | None, *, open_only: bool) -> list[TaskView]:
    """Every task that a result can name, in the live plans or in `only`."""
    plans = [only] if only else snapshot.live_plans
    views = [view_of(snapshot, task) for plan in plans for task in plan.tasks]
    if open_only:
        return [view for view in views if not view.done]
    return views


def assignment_of(snapshot: Snapshot, task: Task) -> Assignment:
    part_of: list[str] = []
    parent = task.parent
    while parent:
        part_of.insert(0, snapshot.scrubber.keys(parent.name))
        parent = parent.parent
    return Assignment(
        **view_of(snapshot, task)._asdict(),
        text=snapshot.scrubber.keys(task.text),
        attempt=snapshot.standing(task).attempts + 1,
        failures=_failed_attempts(snapshot, task),
        part_of=part_of,
    )


def feedback_on(snapshot: Snapshot, task: Task) -> Feedback | None:
    attempts = _failed_attempts(snapshot, task)
    if not attempts:
        return None
    latest = attempts[-1]
    return Feedback(latest.error, latest.output, attempts)


def warnings_before_offering(snapshot: Snapshot, task: Task) -> list[Note]:
    lost = lost_tick_of(snapshot, task)
    if lost is None:
        return []
    message = f"{snapshot.ref(task)} succeeded on {lost.success.day}, but is open."
    return [Note("lost-tick", message, fix="`plansync check` tells whether it lost its tick.")]


def _failed_attempts(snapshot: Snapshot, task: Task) -> list[Attempt]:
    failures = snapshot.standing(task).failures[-_ATTEMPTS_SHOWN:]
    return [_attempt_of(snapshot, task, failure) for failure in failures]


def _attempt_of(snapshot: Snapshot, task: Task, failure: Row) -> Attempt:
    """With the fullest text that is at hand: the record's, another worktree's, or the row's."""
    days = snapshot.history.days
    attempt = Attempt(failure.attempt, failure.at, failure.reason, None, days.home_of(failure.file))
    if record := days.record(failure):
        return attempt._replace(error=record.reason, output=record.output or None)
    for shared in snapshot.shared_records(task):
        if shared.row.id == failure.id:
            return attempt._replace(error=shared.error, output=shared.output or None)
    return attempt
