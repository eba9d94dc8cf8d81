"""Working out what plansync's block in STATE.md should say."""

from msgspec import Struct

from plansync import frameworks
from plansync.core.text import count
from plansync.frameworks.framework import Ruling
from plansync.plans.model import Plan, Task
from plansync.records import state_block
from plansync.records.rows import Row
from plansync.records.state_block import (
    LABEL_BYTES,
    MAX_FOR_A_PERSON,
    MAX_STAGES,
    MAX_STUCK,
    REASON_BYTES,
    TITLE_BYTES,
    Block,
    PlanCounts,
    Share,
    literal,
)
from plansync.state.progress import State
from plansync.state.snapshot import Snapshot

_MAX_REF_SHOWN = 64


class _Stuck(Struct, frozen=True):
    task: Task
    state: State
    sequence: int  # Of the task's latest record.


def block_text(snapshot: Snapshot) -> str:
    return state_block.render(_block(snapshot), snapshot.config.logs_dir)


def _block(snapshot: Snapshot) -> Block:
    live = snapshot.progress.plans_with_tasks
    done = sum(map(snapshot.progress.is_complete, live))
    latest = snapshot.history.latest()
    stuck = _stuck_tasks(snapshot)
    for_a_person = _tasks_for_a_person(snapshot)
    return Block(
        counters=snapshot.history.totals,
        plans=PlanCounts(done, len(live), len(snapshot.progress.retired_plans)),
        stages=_stages(snapshot),
        stuck=[_stuck_line(snapshot, item) for item in stuck[:MAX_STUCK]],
        stuck_count=len(stuck),
        latest=_latest_result(snapshot),
        as_of=_minute_of(latest) if latest else "",
        for_a_person=[_named(snapshot, task) for task in for_a_person[:MAX_FOR_A_PERSON]],
        person_count=len(for_a_person),
    )


def _stages(snapshot: Snapshot) -> dict[str, Share]:
    """The last stages by name, and the earlier ones as one.

    The choice ignores progress, so that branches agree on it.
    """
    stages = list(progress_by_stage(snapshot).items())
    shown: dict[str, Share] = {}
    if len(stages) > MAX_STAGES:
        folded = len(stages) - MAX_STAGES + 1
        shown[f"{folded} earlier stages"] = Share.sum(share for _, share in stages[:folded])
        del stages[:folded]
    for name, share in stages:
        label = literal(snapshot.scrubber.keys(name), LABEL_BYTES)
        if frameworks.is_reserved_label(label):
            label += " (1)"
        shown[label] = Share.sum([shown.get(label, Share()), share])
    return shown


def _stuck_tasks(snapshot: Snapshot) -> list[_Stuck]:
    """Newest first."""
    stuck = []
    for plan in snapshot.progress.live_plans:
        for task in snapshot.records.kept_open(plan):
            state = snapshot.progress.failure_state(task)
            if state and (latest := snapshot.records.history_of(task).latest):
                stuck.append(_Stuck(task, state, latest.sequence))
    return sorted(stuck, key=_newest_first)


def _newest_first(item: _Stuck) -> tuple[int, str, int]:
    return -item.sequence, item.task.plan.path, item.task.index


def _stuck_line(snapshot: Snapshot, item: _Stuck) -> str:
    task = item.task
    line = f"**{item.state}**"
    if item.state in (State.ESCALATED, State.FAILING):
        line += f", {count(snapshot.records.history_of(task).attempts, 'attempt')}"
    cause = literal(snapshot.progress.cause_of(item.state, task), REASON_BYTES)
    return f"{line}: {_named(snapshot, task)} — {cause}"


def _tasks_for_a_person(snapshot: Snapshot) -> list[Task]:
    tasks: list[Task] = []
    for plan in snapshot.schedule.open_plans:
        if snapshot.verdicts.ruling_on(plan) is Ruling.HELD:
            tasks += filter(snapshot.verdicts.holds_back, snapshot.progress.open_tasks(plan))
        elif plan.outline.needs_a_person:
            tasks += [task for task in snapshot.progress.open_tasks(plan) if task.needs_a_person]
    return tasks


def _named(snapshot: Snapshot, task: Task) -> str:
    title = literal(snapshot.title(task), TITLE_BYTES)
    ref = snapshot.ref(task)
    if len(ref) > _MAX_REF_SHOWN:
        return title
    return f"{title} (`{ref}`)"


def _latest_result(snapshot: Snapshot) -> str:
    row = snapshot.history.latest(only_results=True)
    if not (row and row.task):
        return ""
    return f"{row.status}, {literal(row.task.title, TITLE_BYTES)} ({_minute_of(row)})"


def _minute_of(row: Row) -> str:
    return row.at[:16].replace("T", " ")


# Progress by stage. A stage is a phase, or a plan's tasks that are in no phase.


def stage_name(snapshot: Snapshot, plan: Plan, phase: str | None) -> str:
    """A name that stays distinct across plans."""
    is_the_only_plan = snapshot.progress.plans_with_tasks == [plan]
    plan_id = snapshot.plans.id_of(plan)
    if not phase:
        if is_the_only_plan or plan_id == "plan":
            return plan.path
        return plan_id
    # A phase in front matter is meant to span plans. A heading is not.
    if is_the_only_plan or plan.outline.phase:
        return phase
    return f"{plan_id} / {phase}"


def progress_by_stage(snapshot: Snapshot) -> dict[str, Share]:
    stages: dict[str, Share] = {}
    for plan in snapshot.progress.plans_with_tasks:
        for part in snapshot.progress.by_phase(plan):
            name = stage_name(snapshot, plan, part.phase)
            stages[name] = Share.sum([stages.get(name, Share()), Share(part.done, part.total)])
    return stages
