"""It is clear what has become of a plan that left its path."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity

PLAN_MOVED = Code("plan-moved", Severity.WARNING)


def findings(comparison: Comparison) -> Iterator[Finding]:
    versions = comparison.versions
    for move in comparison.snapshot.lives.possible_moves:
        # The hook must not repeat itself at every commit.
        if not versions.is_staged or move.life.path in versions.changed:
            yield PLAN_MOVED.at(move.plan.path, message=move.message, fix=f"if so, {move.command}")
