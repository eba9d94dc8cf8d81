"""Rules about STATE.md and the summaries: they are current, and are committed with their records."""

from collections.abc import Iterator
from contextlib import suppress

from plansync.checks.findings import Finding, finding, quoted, unstaged
from plansync.checks.scene import Scene
from plansync.errors import InvalidInput
from plansync.history import state_block, summary
from plansync.history.rows import REOPEN
from plansync.history.state_block import MARKERS
from plansync.plans.follow import follow
from plansync.schedule.catalog import Catalog
from plansync.schedule.snapshot import state_body
from plansync.text import decode


def findings(scene: Scene) -> Iterator[Finding]:
    layout = scene.layout
    if not scene.is_mid_write:
        yield from _stale(scene)
    if scene.versions.is_ignored(layout.executions):
        message = (
            f"git ignores {layout.executions}/, so records are not shared and branches cannot merge them."
        )
        fix = f"add the line !/{layout.logs}/ to .gitignore; git check-ignore -v {quoted(layout.executions)}/x shows the rule"
        yield finding("logs-ignored", ".gitignore", 1, message, fix)
    elif scene.versions.staged:
        yield from _left_behind(scene)
        yield from _ahead_of_records(scene)


def _block(data: bytes | None) -> str | None:
    with suppress(InvalidInput):
        return MARKERS.read(decode(data or b"", "")[0])
    return None


def _stale(scene: Scene) -> Iterator[Finding]:
    space, layout = scene.space, scene.layout
    data = layout.read(layout.state_file)
    stored = _block(data)

    def is_current(catalog: Catalog) -> bool:
        return state_block.says_the_same(
            stored or "", state_body(space.view(catalog, worktrees=False), space.scrubber)
        )

    is_expected = stored is not None or (
        space.ledger.sequence and not scene.versions.is_ignored(layout.state_file)
    )
    if is_expected and not any(map(is_current, dict.fromkeys((scene.on_disk, scene.board.catalog)))):
        line = (data or b"").count(b"\n", 0, max(0, (data or b"").find(MARKERS.begin.encode()))) + 1
        yield finding(
            "stale-state",
            layout.state_file,
            line,
            "plansync's block is behind the plans and records.",
            "plansync sync",
        )
    for path in map(layout.summary, space.ledger.unsummarised):
        if not scene.versions.is_ignored(path):
            yield finding("stale-state", path, 1, "The summary is behind the day's records.", "plansync sync")


def _left_behind(scene: Scene) -> Iterator[Finding]:
    """Records are staged, but something that was written with them is not."""
    layout, versions = scene.layout, scene.versions
    derived = (
        {layout.state_file, *(layout.summary(row.day) for row in scene.new_rows)} if scene.new_rows else set()
    )
    for path in sorted(derived - set(versions.changed)):
        on_disk = layout.read(path)
        if on_disk and on_disk.split() != (versions.new(path) or b"").split():
            yield unstaged(path, "Records are staged, but this file, which counts them, is not.")
    for row in scene.new_rows:
        hit, on_disk = scene.board.locate(row.plan, row.task), scene.on_disk.plans.get(row.plan)
        found = follow(on_disk, row.task) if on_disk and row.task and row.status == REOPEN else None
        if hit and on_disk and found and hit[0].tasks[hit[1]].done and not on_disk.tasks[found.position].done:
            yield unstaged(row.plan, "A reopening is staged, but the box that it opened is not.")


def _ahead_of_records(scene: Scene) -> Iterator[Finding]:
    """Something staged counts, or follows from, a record that is not."""
    layout, versions = scene.layout, scene.versions
    rows = []
    for path in versions.changed_logs:
        if path.startswith(f"{layout.logs}/summary/"):
            rows += set(summary.parse(versions.new(path)) or ()) - set(
                summary.parse(versions.old(path)) or ()
            )
    for plan in scene.board.catalog.plans.values():
        if plan.path in versions.changed:
            latest = (
                (index, scene.board.standing(plan, index).latest) for index in scene.board.troubled(plan)
            )
            before = scene.before(plan)
            for index, row in latest:
                was = (
                    follow(before, row.task) if before and row and row.task and row.status == REOPEN else None
                )
                rows += (
                    [row]
                    if row
                    and before
                    and was
                    and before.tasks[was.position].done
                    and not plan.tasks[index].done
                    else []
                )
    for row in rows:
        if not scene.is_held(row):
            yield unstaged(scene.path_of(row), "This record is not staged, but what it changed is.")
    if layout.state_file in versions.changed and not versions.changed_logs:
        old, new = (
            state_block.parse(_block(read(layout.state_file)) or "") for read in (versions.old, versions.new)
        )
        if (
            new
            and new.fingerprint != (old.fingerprint if old else 0)
            and new.fingerprint == scene.space.ledger.fingerprint
            and _has_unstaged(scene)
        ):
            yield unstaged(
                layout.logs, f"{layout.state_file} is staged, but the records that it counts are not."
            )


def _has_unstaged(scene: Scene) -> bool:
    latest = scene.space.ledger.latest
    return bool(latest and not scene.is_held(latest))
