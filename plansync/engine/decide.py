"""What a result means for its task: a duplicate, or a record, an edit and a route."""

from itertools import starmap

from plansync.engine import entries
from plansync.engine.entries import Draft
from plansync.engine.intake import Submission, Target
from plansync.engine.receipts import Receipt, verdict
from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, NoMatch, Note
from plansync.history import records
from plansync.history.rows import Row
from plansync.plans.model import Plan
from plansync.schedule.lost import STEP_KEY_LENGTH
from plansync.schedule.views import Viewer
from plansync.text import count


def locate(viewer: Viewer, target: Target) -> tuple[Plan, int]:
    if hit := viewer.board.locate(target.plan, target.task):
        return hit
    raise NoMatch(f'"{target.task.title}" is no longer in {target.plan}.')


def known_by_id(viewer: Viewer, submission: Submission) -> Row | None:
    if submission.may_be_echo and not submission.data.get("result_id"):
        return None  # A repeated event is known by its content, and so not across a reopen or a new claim.
    known = viewer.board.ledger.result(submission.result_key) if submission.result_key else None
    if (
        submission.result_key and not known
    ):  # Attempts count across worktrees, so their resends must too.
        elsewhere = (note.row for note in viewer.board.notes if note.row.status != "success")
        known = next(
            (
                row
                for row in elsewhere
                if (row.result_id, row.digest) == (submission.result_key, submission.digest)
            ),
            None,
        )
    if known and known.digest != submission.digest:
        message = f"This result_id was used for other content on {known.day}. Give each result its own result_id."
        raise InvalidInput(message, code="result-id-reused", field="result_id")
    return known


def known_by_content(viewer: Viewer, submission: Submission, plan: Plan, index: int) -> Row | None:
    board, status = viewer.board, submission.data["status"]
    standing = board.standing(plan, index)
    if status == "success":
        same = (row for row in standing.successes if row.digest == submission.digest)
        return next(same, None) if plan.tasks[index].is_done else None
    # Without an attempt number, or after a new claim or an unblocking, the same words are news.
    latest = standing.latest
    if not latest or (latest.digest, latest.status) != (submission.digest, status):
        return None
    has_number = (submission.data.get("metadata") or {}).get("attempt") is not None
    tried_again = index in board.claim_entries(plan) or (
        status == "blocked" and board.is_lifted(latest)
    )
    is_here = any(row.id == latest.id for row in board.own_rows(plan, index))
    is_echo = submission.may_be_echo and latest.result_id in (None, submission.result_key)
    return latest if (has_number or is_echo) and is_here and not tried_again else None


def draft(
    space: Workspace, viewer: Viewer, submission: Submission, target: Target
) -> tuple[Draft, list[Note]]:
    plan, index = locate(viewer, target)
    data, standing = submission.data, viewer.board.standing(plan, index)
    warnings = (
        submission.warnings + target.warnings + _state_warnings(viewer, plan, index, data["status"])
    )
    waits_for = _waits_for(viewer, target, standing.block)
    if target.waits_for and all(
        hit and viewer.board.is_done(*hit) for hit in starmap(viewer.board.locate, target.waits_for)
    ):
        outcome = "is offered once more" if waits_for else "now waits for `plansync reopen`"
        warnings.append(
            Note("blocker-done", f"What blocked_by names is done already, so the task {outcome}.")
        )
    record = entries.new_record(
        space, viewer, records.RESULT, plan, index, submission.at, submission.id
    )
    record |= {
        "attempt": max(standing.attempts + 1, (data.get("metadata") or {}).get("attempt") or 0),
        "validation": verdict(warnings),
        "warnings": [note.compact() for note in warnings],
        "evidence_source": "checked" if submission.verify else "claimed",
        "result": data,
    }
    extras = {
        "verify": submission.verify,
        "received": submission.received,
        "waits_for": waits_for,
        "steps": " ".join(
            plan.tasks[step].key[:STEP_KEY_LENGTH]
            for step in [t.index for t in plan.tasks[index].steps]
        ),
        "result_key": submission.result_key,
        "digest": submission.digest,
    }
    record |= {name: value for name, value in extras.items() if value}
    is_success = data["status"] == "success"
    change = (
        entries.plan_change(viewer, plan, index, tick=True, day=submission.at[:10])
        if is_success
        else None
    )
    return Draft(record, change), warnings


def _state_warnings(viewer: Viewer, plan: Plan, index: int, status: str) -> list[Note]:
    notes = []
    if status != "success" and plan.tasks[index].is_done:
        fix = f"If it is not, run `plansync reopen '{viewer.ref(plan, index)}'`."
        notes.append(Note("already-done", "The task is already done, and stays ticked.", fix=fix))
    own_steps = {t.index for t in plan.tasks[index].steps}
    left = [
        child
        for child in [t.index for t in plan.tasks[index].descendants]
        if child not in own_steps and not plan.tasks[child].is_done
    ]
    if status == "success" and left and not plan.tasks[index].is_done:
        notes.append(
            Note(
                "open-children", f"The task has {count(len(left), 'open subtask')}, left unticked."
            )
        )
    return notes


def _waits_for(
    viewer: Viewer, target: Target, earlier_block: Row | None
) -> list[dict[str, object]]:
    """A blocker that is done already frees the task once. Named again, it would free it for ever."""
    spent = {(path, task.key) for path, task in (earlier_block.waits_for if earlier_block else ())}
    if earlier_block and not spent:
        spent = {(path, task.key) for path, task in target.waits_for}
    return [
        {"plan": path, **task._asdict()}
        for path, task in target.waits_for
        if (hit := viewer.board.locate(path, task))
        and not ((path, task.key) in spent and viewer.board.is_done(*hit))
    ]


def route(viewer: Viewer, status: str, attempt: int) -> str:
    if status == "failure":
        return "escalate" if attempt >= viewer.board.config.max_attempts else "retry"
    return "next" if status == "success" else "reorder"


def receipt(
    viewer: Viewer,
    outcome: str,
    status: str,
    attempt: int,
    hit: tuple[Plan, int] | None,
    warnings: list[Note],
    *,
    keeps_to_plan: bool,
) -> Receipt:
    return Receipt(
        outcome,
        verdict(warnings),
        status,
        route(viewer, status, attempt),
        plan=hit[0].path if hit else None,
        task=viewer.task(*hit) if hit else None,
        attempt=attempt,
        warnings=warnings,
        feedback=viewer.feedback(*hit) if hit and status == "failure" else None,
        next=viewer.first_ready(hit[0] if hit and keeps_to_plan else None),
    )
