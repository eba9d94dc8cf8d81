"""What `next` and `status` warn of: a doubtful reading, old plans, and tasks that have gone."""

import json
import shlex
from collections.abc import Iterator

from msgspec import Struct

from plansync import frameworks
from plansync.core.errors import Note
from plansync.core.secrets import Scrubber
from plansync.core.text import count, one_line, slug
from plansync.plans.match import Query
from plansync.plans.model import Plan
from plansync.records.history import RecordedPlan
from plansync.records.rows import Row, TaskAddress, in_order
from plansync.state.peers import Claim
from plansync.state.plan_files import Plans
from plansync.state.snapshot import Snapshot
from plansync.state.task_records import TaskHistory

# What may make the order wrong, or hide work. `next` and `status` warn of these.

UNKNOWN_DEPENDENCY = "unknown-dependency"
UNCLOSED_FENCE = "unclosed-fence"
UNREAD_WORK = "unread-work"
_MAX_IDS_NAMED = 5
_MAX_PLANS_NAMED = 3


class Doubt(Struct, frozen=True):
    """Something in a plan that may not read as its author meant."""

    code: str
    line: int  # From 1.
    message: str
    fix: str


def warnings_about_order(snapshot: Snapshot) -> list[Note]:
    warnings = [error.note for error in snapshot.plans.unreadable.values()]
    for plan in snapshot.schedule.open_plans:
        for name in snapshot.schedule.unknown_plan_dependencies(plan):
            message = f'{plan.path} depends on "{name}", which names no plan.'
            warnings.append(Note(UNKNOWN_DEPENDENCY, message))
    for plan in snapshot.progress.live_plans:
        for doubt in _unclosed_fences(plan):
            message = f"{plan.path}:{doubt.line}: {doubt.message}"
            warnings.append(Note(doubt.code, message, fix="Close it."))
    unread = [note for plan in snapshot.progress.live_plans for note in notes_on_unread_work(plan)]
    for pattern in snapshot.plans.patterns_that_find_nothing():
        message = f"{json.dumps(pattern)} in plansync.toml finds no markdown file."
        warnings.append(Note("unused-pattern", message, fix='A folder\'s is like "docs/*.md".'))
    return warnings + unread[:_MAX_PLANS_NAMED] + snapshot.plans.files.warnings


def warnings_about_files(plans: Plans) -> list[Note]:
    paths = plans.overlooked()
    if not paths:
        return []
    message = f"Not read as a plan: {', '.join(paths)}."
    fix = f"Put `{plans.line_that_adds(paths)}` in plansync.toml, or the same under `exclude`."
    return [Note("overlooked-plan", message, fix=fix)]


def notes_on_unread_work(plan: Plan) -> list[Note]:
    return [
        Note(
            doubt.code,
            f"{plan.path}:{doubt.line}: {doubt.message}",
            fix=f"{doubt.fix[0].upper()}{doubt.fix[1:]}.",
        )
        for doubt in _unread_work(plan)
    ]


def _unread_work(plan: Plan) -> Iterator[Doubt]:
    line = plan.outline.unread
    if line is None or plan.outline.says_finished is not None:
        return
    words = one_line(Scrubber().text(plan.lines[line]), 60)
    fix = "write it like `- [ ] Add login`"
    if plan.outline.can_be_adopted:
        fix = f"give it a box with `plansync adopt {shlex.quote(plan.path)}`"
    message = f'"{words}" looks like open work, but is no task.'
    yield Doubt(UNREAD_WORK, line + 1, message, f"{fix}, or end it with `(later)`")


def doubts_about(snapshot: Snapshot, plan: Plan) -> Iterator[Doubt]:
    """For `check`."""
    yield from _unclosed_fences(plan)
    yield from _unread_work(plan)
    if plan in snapshot.schedule.open_plans:
        yield from _unknown_plans(snapshot, plan)
        yield from _unknown_tasks(snapshot, plan)


def line_of_depends_on(plan: Plan) -> int:
    for number, line in enumerate(plan.lines, 1):
        if line.startswith("depends"):
            return number
    return 1


def _unclosed_fences(plan: Plan) -> Iterator[Doubt]:
    outline = plan.outline
    if outline.unclosed is not None and outline.unclosed_hides_tasks:
        message = "This code fence or comment never closes, and hides the tasks below it."
        yield Doubt(UNCLOSED_FENCE, outline.unclosed + 1, message, fix="close it")


def _unknown_plans(snapshot: Snapshot, plan: Plan) -> Iterator[Doubt]:
    for name in snapshot.schedule.unknown_plan_dependencies(plan):
        message = f'"{name}" in depends_on names no plan, so it holds nothing up.'
        fix = "correct it; plansync metrics --level plan lists the plans"
        yield Doubt(UNKNOWN_DEPENDENCY, line_of_depends_on(plan), message, fix)


def _unknown_tasks(snapshot: Snapshot, plan: Plan) -> Iterator[Doubt]:
    if not plan.outline.has_unknown_dependencies:
        return
    for task in snapshot.progress.open_tasks(plan):
        if task.unknown_dependencies:
            ids = ", ".join(task.unknown_dependencies[:_MAX_IDS_NAMED])
            message = f"This task depends on {ids}, but no task in its plan has such an id."
            fix = "correct it; plansync tasks lists the ids"
            yield Doubt(UNKNOWN_DEPENDENCY, task.line + 1, message, fix)


