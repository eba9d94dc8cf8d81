"""Finding a write of which only a part is staged. Ticks without their records are found with the ticks."""

from collections.abc import Iterator

from plansync.checks.derived import block_of
from plansync.checks.findings import Finding, unstaged
from plansync.checks.scene import Scene
from plansync.history import state_block, summary
from plansync.history.rows import REOPEN, Row
from plansync.plans.follow import is_done_in


def findings(scene: Scene) -> Iterator[Finding]:
    if scene.versions.staged and not scene.versions.is_ignored(scene.layout.executions):
        yield from _left_behind(scene)
        for row in (*_summarised(scene), *_reopened(scene), *_counted_in_state(scene)):
            if not scene.is_held(row):
                yield unstaged(
                    scene.path_of(row), "This record is not staged, but what it changed is."
                )


def _left_behind(scene: Scene) -> Iterator[Finding]:
    """Records are staged, but something that was written with them is not."""
    layout, versions = scene.layout, scene.versions
    derived = {
        path for row in scene.new_rows for path in (layout.state_file, layout.summary(row.day))
    }
    for path in sorted(derived - versions.changed):
        if (on_disk := layout.read(path)) and on_disk.split() != (
            versions.new(path) or b""
        ).split():
            yield unstaged(path, "Records are staged, but this file, which counts them, is not.")
    for row in scene.new_rows:
        if row.status == REOPEN and row.task:
            staged, now = (
                catalog.plans.get(row.plan) for catalog in (scene.board.catalog, scene.on_disk)
            )
            if is_done_in(staged, row.task) and not is_done_in(now, row.task):
                yield unstaged(
                    row.plan, "A reopening is staged, but the box that it opened is not."
                )


def _summarised(scene: Scene) -> Iterator[Row]:
    versions = scene.versions
    for path in versions.changed_logs:
        if path.startswith(f"{scene.layout.logs}/summary/"):
            yield from set(summary.parse(versions.new(path)) or ()) - set(
                summary.parse(versions.old(path)) or ()
            )


def _reopened(scene: Scene) -> Iterator[Row]:
    """The reopenings behind the boxes that are newly open."""
    for plan in scene.board.catalog.plans.values():
        for index in scene.board.troubled(plan) if plan.path in scene.versions.changed else ():
            task, reopen = plan.tasks[index], scene.board.standing(plan, index).reopen
            if reopen and not task.is_done and is_done_in(scene.before(plan), task.identity):
                yield reopen


def _counted_in_state(scene: Scene) -> Iterator[Row]:
    ledger, path = scene.space.ledger, scene.layout.state_file
    if path in scene.versions.changed and (latest := ledger.latest):
        staged = state_block.parse(block_of(scene.versions.new(path)) or "")
        yield from [latest] if staged and staged.fingerprint == ledger.fingerprint else []
