"""A plan reads as its author meant it, and loses no task unnoticed."""

import shlex
from collections.abc import Hashable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.core.text import one_line
from plansync.plans import discover
from plansync.plans.model import Kind, Plan, Task
from plansync.state.snapshot import Snapshot
from plansync.state.warnings import (
    UNCLOSED_FENCE,
    UNKNOWN_DEPENDENCY,
    UNREAD_WORK,
    doubts_about,
    line_of_depends_on,
)

# No merge conflict is left in a plan, in STATE.md or in the logs.

CONFLICT_MARKERS = Code("conflict-markers", Severity.ERROR)


def conflict_markers(comparison: Comparison) -> Iterator[Finding]:
    lines_by_path = {plan.path: comparison.conflicts_in(plan) for plan in comparison.snapshot.plans}
    lines_by_path |= comparison.conflicts_in_own_files
    for path, lines in lines_by_path.items():
        for line in lines:
            yield CONFLICT_MARKERS.at(
                path,
                line,
                message="A merge conflict is not resolved.",
                fix="plansync sync, then resolve by hand what it leaves",
            )


# No task leaves a plan unnoticed, if it has records or is still open.

TASK_VANISHED = Code("task-vanished", Severity.WARNING)
TASK_REMOVED = Code("task-removed", Severity.WARNING)

_MAX_TITLES_NAMED = 3