# Plans that nobody seems to have begun. Some frameworks leave finished plans looking so.


def untouched_plans(snapshot: Snapshot) -> list[Plan]:
    """The live plans with no tick, no record and no claim, in any worktree."""
    return [plan for plan in snapshot.progress.plans_with_tasks if _is_untouched(snapshot, plan)]


def _is_untouched(snapshot: Snapshot, plan: Plan) -> bool:
    if plan.outline.has_ticks or snapshot.progress.of(plan).done or snapshot.plan_records.of(plan):
        return False
    return not (snapshot.records.kept_open(plan) or snapshot.claims.is_any_held(plan))


def warnings_about_old_plans(snapshot: Snapshot) -> list[Note]:
    owners = [frameworks.owner_of(plan.path) for plan in untouched_plans(snapshot)]
    doubtful = [owner for owner in owners if owner.leaves_boxes_open]
    if len(doubtful) <= 1:
        return []
    message = (
        f"{len(doubtful)} plans show no sign of work, but {doubtful[0].name} leaves the boxes of "
        "a finished plan open. The newest is offered first."
    )
    fix = "`plansync close --untouched --dry-run` lists them; close those that are finished."
    return [Note("untouched-plans", message, fix=fix)]


# The claims, blocks and escalations whose tasks have left their plans. None may go unnoticed.

_MAX_LISTED = 10


class Stuck(Struct, frozen=True):
    """A task that was blocked or escalated when it went."""

    ref: str
    state: str
    latest: Row


def ref_of(plan_id: str, task_id: str | None, key: str) -> str:
    """It has the whole key, so it is no ref of a task that is there."""
    return f"{plan_id}#{slug(task_id or '') or 'task'}-{key}"


def has_the_title(address: TaskAddress | None, name: str) -> bool:
    query = Query(name)
    return address is not None and address.task.key in (query.key, query.whole_key)


def gone_claims(snapshot: Snapshot) -> list[Claim]:
    """Those in plans that were replaced or retired are of no interest."""
    claims = []
    for claim in snapshot.claims.without_a_task:
        path, version = claim.address.plan, claim.address.version
        plan = snapshot.plan_records.plan_at(path, version)
        is_over = (
            snapshot.progress.is_retired(plan) if plan else snapshot.plans.get(path) is not None
        )
        if not is_over:
            claims.append(claim)
    return claims


def gone_and_stuck(snapshot: Snapshot) -> list[Stuck]:
    plan_records = snapshot.plan_records
    stuck: list[Stuck] = []
    for plan in snapshot.progress.live_plans:
        stuck += _stuck_in(snapshot, plan_records.of(plan), plan_records.last_restart(plan))
    for recorded in plan_records.gone:
        closing = plan_records.closing_of([recorded])
        # With other titles since its closing, it may have been live again.
        was_closed = closing is not None and closing.version.titles == recorded.version.titles
        is_over = was_closed or plan_records.was_replaced(recorded)
        if not (is_over or recorded.path in snapshot.plans.unreadable):
            stuck += _stuck_in(snapshot, [recorded], restart=None)
    return stuck


def _stuck_in(
    snapshot: Snapshot, recorded: list[RecordedPlan], restart: Row | None
) -> Iterator[Stuck]:
    history = snapshot.history
    still_open = [row for plan in recorded for row in history.still_open(plan.key)]
    for latest in in_order(row for row in still_open if row.is_result):
        task = latest.task
        if task is None or snapshot.records.task_of(latest):
            continue
        rows = [row for plan in recorded for row in history.rows_with_title(plan.key, task.key)]
        if task.twin:
            rows = [row for row in rows if row.task == task]
        then = TaskHistory.of([*rows, restart] if restart else rows)
        ref = ref_of(latest.plan_id, task.id, task.key)
        if then.latest != latest:
            continue
        if then.attempts >= snapshot.config.max_attempts:
            yield Stuck(ref, "escalated", latest)
        elif then.block and not snapshot.progress.blockers_of(then.block).are_done:
            yield Stuck(ref, "blocked", latest)


def warnings_about_gone_tasks(snapshot: Snapshot) -> list[Note]:
    warnings = []
    for claim in gone_claims(snapshot):
        command = f"plansync release {shlex.quote(claim.ref or claim.address.task.title)}"
        warnings.append(_warning(claim.address, f"is claimed by {claim.holder}", command))
    for stuck in gone_and_stuck(snapshot):
        latest = stuck.latest
        assert latest.address
        what = f"is {stuck.state} ({latest.reason or 'no reason given'})"
        warnings.append(_warning(latest.address, what, f"plansync reopen {shlex.quote(stuck.ref)}"))
    if unlisted := len(warnings[_MAX_LISTED:]):
        message = f"The same is true of {count(unlisted, 'more task')}."
        warnings[_MAX_LISTED:] = [Note("task-gone", message, fix="Dismiss these to see them.")]
    return warnings


def _warning(address: TaskAddress, what: str, command: str) -> Note:
    title = one_line(address.task.title, 80)
    message = f'"{title}" {what}, but is no longer in {address.plan}.'
    fix = f"Put it back, or `plansync move` a plan that has moved. `{command}` dismisses this."
    return Note("task-gone", message, fix=fix)
