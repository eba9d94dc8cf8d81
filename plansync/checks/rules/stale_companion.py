"""The frameworks' own files can be read, and with `companions` they agree with the plans."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.schedule import project_files

STALE_COMPANION = Code("stale-companion", Severity.WARNING)
UNREADABLE_COMPANION = Code(project_files.UNREADABLE_COMPANION, Severity.WARNING)


def findings(comparison: Comparison) -> Iterator[Finding]:
    workspace = comparison.workspace
    if workspace.config.companions and comparison.must_be_in_sync:
        from plansync.engine.companions import update_for

        # The companions are read from the disk, so the plans must be too.
        snapshot = workspace.snapshot_of_the_files(comparison.plans_on_disk)
        plans = [plan for plan in snapshot.plans if not comparison.conflicts_in(plan)]
        update = update_for(plans, snapshot, comparison.layout, workspace.clock.now())
        for rewrite in update.rewrites:
            message = "It is missing." if rewrite.before is None else "It disagrees with the plans."
            yield STALE_COMPANION.at(rewrite.path, message=message, fix="plansync sync")

    snapshot = comparison.snapshot
    snapshot.verdicts.in_order(snapshot.live_plans)  # This reads all that `next` would.
    for path, problem in snapshot.plans.files.problems.items():
        # The hook must not repeat itself at every commit.
        if path in comparison.versions.changed or not comparison.versions.is_staged:
            message = f"It was not understood: {problem}."
            yield UNREADABLE_COMPANION.at(path, message=message, fix="mend it")
