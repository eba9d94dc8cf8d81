"""Setting a project up, and undoing that."""

import os
from collections.abc import Collection
from typing import NamedTuple

from plansync import config
from plansync.engine.workspace import Workspace
from plansync.engine.writing import open_transaction
from plansync.errors import Note
from plansync.git.repository import Repository
from plansync.install import agent_parts, hook, merging, settings
from plansync.install.edits import Edits
from plansync.plans.model import Plan
from plansync.schedule.snapshot import Snapshot


class FoundPlan(NamedTuple):
    id: str
    path: str
    done: int
    total: int
    retired: bool


class Setup(NamedTuple):
    plans: list[FoundPlan]
    untouched: list[str]  # The ids of live plans with no tick and no record.
    changed: list[str]
    warnings: list[Note]


def init(workspace: Workspace, *, agents: bool, hooks: Collection[str], companions: bool) -> Setup:
    edits = Edits(workspace)
    agent_parts.add(edits, workspace.layout, instructions=agents, hooks=hooks)
    if not os.path.lexists(workspace.layout.absolute(config.FILE_NAME)):
        edits.edit(config.FILE_NAME, lambda _: settings.commented_settings())
    if companions:
        edits.edit(config.FILE_NAME, lambda text: settings.with_setting(text, "companions", "true"))
        workspace.config = workspace.config._replace(companions=True)
    with open_transaction(workspace) as transaction:
        snapshot = transaction.snapshot()
        transaction.needs_deriving = True
        transaction.touched_plans = None
    _add_git_parts(edits, workspace, snapshot)

    plans = snapshot.plans
    if not plans:
        fix = "Create PLAN.md, or list yours under `plans` in plansync.toml."
        edits.warn("no-plan", "No plan was found.", fix)
    unreadable = [error.note for error in plans.unreadable.values()]
    return Setup(
        plans=[_found_plan(snapshot, plan) for plan in plans],
        untouched=[plans.id_of(plan) for plan in plans if _is_untouched(snapshot, plan)],
        changed=list(dict.fromkeys(transaction.derived.changed + edits.changed)),
        warnings=transaction.all_warnings + unreadable + edits.warnings,
    )


def remove(workspace: Workspace) -> Setup:
    layout = workspace.layout
    edits = Edits(workspace)
    agent_parts.remove(edits, layout)
    if repository := Repository.around(layout.root):
        is_still_in_use = hook.remove(edits, repository)
        merging.remove(edits, repository, keep_driver=is_still_in_use)
    return Setup(plans=[], untouched=[], changed=edits.changed, warnings=edits.warnings)


def _add_git_parts(edits: Edits, workspace: Workspace, snapshot: Snapshot) -> None:
    layout = workspace.layout
    repository = Repository.around(layout.root)
    if repository is None:
        message = "This is not a git repository, so no hook was added."
        edits.warn("no-git", message, "Run init again after `git init`.")
        return
    merging.add(edits, repository, workspace.config, [plan.path for plan in snapshot.plans])
    hook.add(edits, repository)
    sample_record = f"{layout.day(workspace.clock.today())}/a.yaml"
    if repository.ignored([sample_record]):
        message = f"git ignores {layout.logs}/, so records will not be committed."
        fix = f"Add the line !/{layout.logs}/ to .gitignore, or set logs_dir."
        edits.warn("logs-ignored", message, fix)


def _found_plan(snapshot: Snapshot, plan: Plan) -> FoundPlan:
    progress = snapshot.progress(plan)
    return FoundPlan(
        id=snapshot.plans.id_of(plan),
        path=plan.path,
        done=progress.done,
        total=progress.total,
        retired=snapshot.is_retired(plan),
    )


def _is_untouched(snapshot: Snapshot, plan: Plan) -> bool:
    progress = snapshot.progress(plan)
    if progress.done or not progress.total or snapshot.is_retired(plan):
        return False
    totals = [snapshot.history.totals_of_life(life.id) for life in snapshot.lives.of(plan)]
    return not any(part.counters.executed for part in totals)
