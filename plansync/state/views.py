"""Tasks as users and programs see them."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from plansync.core.errors import Note
from plansync.plans.context import context_of
from plansync.plans.model import Plan, Task
from plansync.plans.names import parse_name, with_any_id
from plansync.records.rows import Row, in_order
from plansync.state.lost import beyond_doubt, lost_of
from plansync.state.progress import State
from plansync.state.snapshot import Snapshot
from plansync.state.wholes import parts_to_tick

_ATTEMPTS_SHOWN = 3
_NOTES_SHOWN = 5
_TICKS_SHOWN = 5


class TaskView(Struct, frozen=True):
    ref: str
    id: str | None
    title: str
    plan: str
    line: int
    kind: str
    done: bool
    state: str
    phase: str | None
    waits_for: Sequence[str] = ()  # The refs of a few tasks that hold it up.
    left_out: str | None = None  # Why it is neither offered nor counted, if it is open.

    @property
    def name(self) -> str:
        """The id and title together, as a result may give them."""
        is_only_an_id = not with_any_id(parse_name(self.title)).title
        if not self.id or is_only_an_id:
            return self.title
        if not self.id.isdigit():
            return f"{self.id} {self.title}"
        if "#step-" in self.ref:
            return f"Step {self.id}: {self.title}"
        if "#phase-" in self.ref:
            return f"Phase {self.id}: {self.title}"
        if "#iteration-" in self.ref:
            return f"Iteration {self.id}: {self.title}"
        return f"Task {self.id}: {self.title}"


class Attempt(Struct, frozen=True):
    attempt: int
    at: str
    error: str
    output: str | None
    record: str


class Feedback(Struct, frozen=True):
    """What a retry needs: the latest error and output, and the last three attempts."""

    error: str
    output: str | None
    attempts: list[Attempt]


class Answer(Struct, frozen=True):
    """What a person noted when reopening a task."""

    at: str
    question: str | None  # The block or failure that it was reopened from.
    note: str


class Assignment(Struct, frozen=True):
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
    waits_for: Sequence[str] = ()
    left_out: str | None = None
    notes: Sequence[Answer] = ()  # Oldest first.
    parts: Sequence[str] = ()  # The open sub-boxes, if it is offered whole.
    context: str = ""  # What the plan says around it.
    just_landed: Sequence[str] = ()  # The titles of the plan's latest ticks, oldest first.


class RemoteView(Struct, frozen=True):
    """How fresh the claims are that came from the remote."""

    name: str
    seen_at: str | None  # None if it has never answered.
    age_seconds: int | None
    untold: int  # This clone's records that it has yet to hear of.
    unmerged: Sequence[str]  # The refs of tasks that are done here, but not on its default branch.


class Next(Struct, frozen=True):
    """A task, or the reason why there is none: `complete`, `waiting`, `stuck` or `empty`."""

    task: Assignment | None
    reason: str | None
    message: str | None
    warnings: list[Note]
    left_out: Mapping[str, int] = {}  # The open boxes that do not count.
    remote: RemoteView | None = None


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
        # A tuple, so that a view can be hashed.
        waits_for=tuple(map(snapshot.ref, snapshot.schedule.waits_for(task))),
        left_out=None if state is State.DONE else str(task.left_out) or None,
    )


def optional_view_of(snapshot: Snapshot, task: Task | None) -> TaskView | None:
    if task is None:
        return None
    return view_of(snapshot, task)


def task_views(snapshot: Snapshot, only: Plan | None, *, open_only: bool) -> list[TaskView]:
    """Every task that a result can name, in the live plans or in `only`."""
    plans = snapshot.progress.live_plans_or(only)
    views = [view_of(snapshot, task) for plan in plans for task in plan.tasks]
    if open_only:
        return [view for view in views if not view.done]
    return views


def assignment_of(snapshot: Snapshot, task: Task) -> Assignment:
    view = view_of(snapshot, task)
    parts = parts_to_tick(snapshot, task)
    if parts:
        # On its own, a box waits for its sub-boxes. With them, it waits for nothing.
        view = replace(
            view, state=(snapshot.progress.failure_state(task) or State.READY).value, waits_for=()
        )
    return Assignment(
        **asdict(view),
        text=snapshot.scrubber.keys(_text_with(task, parts)),
        attempt=snapshot.records.history_of(task).attempts + 1,
        failures=_failed_attempts(snapshot, task),
        part_of=[snapshot.scrubber.keys(parent.name) for parent in reversed(task.ancestors)],
        notes=_answers(snapshot, task),
        parts=[snapshot.scrubber.keys(part.name) for part in parts],
        context=snapshot.scrubber.keys(context_of(task)),
        just_landed=_just_landed(snapshot, task.plan),
    )


def _just_landed(snapshot: Snapshot, plan: Plan) -> list[str]:
    keys = [recorded.key for recorded in snapshot.plan_records.of(plan)]
    rows = [row for key in keys for row in snapshot.history.latest_successes(key, _TICKS_SHOWN)]
    tasks = dict.fromkeys(map(snapshot.records.task_of, in_order(rows)))
    return [snapshot.title(task) for task in tasks if task and task.is_done]


def _text_with(task: Task, parts: list[Task]) -> str:
    """Some plans write 2.1 beside its parent 2, and so outside that one's text."""
    texts = [task.text]
    end = task.end
    for part in parts:
        if part.line >= end:
            texts.append(part.text)
            end = part.end
    return "\n".join(texts)


