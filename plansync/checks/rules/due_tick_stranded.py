"""Every due tick still has its task."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.schedule.due import STRANDED

DUE_TICK_STRANDED = Code(STRANDED, Severity.WARNING)


def findings(comparison: Comparison) -> Iterator[Finding]:
    due = comparison.workspace.due_in(comparison.snapshot.plans)
    if due is None:
        return
    versions = comparison.versions
    for row, path, warning in due.stranded:
        is_news = path in versions.changed or row in comparison.new_rows
        if is_news or not versions.is_staged:  # The hook must not repeat itself.
            yield DUE_TICK_STRANDED.at(path, message=warning.message, fix=warning.fix or "")
