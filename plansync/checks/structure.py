"""Rules about a plan's own text: dates, ids, dependencies and conflict markers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from graphlib import CycleError, TopologicalSorter

from plansync.checks.findings import Finding, finding, quoted
from plansync.checks.scene import Scene
from plansync.plans.marks import COMPLETED
from plansync.plans.model import Plan
from plansync.schedule.order import needs
from plansync.text import split_lines

_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def conflict_markers(path: str, data: bytes | None, old: bytes | None) -> list[Finding]:
    if not data or b"<<<<<<<" not in data:
        return []
    from plansync.merge.conflicts import hunks

    text, old_text = (version.decode("utf-8", "replace") for version in (data, old or b""))
    lines, fix = split_lines(text), "plansync sync, then resolve by hand what it leaves"

    def is_an_example(line: int, raw: list[str]) -> bool:
        is_fenced = sum(above.lstrip().startswith(("```", "~~~")) for above in lines[:line]) % 2
        return bool(is_fenced) and (
            old is None or "".join(raw).replace("\r", "") in old_text.replace("\r", "")
        )

    return [
        finding("conflict-markers", path, hunk.line + 1, "A merge conflict is not resolved.", fix)
        for hunk in hunks(text)
        if not is_an_example(hunk.line, hunk.raw)
    ]


def _dates(plan: Plan) -> Iterator[tuple[int, int, str]]:
    """The task, line and text of each completion date."""
    for index, task in enumerate(plan.tasks):
        for line in range(task.box.line, task.box.last + 1) if task.box else ():
            if "ompleted" in plan.lines[line]:
                yield from (
                    (index, line, found["date"].strip())
                    for found in COMPLETED().finditer(plan.lines[line])
                    if found["date"]
                )


def bad_dates(scene: Scene, plan: Plan, before: Plan | None) -> Iterator[Finding]:
    old = {text for _, _, text in _dates(before)} if before and before is not plan else set()
    latest = scene.space.now().date() + timedelta(
        days=1
    )  # Someone further east may be a day ahead.
    for index, line, text in _dates(plan) if before is not plan else ():
        if text in old:
            continue
        try:
            is_future = date.fromisoformat(text[:10]) > latest
            is_recorded = is_future and any(
                row.at[:10] == text for row in scene.rows(plan, index) + scene.new_rows
            )
            problem = "lies in the future" if is_future and not is_recorded else None
        except ValueError:
            # Whatever style a plan had before it came into git is its owner's business.
            problem = (
                "is not a date of the form YYYY-MM-DD" if before or _ISO_DAY.match(text) else None
            )
        if problem:
            ref = quoted(scene.viewer.ref(plan, index))
            fix = f"correct it by hand, or plansync reopen {ref} and apply the result again"
            yield finding(
                "bad-date", plan.path, line + 1, f"The completion date {text} {problem}.", fix
            )


def duplicate_ids(scene: Scene, plan: Plan) -> Iterator[Finding]:
    """Plain numbers often restart in each section; ids like T001 never do."""
    seen: dict[tuple[object, ...], int] = {}
    for task in plan.tasks:
        if task.id and task.is_counted:
            scope = (
                None
                if task.id[0].isalpha() or task.kind == "xml"
                else (task.parent_index, task.under)
            )
            first = seen.setdefault((task.id.lower(), task.label, scope), task.line)
            if first != task.line:
                fix = (
                    f"renumber one of them; plansync tasks --plan {quoted(plan.path)} lists the ids"
                )
                yield finding(
                    "duplicate-id",
                    plan.path,
                    task.line + 1,
                    f"The id {task.id} is also used on line {first + 1}.",
                    fix,
                )


def cycles(scene: Scene) -> Iterator[Finding]:
    """Among open tasks: through `depends on`, `blocked_by`, subtasks, and plans' `depends_on`."""
    board, waits = scene.board, dict[tuple[Plan, int], list[tuple[Plan, int]]]()
    open_plans = scene.viewer.schedule.open_plans
    for plan in open_plans:
        for index, task in enumerate(plan.tasks):
            if not task.is_done and (
                task.depends_on or index in plan.by_parent or index in board.troubled(plan)
            ):
                block = board.standing(plan, index).block if index in board.troubled(plan) else None
                blockers = filter(
                    None, (board.locate(*name) for name in (block.waits_for if block else ()))
                )
                inside = (
                    i
                    for i in (*needs(plan, index), *[t.index for t in plan.tasks[index].children])
                    if not plan.tasks[i].is_done
                )
                waits[plan, index] = [*((plan, i) for i in inside), *blockers]
    if cycle := _cycle(waits):
        plan, index = cycle[0]
        message = f"These tasks wait for each other: {' -> '.join(scene.viewer.ref(*hit) for hit in cycle)}."
        fix = f"remove one dependency; for a block, plansync reopen {quoted(scene.viewer.ref(plan, index))}"
        yield finding("dependency-cycle", plan.path, plan.tasks[index].line + 1, message, fix)
    if plans := _cycle(
        {
            (plan, 0): [(other, 0) for other in scene.viewer.schedule.plan_dependencies(plan)[0]]
            for plan in open_plans
        }
    ):
        ids = [board.catalog.places[plan.path].id for plan, _ in plans]
        line = next(
            (n for n, text in enumerate(plans[0][0].lines, 1) if text.startswith("depends")), 1
        )
        fix = f"remove one from depends_on, or plansync close {ids[0]}"
        yield finding(
            "dependency-cycle",
            plans[0][0].path,
            line,
            f"These plans depend on each other: {' -> '.join(ids)}.",
            fix,
        )


def _cycle(waits: Mapping[tuple[Plan, int], Sequence[tuple[Plan, int]]]) -> list[tuple[Plan, int]]:
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
