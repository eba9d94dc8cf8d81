"""A task with a recorded success is still ticked."""

import os
from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import PARTIAL_COMMIT, Code, Finding, Severity, unstaged
from plansync.plans.follow import is_done_in
from plansync.plans.model import Task
from plansync.schedule.lost import LostTick, lost_ticks
from plansync.text import shell_word

LOST_TICK = Code("lost-tick", Severity.ERROR)


def findings(comparison: Comparison) -> Iterator[Finding]:
    for plan in comparison.live_plans:
        for lost in lost_ticks(comparison.snapshot, plan):
            if comparison.includes(lost.success) and not comparison.is_being_written(lost.task):
                yield _finding(comparison, lost)


def _finding(comparison: Comparison, lost: LostTick) -> Finding:
    task = lost.task
    path = task.plan.path
    line = comparison.line_of_box(task)
    name = comparison.name_of(task)
    if _may_be_unstaged(comparison, task):
        return unstaged(path, f"{name} has a recorded success, but its tick is not staged.")
    if branch := _branch_with_the_tick(comparison, lost):
        return PARTIAL_COMMIT.at(
            path,
            line,
            message=f"{name} has a record here, but its tick is only in {branch}.",
            fix=f"merge or apply {shell_word(branch)}",
        )
    ref = comparison.ref_of(task)
    return LOST_TICK.at(
        path,
        line,
        message=f"{name} succeeded on {lost.success.logged_on}, but its box is open.",
        fix=f"plansync sync --restore; or, if it is not done, plansync reopen {ref}",
    )


def _may_be_unstaged(comparison: Comparison, task: Task) -> bool:
    if is_done_in(comparison.plans_on_disk.get(task.plan.path), task.identity):
        return True
    # While the pre-commit framework runs, it hides unstaged ticks, but not ignored records.
    versions = comparison.versions
    may_be_hidden = (
        versions.is_staged
        and "PRE_COMMIT" in os.environ
        and versions.is_ignored(comparison.layout.executions)
    )
    return may_be_hidden and not _was_ticked_in_the_base(comparison, task)


def _branch_with_the_tick(comparison: Comparison, lost: LostTick) -> str | None:
    """An untracked record stays behind when its tick is stashed, or the branch is switched."""
    is_committed = comparison.versions.old(comparison.path_of(lost.success)) is not None
    if is_committed or _was_ticked_in_the_base(comparison, lost.task) or not lost.success.task:
        return None
    path = lost.task.plan.path
    for branch, data in comparison.versions.on_other_branches(path).items():
        if is_done_in(comparison.parse_other_version(path, data), lost.success.task):
            return branch
    return None


def _was_ticked_in_the_base(comparison: Comparison, task: Task) -> bool:
    return is_done_in(comparison.before(task.plan), task.identity)
