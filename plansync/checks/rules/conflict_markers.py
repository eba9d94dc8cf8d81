"""No merge conflict is left in a plan, in STATE.md or in the logs."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity

CONFLICT_MARKERS = Code("conflict-markers", Severity.ERROR)


def findings(comparison: Comparison) -> Iterator[Finding]:
    lines_by_path = {plan.path: comparison.conflicts_in(plan) for plan in comparison.snapshot.plans}
    lines_by_path |= comparison.conflicts_in_own_files
    for path, lines in lines_by_path.items():
        for line in lines:
            yield CONFLICT_MARKERS.at(
                path,
                line,
                message="A merge conflict is not resolved.",
                fix="plansync sync, then resolve by hand what it leaves",
            )
