"""What a result means: a record, and edits to the plan. Nothing here writes, or reads a clock."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from plansync.core.errors import Note
from plansync.core.text import count
from plansync.plans.marks import without_skip
from plansync.plans.model import Plan, Task, step_keys
from plansync.records.history import RecordedPlan
from plansync.records.record import Record, RecordedTask, RecordType
from plansync.records.rows import Evidence
from plansync.results.model import Result, ResultStatus
from plansync.state.snapshot import Snapshot
from plansync.state.task_edits import TaskEdit, Verb
from plansync.state.wholes import parts_to_tick

_MAX_WAITS_NAMED = 5


def decide(
    record: Record, task: Task, snapshot: Snapshot, *, whole: bool
) -> tuple[Record, list[TaskEdit]]:
    """`record` is a result about `task`. With `whole`, it is about the sub-boxes too."""
    result = record.result
    parts = parts_to_tick(snapshot, task) if whole else []
    blockers = list(filter(None, map(snapshot.records.locate, record.waits_for)))
    awaited = [blocker for blocker in blockers if not _is_spent(blocker, task, snapshot)]
    warnings = [
        *_warnings_about_task(task, result.status, parts, snapshot),
        *_warnings_about_blockers(blockers, awaited, snapshot),
        *_warnings_about_turn(task, result, snapshot),
    ]
    evidence = Evidence.CHECKED if record.verification else Evidence.CLAIMED
    record = replace(
        record.with_warnings(warnings),
        attempt=max(snapshot.records.history_of(task).attempts + 1, result.attempt or 0),
        evidence_source=record.evidence_source or evidence.value,
        waits_for=tuple(map(snapshot.records.address, awaited)),
        steps=keys_of_steps(task, parts),
    )
    if result.status is not ResultStatus.SUCCESS:
        return record, []
    was_struck_by_plansync = without_skip(task.name) != task.name
    unskipping = unskip(task, snapshot) if was_struck_by_plansync else []
    return record, [*unskipping, tick(task, record.day, snapshot, parts)]


def keys_of_steps(task: Task, parts: Sequence[Task] = ()) -> str:
    """Of the boxes that are ticked once the task is."""
    to_tick = task.steps_to_tick
    steps = [step for step in task.steps if step.is_done or step in to_tick]
    return step_keys([*steps, *parts])


def unskip(task: Task, snapshot: Snapshot) -> list[TaskEdit]:
    return [TaskEdit(Verb.UNSKIP, snapshot.records.address(task))] if task.is_skipped else []


def untick(task: Task, snapshot: Snapshot, parts: Sequence[Task] = ()) -> TaskEdit:
    """`parts` are sub-boxes that go with the task."""
    only_steps = tuple(map(snapshot.records.identity, parts)) or None
    return TaskEdit(Verb.UNTICK, snapshot.records.address(task), only_steps=only_steps)


def tick(task: Task, day: str, snapshot: Snapshot, parts: Sequence[Task] = ()) -> TaskEdit:
    date = day if snapshot.config.date_suffix else None
    return replace(untick(task, snapshot, parts), verb=Verb.TICK, date=date)


def about_plan(
    record: Record, plan: Plan, snapshot: Snapshot, also: Sequence[RecordedPlan] = ()
) -> Record:
    """`also` is history that a person has declared to be this plan's."""
    plan_records = snapshot.plan_records
    plan_key, *joins = plan_records.keys_for(plan, also)
    old_paths = {
        recorded.path
        for recorded in (*plan_records.of(plan), *also)
        if recorded.key in (plan_key, *joins)
    }
    record = replace(
        record,
        plan_id=snapshot.plans.id_of(plan),
        plan=plan.path,
        after_summary=snapshot.verdicts.of(plan) is not None,
        adopted=snapshot.plans.is_adopted(plan.path),
        plan_key=plan_key,
        version=plan_records.version_of(plan),
        joins=tuple(joins),
        moved_from=tuple(sorted(old_paths - {plan.path})),
    )
    if record.type is RecordType.CLOSE:
        return replace(record, task_keys=" ".join(plan.by_key))
    return record


def about_task(record: Record, task: Task, snapshot: Snapshot) -> Record:
    record = about_plan(record, task.plan, snapshot)
    return replace(
        record,
        phase=snapshot.phase(task),
        task=recorded_task(task, snapshot),
        after_summary=snapshot.verdicts.covers(task),
    )


def recorded_task(task: Task, snapshot: Snapshot) -> RecordedTask:
    return RecordedTask(
        **asdict(snapshot.records.identity(task)),
        ref=snapshot.ref(task),
        kind=str(task.kind),
        line=task.line + 1,
    )


def _warnings_about_task(
    task: Task, status: ResultStatus, parts: Sequence[Task], snapshot: Snapshot
) -> list[Note]:
    is_success = status is ResultStatus.SUCCESS
    if task.is_done and not is_success:
        fix = f"If it is not, run `plansync reopen '{snapshot.ref(task)}'`."
        return [Note("already-done", "The task is already done, and stays ticked.", fix=fix)]
    if is_success and not task.is_done:
        subtasks = set(task.descendants) - {*task.steps, *parts}
        left_open = [subtask for subtask in subtasks if not (subtask.is_done or subtask.is_dropped)]
        if parts:
            left_open = [subtask for subtask in left_open if subtask.is_counted]
        if left_open:
            message = f"The task has {count(len(left_open), 'open subtask')}, still to be done."
            return [Note("open-children", message)]
    return []


def _warnings_about_turn(task: Task, result: Result, snapshot: Snapshot) -> list[Note]:
    """A success counts even if `next` would not have offered its task, but not in silence."""
    if result.status is not ResultStatus.SUCCESS or task.is_done:
        return []
    warnings = []
    claim = snapshot.claims.holding(task)
    if claim and claim.machine:
        warnings.append(Note("claimed-by-another", f"The task was claimed by {claim.holder}."))
    elif claim and result.executor and result.executor != claim.executor:
        message = f"The task was claimed by {claim.executor}, not by {result.executor}."
        warnings.append(Note("claimed-by-another", message))
    if steps := task.steps_for_a_person:
        message = f"The task stays open, since a person must do {count(len(steps), 'step')} of it."
        fix = f"Then `plansync done '{snapshot.ref(task)}'` ticks the rest."
        warnings.append(Note("meant-for-a-person", message, fix=fix))
    if waits := snapshot.schedule.stated_waits(task):
        named = ", ".join(waits[:_MAX_WAITS_NAMED])
        message = f"The task depends on what is not done yet: {named}."
        warnings.append(Note("dependency-open", message))
    return warnings


def _is_spent(blocker: Task, blocked: Task, snapshot: Snapshot) -> bool:
    """A blocker that is done already lifts a block at once, but it may do that only one time.

    Otherwise an executor that keeps naming it would be offered the same task for ever.
    """
    earlier_block = snapshot.records.history_of(blocked).block
    if earlier_block is None or not snapshot.progress.is_done(blocker):
        return False
    if not earlier_block.waits_for:
        return True  # The task waits for a person already.
    return blocker in snapshot.progress.blockers_of(earlier_block).present


def _warnings_about_blockers(
    blockers: list[Task], awaited: list[Task], snapshot: Snapshot
) -> list[Note]:
    if not blockers or not all(map(snapshot.progress.is_done, blockers)):
        return []
    outcome = "is offered once more" if awaited else "now waits for `plansync reopen`"
    return [Note("blocker-done", f"What blocked_by names is done already, so the task {outcome}.")]
