"""Rules about STATE.md and the summaries: they are current, and git does not hide the records."""

from collections.abc import Iterator
from contextlib import suppress

from plansync.checks.findings import Finding, finding, quoted
from plansync.checks.scene import Scene
from plansync.errors import InvalidInput
from plansync.history import state_block
from plansync.history.state_block import MARKERS
from plansync.schedule.catalog import Catalog
from plansync.schedule.snapshot import state_body
from plansync.text import decode


def findings(scene: Scene) -> Iterator[Finding]:
    layout = scene.layout
    if not scene.is_mid_write:
        yield from _stale(scene)
    if scene.versions.is_ignored(layout.executions):
        message = f"git ignores {layout.executions}/, so records are not shared and branches cannot merge them."
        why = f"git check-ignore -v {quoted(layout.executions)}/x shows the rule"
        fix = f"add the line !/{layout.logs}/ to .gitignore; {why}"
        yield finding("logs-ignored", ".gitignore", 1, message, fix)


def block_of(data: bytes | None) -> str | None:
    with suppress(InvalidInput):
        return MARKERS.read(decode(data or b"", "")[0])
    return None


def _stale(scene: Scene) -> Iterator[Finding]:
    space, layout = scene.space, scene.layout
    data = layout.read(layout.state_file)
    stored = block_of(data)

    def is_current(catalog: Catalog) -> bool:
        return state_block.says_the_same(
            stored or "", state_body(space.view(catalog, worktrees=False))
        )

    is_expected = stored is not None or (
        space.ledger.sequence and not scene.versions.is_ignored(layout.state_file)
    )
    if is_expected and not any(
        map(is_current, dict.fromkeys((scene.on_disk, scene.board.catalog)))
    ):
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
            yield finding(
                "stale-state", path, 1, "The summary is behind the day's records.", "plansync sync"
            )
