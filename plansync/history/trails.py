"""What the ledger keeps of each plan and task, and how new records are folded into that."""

from collections import defaultdict
from typing import Any, NamedTuple

from plansync.history.rows import Counters, Row
from plansync.history.standing import Standing
from plansync.plans.model import Identity
from plansync.storage.cache import Table
from plansync.text import digest

_TITLES_KEPT = 20  # For each id. A plan that is rewritten every day has had thousands.


class Trail(NamedTuple):
    """The records of one task, under one of the identities it has had."""

    counts: Counters
    rows: list[Row]

    @property
    def identity(self) -> Identity:
        task = self.rows[-1].task
        assert task
        return task


class PlanHistory(NamedTuple):
    path: str
    plan_id: str
    counts: Counters
    last_success: float
    troubled: dict[
        str, list[str]
    ]  # The keys, with their ids, whose latest record is not a success.


def fold_plan(table: Table, path: str, rows: list[Row]) -> PlanHistory:
    code, by_key, titles = digest(path), defaultdict(list), defaultdict[str, list[list[Any]]](list)
    plan = plan_history_of(table.get(f"plan {code}"), path)
    for row in rows:
        if row.task:
            by_key[row.task.key].append(row)
            if row.task.id:
                titles[row.task.id.lower()].append([row.sequence, row.task.key, row.task.title])
    for key, own in by_key.items():
        trails = _extended(trails_of(table.get(f"task {code} {key}")), own)
        table.set(f"task {code} {key}", trails)
        plan.troubled.pop(key, None)
        if ids := [
            trail.identity.id or "" for trail in trails if trail.rows[-1].status != "success"
        ]:
            plan.troubled[key] = ids
    for task_id, own_titles in titles.items():
        name = f"id {code} {digest(task_id)}"
        latest = {entry[1]: entry for entry in sorted([*(table.get(name) or ()), *own_titles])}
        table.set(name, sorted(latest.values())[-_TITLES_KEPT:])
    last_success = max(
        [plan.last_success, *(row.instant[0] for row in rows if row.status == "success")]
    )
    plan_id = min(filter(None, [plan.plan_id, *(row.plan_id for row in rows)]), default="")
    counts = Counters.of(rows).plus(plan.counts)
    plan = PlanHistory(path, plan_id, counts, last_success, plan.troubled)
    table.set(f"plan {code}", plan)
    return plan


def plan_history_of(stored: Any, path: str) -> PlanHistory:
    if not stored:
        return PlanHistory(path, "", Counters(), 0, {})
    return PlanHistory(stored[0], stored[1], Counters(*stored[2]), stored[3], stored[4])


def trails_of(stored: Any) -> list[Trail]:
    return [
        Trail(
            Counters(*counts),
            [Row.expand(dict(zip(Row._fields, row, strict=True))) for row in rows],
        )
        for counts, rows in stored or ()
    ]


def _extended(trails: list[Trail], rows: list[Row]) -> list[Trail]:
    def variant(task: Identity | None) -> tuple[str, ...]:
        return (task.id or "", task.under, task.twin) if task else ()

    if (
        not trails and len(rows) == 1
    ):  # Most tasks have one record, and a fresh clone folds them all.
        return [Trail(Counters.of(rows), rows)]
    known, added = {variant(trail.identity): trail for trail in trails}, defaultdict(list)
    for row in rows:
        added[variant(row.task)].append(row)
    for name, own in added.items():
        counts, before = known.get(name) or Trail(Counters(), [])
        known[name] = Trail(Counters.of(own).plus(counts), Standing.of([*before, *own]).essential())
    return [known[name] for name in sorted(known)]
