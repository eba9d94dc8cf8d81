"""A person's decisions about tasks: `done`, `skip` and `reopen`. All change, or none."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict, replace

from plansync.commands.decide import about_task, keys_of_steps, tick, unskip, untick
from plansync.commands.receipts import Change
from plansync.commands.transaction import Transaction, again_if_edited
from plansync.commands.workspace import Workspace
from plansync.commands.writing import open_transaction
from plansync.core.errors import InvalidInput, Note
from plansync.core.text import count, one_line
from plansync.plans.model import Plan, Task
from plansync.records.record import Record, RecordedTask, RecordType
from plansync.state.idle import IN_WORDS, left_out_of, sentence_about
from plansync.state.lookup import look_up
from plansync.state.progress import State
from plansync.state.snapshot import Snapshot
from plansync.state.task_edits import TaskEdit, Verb
from plansync.state.views import full_text_of, view_of
from plansync.state.warnings import Stuck, gone_and_stuck

_MAX_NOTE_LENGTH = 10_000
_Decision = tuple[Record, list[TaskEdit]]
_STUCK = (State.BLOCKED, State.ESCALATED)  # A change in review is turned down only by name.


class Request(Struct, frozen=True):
    names: Sequence[str]
    plan_flag: str | None
    note: str | None
    takes_all_stuck: bool = False
    undone: Mapping[str, str] = {}  # By a task's ref: the commit that is reverted with this.


class _Command(Struct, frozen=True):
    record_type: RecordType
    past_tense: str
    # None if there is nothing to do for this task.
    decide: Callable[[Record, Task, Snapshot], _Decision | None]
    # Called with the task as it is afterwards.
    warn: Callable[[Task, Snapshot], list[Note]]


def mark_done(workspace: Workspace, request: Request) -> Change:
    return _run(
        workspace, request, _Command(RecordType.DONE, "Done", _decide_done, _warnings_after_done)
    )


def skip(workspace: Workspace, request: Request) -> Change:
    return _run(
        workspace, request, _Command(RecordType.SKIP, "Skipped", _decide_skip, _warnings_after_skip)
    )


def reopen(workspace: Workspace, request: Request) -> Change:
    return _run(workspace, request, _reopening())


def reopen_within(transaction: Transaction, request: Request) -> Change:
    return _commit(transaction, request, _reopening())


def _reopening() -> _Command:
    return _Command(RecordType.REOPEN, "Reopened", _decide_reopening, warnings_if_not_offered)


def _run(workspace: Workspace, request: Request, command: _Command) -> Change:
    workspace.require_plan(request.plan_flag)
    with open_transaction(workspace) as transaction:
        change = _commit(transaction, request, command)
    return transaction.completed(change)


@again_if_edited
def _commit(transaction: Transaction, request: Request, command: _Command) -> Change:
    snapshot = transaction.snapshot()
    dismissed: list[Stuck] = []
    if command.record_type is RecordType.REOPEN:
        dismissed, request = _take_gone_tasks(snapshot, request)
    tasks, warnings = _tasks_named(snapshot, request)
    if not (tasks or dismissed):
        return Change("No task is blocked or escalated.")
    note = one_line(snapshot.scrubber.text(request.note or ""), _MAX_NOTE_LENGTH)
    now = transaction.workspace.clock.now()
    records: list[Record] = []
    edits: list[TaskEdit] = []
    lines = []
    for task in tasks:
        record = about_task(Record.new(command.record_type, now), task, snapshot)
        record = replace(record, note=note, undoes=request.undone.get(snapshot.ref(task), ""))
        decision = command.decide(record, task, snapshot)
        verb = f"{command.past_tense} already:"
        if decision:
            verb = command.past_tense
            record, its_edits = decision
            records.append(record)
            edits += [replace(edit, note=note) for edit in its_edits]
        lines.append(f"{verb} {snapshot.ref(task)}: {snapshot.title(task)}")
    for stuck in dismissed:
        records.append(replace(_dismissal_of(stuck, snapshot, now), note=note))
        lines.append(f"Dismissed {stuck.ref}, which is no longer in {stuck.latest.plan}.")
    written = transaction.commit(records, edits)

    after = transaction.snapshot_after_commit()
    # Someone may have removed a task in this very moment.
    changed = list(
        filter(None, (after.records.locate(snapshot.records.address(task)) for task in tasks))
    )
    for plan in dict.fromkeys(task.plan for task in changed):
        lines += _news_of_completion(after, plan)
    change = replace(written, message="\n".join(lines) + written.message)
    change.warnings.extend(warnings)
    for task in changed:
        change.warnings.extend(command.warn(task, after))
    views = [view_of(after, task) for task in changed]
    return replace(change, task=next(iter(views), None), tasks=views)


def _take_gone_tasks(snapshot: Snapshot, request: Request) -> tuple[list[Stuck], Request]:
    """Those that the request names, and the rest of it."""
    gone = gone_and_stuck(snapshot)
    named = [stuck for stuck in gone if stuck.ref in request.names]
    if request.takes_all_stuck and not request.plan_flag:
        named = gone
    refs = {stuck.ref for stuck in named}
    return named, replace(request, names=[name for name in request.names if name not in refs])


def _dismissal_of(stuck: Stuck, snapshot: Snapshot, now: datetime) -> Record:
    row = stuck.latest
    assert row.task
    # The latest record says where its plan is, so this one must not say anything new.
    plan = next(recorded for recorded in snapshot.history.plans if recorded.key == row.plan_key)
    return replace(
        Record.new(RecordType.REOPEN, now),
        plan_id=row.plan_id,
        plan=plan.path,
        phase=row.phase,
        task=RecordedTask(ref=stuck.ref, **asdict(row.task)),
        plan_key=plan.key,
        version=plan.version,
    )


def _tasks_named(snapshot: Snapshot, request: Request) -> tuple[list[Task], list[Note]]:
    """With a warning for each name that is shortened."""
    only = snapshot.plans.chosen_by(request.plan_flag)
    tasks = []
    warnings = []
    for name in request.names:
        task, is_shortened = look_up(snapshot, name, only)
        tasks.append(task)
        if is_shortened:
            shown = one_line(snapshot.scrubber.text(name), 80)
            warnings.append(Note("loose-match", f'"{shown}" is only the start of its title.'))
    if request.takes_all_stuck:
        for plan in snapshot.progress.live_plans_or(only):
            stuck = [
                task
                for task in snapshot.records.kept_open(plan)
                if snapshot.progress.failure_state(task) in _STUCK
            ]
            tasks += sorted(stuck, key=lambda task: task.index)
    return list(dict.fromkeys(tasks)), warnings


def _news_of_completion(snapshot: Snapshot, plan: Plan) -> list[str]:
    if not snapshot.progress.is_complete(plan):
        return []
    return [f"{plan.path} is complete. {sentence_about(left_out_of(snapshot, [plan]))}".rstrip()]


def _decide_done(record: Record, task: Task, snapshot: Snapshot) -> _Decision | None:
    """A box that was ticked by hand gets its record, which is what `check` asks for."""
    if task.is_done and snapshot.records.history_of(task).successes and not task.keeps_parts_open:
        return None
    steps = task.steps_to_tick + task.steps_for_a_person
    record = replace(record, steps=keys_of_steps(task, task.steps_for_a_person))
    return record, [*unskip(task, snapshot), tick(task, record.day, snapshot, steps)]


def _decide_skip(record: Record, task: Task, snapshot: Snapshot) -> _Decision | None:
    if snapshot.progress.is_done(task):
        raise InvalidInput(
            f"{snapshot.ref(task)} is done, so nothing was skipped. `plansync reopen` opens it.",
            code="already-done",
        )
    if task.is_skipped:
        return None
    return record, [TaskEdit(Verb.SKIP, snapshot.records.address(task), record.day)]


def _decide_reopening(record: Record, task: Task, snapshot: Snapshot) -> _Decision:
    successes = snapshot.records.history_of(task).successes
    parts = [part for part in task.sub_boxes if any(part.is_among(row.steps) for row in successes)]
    edits = []
    # Taking back a skip, or answering a block, leaves the steps that are ticked alone.
    is_held_up = task.is_skipped or any(map(snapshot.progress.failure_state, (task, *task.steps)))
    if task.is_done or not is_held_up:
        edits.append(untick(task, snapshot, parts))
    edits += unskip(task, snapshot)
    return replace(record, question=_question_of(task, snapshot)), edits


def _question_of(task: Task, snapshot: Snapshot) -> str:
    """The whole text of the block or failure that holds a task, or one of its steps."""
    for part in (task, *task.steps):
        history = snapshot.records.history_of(part)
        failure = history.block or next(reversed(history.failures), None)
        if failure:
            return one_line(full_text_of(snapshot, part, failure).error, _MAX_NOTE_LENGTH)
    return ""


def _warnings_after_done(task: Task, snapshot: Snapshot) -> list[Note]:
    left_open = [box for box in task.sub_boxes if not (box.is_done or box.is_dropped)]
    if not left_open:
        return []
    message = f"{snapshot.ref(task)} has {count(len(left_open), 'open subtask')}, left unticked."
    return [Note("open-children", message)]


def _warnings_after_skip(task: Task, snapshot: Snapshot) -> list[Note]:
    skipped = {task, *task.descendants}
    open_tasks = snapshot.progress.open_tasks(task.plan)
    dependents = [other for other in open_tasks if not skipped.isdisjoint(other.dependencies)]
    return [
        Note(
            "needs-person",
            f"{snapshot.ref(dependent)} depends on a skipped task, and now needs a person.",
            fix="Skip it too, or take the dependency out of its line.",
        )
        for dependent in dependents
    ]


def warnings_if_not_offered(task: Task, snapshot: Snapshot) -> list[Note]:
    if task.says_done:
        return [still_says_done(task)]
    if snapshot.progress.is_retired(task.plan):
        return [Note("not-offered", f"{task.plan.path} is retired, so `next` offers none of it.")]
    if not task.left_out or (task.is_step and not task.is_dropped):
        return []
    message = f"`next` leaves {snapshot.ref(task)} out: it is {IN_WORDS[task.left_out]}."
    fix = f"To change that, edit line {task.line + 1}, or the task or section around it."
    return [Note("not-offered", message, fix=fix)]


def still_says_done(task: Task) -> Note:
    message = f"The task at {task.plan.path}:{task.line + 1} stays done: its own words say so."
    return Note("still-done", message, fix="Remove its ✅, its DONE or its `Status:` line.")