def _answers(snapshot: Snapshot, task: Task) -> list[Answer]:
    """A note on a step, or on what the task is part of, concerns the task too."""
    kept_open = snapshot.records.kept_open(task.plan)
    relatives = [
        other for other in (*task.ancestors, task, *task.descendants) if other in kept_open
    ]
    about = {row: other for other in relatives for row in snapshot.records.history_of(other).notes}
    latest = in_order(about)[-_NOTES_SHOWN:]
    return [_answer_in(snapshot, row, about[row]) for row in latest]


def _answer_in(snapshot: Snapshot, reopen: Row, task: Task) -> Answer:
    if record := snapshot.history.days.record(reopen):
        return Answer(reopen.at, record.question or None, record.note)
    for shared in snapshot.records.shared_about(task):
        if shared.row.id == reopen.id:
            return Answer(reopen.at, shared.output or None, shared.error)
    return Answer(reopen.at, None, reopen.reason)


def feedback_on(snapshot: Snapshot, task: Task) -> Feedback | None:
    attempts = _failed_attempts(snapshot, task)
    if not attempts:
        return None
    latest = attempts[-1]
    return Feedback(latest.error, latest.output, attempts)


def warnings_before_offering(snapshot: Snapshot, task: Task) -> list[Note]:
    lost = lost_of(snapshot, task)
    if not (lost and beyond_doubt(snapshot, [lost])):
        return []
    message = f"{snapshot.ref(task)} {lost.what_happened}, but is open."
    return [Note(lost.code, message, fix="`plansync check` names both ways to mend that.")]


def _failed_attempts(snapshot: Snapshot, task: Task) -> list[Attempt]:
    failures = snapshot.records.history_of(task).failures[-_ATTEMPTS_SHOWN:]
    return [full_text_of(snapshot, task, failure) for failure in failures]


def full_text_of(snapshot: Snapshot, task: Task, failure: Row) -> Attempt:
    """With the fullest text that is at hand: the record's, another worktree's, or the row's."""
    days = snapshot.history.days
    attempt = Attempt(failure.attempt, failure.at, failure.reason, None, days.home_of(failure.file))
    if record := days.record(failure):
        return replace(attempt, error=record.reason, output=record.output or None)
    for shared in snapshot.records.shared_about(task):
        if shared.row.id == failure.id:
            return replace(attempt, error=shared.error, output=shared.output or None)
    return attempt
