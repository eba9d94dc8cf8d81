"""STATE.md and the daily summaries are up to date."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.history import state_block
from plansync.schedule.plans import Plans
from plansync.schedule.state_text import block_text

STALE_STATE = Code("stale-state", Severity.WARNING)

_FIX = "plansync sync"


def findings(comparison: Comparison) -> Iterator[Finding]:
    if not comparison.must_be_in_sync:
        return
    layout = comparison.layout
    state = layout.read(layout.state_file) or b""
    if _is_block_stale(comparison, state_block.body_in(state)):
        message = "plansync's block is behind the plans and records."
        yield STALE_STATE.at(layout.state_file, _line_of_block(state), message=message, fix=_FIX)
    for day in comparison.snapshot.history.unsummarised_days:
        if not comparison.versions.is_ignored(layout.summary(day)):
            message = "The summary is behind the day's records."
            yield STALE_STATE.at(layout.summary(day), message=message, fix=_FIX)


def _is_block_stale(comparison: Comparison, body: str | None) -> bool:
    if body is None:
        has_records = comparison.snapshot.history.last_sequence != 0
        return has_records and not comparison.versions.is_ignored(comparison.layout.state_file)
    # The block may have been written before or after the edits that are not staged.
    versions_of_plans = [comparison.plans_on_disk]
    if comparison.versions.is_staged:
        versions_of_plans.append(comparison.snapshot.plans)
    return not any(_agrees_with(comparison, body, plans) for plans in versions_of_plans)


def _agrees_with(comparison: Comparison, body: str, plans: Plans) -> bool:
    snapshot = comparison.workspace.snapshot_of_the_files(plans)
    return state_block.says_the_same(body, block_text(snapshot))


def _line_of_block(state: bytes) -> int:
    above, marker, _ = state.partition(state_block.MARKERS.begin.encode())
    if not marker:
        return 1
    return above.count(b"\n") + 1
