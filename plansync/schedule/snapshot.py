"""Working out what STATE.md should say, from the plans and records alone."""

from plansync.history import state_block
from plansync.history.state_block import (
    LABEL_BYTES,
    MAX_STAGES,
    MAX_TROUBLES,
    REASON_BYTES,
    TITLE_BYTES,
    Snapshot,
    literal,
)
from plansync.plans.model import Plan
from plansync.schedule.stages import Stages
from plansync.schedule.views import Viewer
from plansync.scrub import Scrubber
from plansync.text import count, digest


def snapshot(viewer: Viewer) -> Snapshot:
    board, ledger = viewer.board, viewer.board.ledger
    progress = {plan.path: board.progress(plan) for plan in board.live if plan.outline.tally}
    open_by_plan = {
        digest(path, 6): total - done for path, (done, total) in progress.items() if done < total
    }
    troubles = sorted(
        (-latest.sequence, plan.path, index, trouble)
        for plan in board.live
        for index in board.troubled(plan)
        if (trouble := board.trouble(plan, index))
        and (latest := board.standing(plan, index).latest)
    )
    latest, newest = ledger.latest, (0.0, 0, "")
    if latest and latest.task:
        when = latest.at[:16].replace("T", " ")
        newest = (
            *latest.instant,
            f"{latest.status}, {literal(latest.task.title, TITLE_BYTES)} ({when})",
        )
    return Snapshot(
        ledger.totals,
        ledger.fingerprint,
        (len(progress) - len(open_by_plan), len(progress), len(board.retired)),
        open_by_plan,
        _shown_stages(Stages(board).progress(), viewer.scrubber),
        {
            -key: _trouble_line(viewer, board.catalog.plans[path], i, state)
            for key, path, i, state in troubles[:MAX_TROUBLES]
        },
        len(troubles),
        newest,
    )


def state_body(viewer: Viewer) -> str:
    return state_block.render(snapshot(viewer), viewer.board.config.logs_dir)


def _shown_stages(
    found: dict[str, tuple[int, int]], scrubber: Scrubber
) -> dict[str, tuple[int, ...]]:
    """The last stages by name and the rest as one. The choice ignores progress, so branches agree on it."""
    folded = len(found) - MAX_STAGES + 1 if len(found) > MAX_STAGES else 0
    shown: dict[str, tuple[int, ...]] = {}
    for number, (name, (done, total)) in enumerate(found.items()):
        label = (
            f"{folded} earlier stages"
            if number < folded
            else literal(scrubber.keys(name), LABEL_BYTES)
        )
        # GSD would read a row that opens with one of its field names.
        label += " (1)" if label.lower() in ("plan", "phase", "status", "progress") else ""
        before = shown.get(label, (0, 0))
        shown[label] = before[0] + done, before[1] + total
    return shown


def _trouble_line(viewer: Viewer, plan: Plan, index: int, state: str) -> str:
    standing = viewer.board.standing(plan, index)
    attempts = "" if state == "blocked" else f", {count(standing.attempts, 'attempt')}"
    ref = viewer.ref(plan, index)
    where = f" (`{ref}`)" if len(ref) <= 64 else ""
    reason = literal(standing.reason(state), REASON_BYTES)
    return f"**{state}**{attempts}: {literal(viewer.title(plan, index), TITLE_BYTES)}{where} — {reason}"
