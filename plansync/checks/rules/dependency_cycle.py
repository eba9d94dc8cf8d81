"""Open tasks do not wait for each other in a circle, and nor do open plans."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.plans.model import Task
from plansync.schedule.doubts import line_of_depends_on
from plansync.schedule.snapshot import Snapshot

T = TypeVar("T")

DEPENDENCY_CYCLE = Code("dependency-cycle", Severity.WARNING)


def findings(comparison: Comparison) -> Iterator[Finding]:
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
    if task in snapshot.troubled(task.plan) and (block := snapshot.standing(task).block):
        blockers = [snapshot.locate(address) for address in block.waits_for]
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
