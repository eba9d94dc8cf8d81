"""Running every rule of `check`."""

from collections.abc import Iterator

from plansync.checks import derived, logs, partial, structure, ticks
from plansync.checks.findings import Finding
from plansync.checks.scene import Scene
from plansync.checks.versions import Versions
from plansync.engine.workspace import Workspace


def check(space: Workspace, *, staged: bool, since: str | None, strict: bool) -> list[Finding]:
    versions = Versions(space.layout, staged=staged, since=since)
    if not staged:
        space.look_at_history()
        space.ledger.rebuild()  # Only reading every record shows one that was edited in place.
    # One unstaged file may be missed by several rules.
    found = {
        (f.code, f.file, f.line) if f.code == "partial-commit" else f: f
        for f in _findings(Scene(space, versions))
    }
    graded = (
        finding._replace(severity="error") if strict else finding for finding in found.values()
    )
    return sorted(
        graded, key=lambda finding: (finding.severity, finding.file, finding.line, finding.code)
    )


def _findings(scene: Scene) -> Iterator[Finding]:
    versions, state_file = scene.versions, scene.layout.state_file
    for plan in scene.board.catalog.plans.values():
        if markers := structure.conflict_markers(plan.path, plan.data, versions.old(plan.path)):
            yield from markers
            continue
        before = scene.before(plan)
        yield from ticks.findings(scene, plan, before)
        yield from structure.bad_dates(scene, plan, before)
        if not scene.board.is_retired(plan.path) and not (versions.staged and before is plan):
            yield from structure.duplicate_ids(scene, plan)
    yield from structure.cycles(scene)
    yield from structure.conflict_markers(
        state_file, versions.new(state_file), versions.old(state_file)
    )
    yield from logs.findings(scene)
    yield from derived.findings(scene)
    yield from partial.findings(scene)
