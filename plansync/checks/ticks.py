"""Rules that hold a plan's ticks against its records."""

import os
from collections.abc import Iterator

from plansync.checks.findings import Finding, finding, quoted, unstaged
from plansync.checks.scene import Scene
from plansync.history.rows import Row
from plansync.history.standing import Standing
from plansync.plans.follow import follow, is_done_in
from plansync.plans.model import Plan, Task
from plansync.schedule.lost import is_exact, lost_ticks
from plansync.text import one_line


def findings(scene: Scene, plan: Plan, before: Plan | None) -> Iterator[Finding]:
    if before is not plan:
        for index in _newly_ticked(plan, before):
            if not scene.is_being_written(plan, index):
                yield from _judge_tick(scene, plan, index, is_new_plan=before is None)
    if not scene.board.is_retired(plan.path):
        yield from _lost(scene, plan, before)
        yield from _vanished(scene, plan, before)


def _name(scene: Scene, task: Task) -> str:
    return f'"{one_line(scene.space.scrubber.keys(task.name), 80)}"'


def _line(task: Task) -> int:
    return (task.box.line if task.box else task.line) + 1


def _newly_ticked(plan: Plan, before: Plan | None) -> list[int]:
    followed = [(task, follow(plan, task.identity)) for task in (before.tasks if before else ())]
    was_done = {found.task.index: task.is_done for task, found in followed if found}
    # A tick on a task that was rewritten beyond recognition is still an old tick.
    rewritten = sum(task.is_done for task, found in followed if not found)
    unknown = [
        index for index, task in enumerate(plan.tasks) if task.is_done and index not in was_done
    ]
    was_done |= dict.fromkeys(unknown[:rewritten], True)
    return [
        index for index, task in enumerate(plan.tasks) if task.is_done and not was_done.get(index)
    ]


def _successes(scene: Scene, plan: Plan, index: int) -> list[Row]:
    """Those that account for a tick: the task's own, its heading's, or one for each of its steps."""
    own = list(Standing.of(scene.rows(plan, index)).successes)
    if own or plan.tasks[index].kind != "step":
        return own
    parent = plan.tasks[index].parent_index
    return [] if parent is None else _successes(scene, plan, parent)


def _judge_tick(scene: Scene, plan: Plan, index: int, *, is_new_plan: bool) -> Iterator[Finding]:
    task, ref = plan.tasks[index], quoted(scene.viewer.ref(plan, index))
    name, standing = _name(scene, task), Standing.of(scene.rows(plan, index))
    against = [row for row in (*standing.failures, standing.block) if row and is_exact(plan, row)]
    successes = _successes(scene, plan, index)
    if not successes:
        of_steps = (
            row
            for step in [t.index for t in plan.tasks[index].steps]
            for row in Standing.of(scene.rows(plan, step)).successes
        )
        successes = [
            row for row in of_steps if all(row.sequence > other.sequence for other in against)
        ]
    report = f"""echo '{{status: success, task_name: "{scene.viewer.ref(plan, index)}"}}' | plansync apply"""
    if successes:
        if task.kind != "step" and not any(map(scene.is_held, successes)):
            yield unstaged(
                scene.path_of(successes[0]), f"The tick of {name} is staged, but its record is not."
            )
    elif against and not (is_new_plan and _came_after_the_tick(scene, against[0])):
        if any(map(scene.is_held, against)):
            latest = f"{against[-1].status}: {against[-1].reason or 'no reason given'}"
            message = f"{name} is ticked, but its latest result is {latest}"
            yield finding(
                "tick-contradicts-record",
                plan.path,
                _line(task),
                message,
                f"plansync reopen {ref}; or, if it is done, {report}",
            )
        else:
            yield unstaged(
                scene.path_of(against[-1]),
                f"The tick of {name} is staged; its {against[-1].status} record is not.",
            )
    elif task.is_counted and not is_new_plan:
        yield finding(
            "tick-without-record", plan.path, _line(task), f"{name} was ticked by hand.", report
        )


def _came_after_the_tick(scene: Scene, row: Row) -> bool:
    warnings = (scene.space.ledger.days.record(row) or {}).get("warnings") or ()
    return any(warning.get("code") == "already-done" for warning in warnings)


def _lost(scene: Scene, plan: Plan, before: Plan | None) -> Iterator[Finding]:
    # The pre-commit framework hides unstaged ticks while it runs, but not ignored records.
    may_be_hidden = (
        scene.versions.staged
        and "PRE_COMMIT" in os.environ
        and scene.versions.is_ignored(scene.layout.executions)
    )
    for lost in lost_ticks(scene.board, plan):
        task = plan.tasks[lost.position]
        if not scene.is_held(lost.success) or scene.is_being_written(plan, lost.position):
            continue
        if is_done_in(scene.on_disk.plans.get(plan.path), task.identity) or (
            may_be_hidden and not is_done_in(before, task.identity)
        ):
            yield unstaged(
                plan.path,
                f"{_name(scene, task)} has a recorded success, but its tick is not staged.",
            )
            continue
        if not is_done_in(before, task.identity) and (
            place := scene.ticked_elsewhere(plan, lost.success)
        ):
            message = f"{_name(scene, task)} has a record here, but its tick is only in {place}."
            yield finding(
                "partial-commit", plan.path, _line(task), message, f"merge or apply {quoted(place)}"
            )
            continue
        message = f"{_name(scene, task)} succeeded on {lost.success.at[:10]}, but its box is open."
        ref = quoted(scene.viewer.ref(plan, lost.position))
        fix = f"plansync sync --restore; or, if it is not done, plansync reopen {ref}"
        yield finding("lost-tick", plan.path, _line(task), message, fix)


def _vanished(scene: Scene, plan: Plan, before: Plan | None) -> Iterator[Finding]:
    gone = {
        row.task.key: row.task.title
        for row in scene.new_rows
        if row.plan == plan.path and row.task and not follow(plan, row.task)
    }
    if before and before is not plan:
        for index, task in enumerate(before.tasks):
            if not follow(plan, task.identity) and scene.board.own_rows(before, index):
                gone[task.key] = scene.space.scrubber.keys(task.title)
    for title in sorted(gone.values()):
        message = f'"{one_line(title, 80)}" has records, but is no longer in the plan.'
        fix = f"if that is not meant, put it back; git diff HEAD -- {quoted(plan.path)} shows the change"
        yield finding("task-vanished", plan.path, 1, message, fix)