def task_vanished(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.changed_plans:
        if not comparison.snapshot.progress.is_retired(plan):
            yield from _in_plan(comparison, plan, comparison.before(plan))
    still_there = {before.path for before in map(comparison.before, comparison.plans) if before}
    for path in sorted(comparison.versions.changed - still_there):
        if discover.is_plan(path, comparison.workspace.config):
            yield from _in_a_plan_that_has_gone(comparison, path)


def _in_plan(comparison: Comparison, plan: Plan, before: Plan | None) -> Iterator[Finding]:
    snapshot = comparison.snapshot
    # These came, got a record and went again since the base.
    recorded = {
        row.task.key: row.task.title
        for row in comparison.new_rows
        if row.task and snapshot.plan_records.plan_with(row.plan_key) is plan
        if not snapshot.records.task_of(row)
    }
    unrecorded = []
    for task in before.tasks_missing_from(plan) if before else []:
        if snapshot.records.rows_with_title(plan, task.key):
            recorded[task.key] = snapshot.title(task)
        elif not snapshot.verdicts.finishes_all_of(plan):
            unrecorded.append(task)
    yield from _finding(TASK_VANISHED, plan.path, sorted(recorded.values()), "With records")
    yield from _finding(TASK_REMOVED, plan.path, _open_titles(comparison, unrecorded), "Open")


def _in_a_plan_that_has_gone(comparison: Comparison, path: str) -> Iterator[Finding]:
    """It was deleted, or overwritten by another."""
    data = comparison.versions.old(path)
    before = comparison.parse_other_version(path, data) if data else None
    now = comparison.snapshot.plans.get(path)
    if before is None or (now and now not in comparison.plans):
        return
    then = comparison.workspace.snapshot_as_written(comparison.snapshot.plans.replaced_by([before]))
    if not then.progress.is_retired(before):
        titles = _open_titles(comparison, then.progress.open_tasks(before))
        yield from _finding(TASK_REMOVED, path, titles, "Open")


def _open_titles(comparison: Comparison, tasks: list[Task]) -> list[str]:
    """Of those that are unfinished work, and have not just gone to another plan."""
    paths = {task.plan.path for task in tasks}
    others = [
        plan for plan in comparison.plans if plan.path not in paths and comparison.is_edited(plan)
    ]
    open_tasks = [task for task in tasks if task.is_counted and not task.is_done]
    gone = [task for task in open_tasks if not any(task.key in plan.by_key for plan in others)]
    return list(map(comparison.snapshot.title, gone))


def _finding(code: Code, path: str, titles: list[str], kind: str) -> Iterator[Finding]:
    if not titles:
        return
    named = ", ".join(f'"{one_line(title, 80)}"' for title in titles[:_MAX_TITLES_NAMED])
    if more := len(titles[_MAX_TITLES_NAMED:]):
        named += f" and {more:,} more"
    diff = f"git diff HEAD -- {shlex.quote(path)}"
    yield code.at(
        path,
        message=f"{kind}, and no longer in the plan: {named}.",
        fix=f"if that is not meant, put it back; {diff} shows the change",
    )


# No id is used twice.

DUPLICATE_ID = Code("duplicate-id", Severity.WARNING)


def duplicate_id(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.plans_worth_a_reminder:
        yield from _duplicates_in(plan)


def _duplicates_in(plan: Plan) -> Iterator[Finding]:
    first_use: dict[Hashable, Task] = {}
    for task in plan.tasks:
        if not (task.id and task.is_counted):
            continue
        use = (task.id.lower(), task.label, _scope_of(task, task.id))
        first = first_use.setdefault(use, task)
        if first.line != task.line:
            list_ids = f"plansync tasks --plan {shlex.quote(plan.path)}"
            yield DUPLICATE_ID.at(
                plan.path,
                task.line + 1,
                message=f"The id {task.id} is also used on line {first.line + 1}.",
                fix=f"renumber one of them; {list_ids} lists the ids",
            )


def _scope_of(task: Task, task_id: str) -> Hashable:
    """Plain numbers often restart in each section. Ids like T001, and XML tasks', never do."""
    if task_id[0].isalpha() or task.kind is Kind.XML:
        return task.plan
    return task.parent, task.under


# Open tasks do not wait for each other in a circle, and nor do open plans.

T = TypeVar("T")

DEPENDENCY_CYCLE = Code("dependency-cycle", Severity.WARNING)


def dependency_cycle(comparison: Comparison) -> Iterator[Finding]:
    yield from _among_tasks(comparison)
    yield from _among_plans(comparison.snapshot)


def _among_tasks(comparison: Comparison) -> Iterator[Finding]:
    snapshot = comparison.snapshot
    waits = {}
    for plan in snapshot.schedule.open_plans:
        for task in plan.tasks:
            if not (task.is_done or task.is_dropped) and (awaited := _awaited_by(snapshot, task)):
                waits[task] = awaited
    if cycle := _cycle_in(waits):
        first = cycle[0]
        refs = " -> ".join(snapshot.ref(task) for task in cycle)
        yield DEPENDENCY_CYCLE.at(
            first.plan.path,
            first.line + 1,
            message=f"These tasks wait for each other: {refs}.",
            fix=f"remove one dependency; for a block, plansync reopen {comparison.ref_of(first)}",
        )


def _awaited_by(snapshot: Snapshot, task: Task) -> list[Task]:
    """Its open dependencies and subtasks, and what it is blocked by."""
    awaited = [other for other in task.dependencies + task.children if not other.is_done]
    if task.is_closing and (slot := snapshot.schedule.slot_of(task)):
        awaited += slot.waits_for
    if task in snapshot.records.kept_open(task.plan) and (
        block := snapshot.records.history_of(task).block
    ):
        blockers = [snapshot.records.locate(address) for address in block.waits_for]
        awaited += [blocker for blocker in blockers if blocker]
    return awaited


def _among_plans(snapshot: Snapshot) -> Iterator[Finding]:
    schedule = snapshot.schedule
    waits = {plan: schedule.plan_dependencies(plan) for plan in schedule.open_plans}
    if cycle := _cycle_in(waits):
        first = cycle[0]
        ids = " -> ".join(snapshot.plans.id_of(plan) for plan in cycle)
        yield DEPENDENCY_CYCLE.at(
            first.path,
            line_of_depends_on(first),
            message=f"These plans depend on each other: {ids}.",
            fix=f"remove one from depends_on, or plansync close {snapshot.plans.id_of(first)}",
        )


def _cycle_in(waits: Mapping[T, list[T]]) -> list[T]:
    """Each item waits for the next, and the last is the first again. Empty without a cycle."""
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        _, cycle = error.args
        return list(reversed(cycle))
    return []


# A plan's dependencies name something, and no open fence hides its tasks.

_UNKNOWN_DEPENDENCY = Code(UNKNOWN_DEPENDENCY, Severity.WARNING)
_UNCLOSED_FENCE = Code(UNCLOSED_FENCE, Severity.WARNING)
_UNREAD_WORK = Code(UNREAD_WORK, Severity.WARNING)

_CODES = {code.name: code for code in (_UNKNOWN_DEPENDENCY, _UNCLOSED_FENCE, _UNREAD_WORK)}


def doubtful_reading(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.plans_worth_a_reminder:
        for doubt in doubts_about(comparison.snapshot, plan):
            yield _CODES[doubt.code].at(plan.path, doubt.line, message=doubt.message, fix=doubt.fix)
