"""A plan's dependencies name something, and no open fence hides its tasks."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.schedule import doubts

UNKNOWN_DEPENDENCY = Code(doubts.UNKNOWN_DEPENDENCY, Severity.WARNING)
UNCLOSED_FENCE = Code(doubts.UNCLOSED_FENCE, Severity.WARNING)

_CODES = {code.name: code for code in (UNKNOWN_DEPENDENCY, UNCLOSED_FENCE)}


def findings(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.plans_worth_a_reminder:
        for doubt in doubts.doubts_about(comparison.snapshot, plan):
            yield _CODES[doubt.code].at(plan.path, doubt.line, message=doubt.message, fix=doubt.fix)
