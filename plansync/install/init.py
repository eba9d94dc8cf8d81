"""Setting a project up, and undoing that."""

import json
import os
from collections.abc import Collection
from functools import partial
from importlib import resources
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.upkeep import PULL_REQUESTS_HINT
from plansync.commands.usual_check import usual_check
from plansync.commands.workspace import Workspace
from plansync.commands.writing import open_transaction
from plansync.core.errors import Note, UsageError
from plansync.core.git import Repository, require_a_recent_git
from plansync.core.settings import SETTINGS_FILE, BranchWrites
from plansync.core.settings_text import with_setting
from plansync.install import merging
from plansync.install.agent_setup import remove_from_agents, set_up_agents
from plansync.install.edits import Edits
from plansync.install.git_hook import add_hook, remove_hook
from plansync.install.github import Workflow
from plansync.plans.model import Plan
from plansync.state.snapshot import Snapshot
from plansync.state.warnings import warnings_about_files

# Changing one setting in plansync.toml, and nothing else in that file.


def commented_settings(root: str) -> str:
    text = resources.files("plansync.install").joinpath("settings.toml").read_text("utf-8")
    return text.replace('"make test"', f'"{usual_check(root) or "make test"}"')


# Setting a project up, and undoing that.


class FoundPlan(Struct, frozen=True):
    id: str
    path: str
    done: int
    total: int
    retired: bool


class Setup(Struct, frozen=True):
    plans: list[FoundPlan]
    untouched: list[str]  # The ids of live plans with no tick and no record.
    changed: list[str]
    warnings: list[Note]


class Wishes(Struct, frozen=True):
    """What to set up beyond the usual."""

    instructions: bool
    hooks: Collection[str]  # The names of agents.
    companions: bool
    pull_requests: bool
    install_from: str | None


def init(workspace: Workspace, wishes: Wishes) -> Setup:
    edits = Edits(workspace)
    workflow = None
    if wishes.pull_requests:
        workflow = Workflow.for_project(workspace, wishes.install_from)
    elif wishes.install_from:
        raise UsageError("--install-from goes with --pull-requests.")
    seconds = workspace.config.verify.timeout + workspace.config.lock_timeout
    set_up_agents(
        edits,
        workspace.layout,
        instructions=wishes.instructions,
        hooks=wishes.hooks,
        seconds=seconds,
    )
    if not os.path.lexists(workspace.layout.absolute(SETTINGS_FILE)):
        edits.edit(SETTINGS_FILE, lambda _: commented_settings(workspace.layout.root))
    if wishes.companions:
        _change_settings(edits, workspace, companions=True)
    if workflow:
        mode = BranchWrites.RECORDS
        _change_settings(edits, workspace, branch_writes=mode, default_branch=workflow.branch)
        workflow.add(edits)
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
        changed=list(dict.fromkeys(transaction.also_changed + edits.changed)),
        warnings=transaction.warnings + unreadable + edits.warnings + warnings_about_files(plans),
    )


def remove(workspace: Workspace) -> Setup:
    layout = workspace.layout
    edits = Edits(workspace)
    remove_from_agents(edits, layout)
    if repository := Repository.around(layout.root):
        is_still_in_use = remove_hook(edits, repository)
        merging.remove(edits, repository, keep_driver=is_still_in_use)
    return Setup(plans=[], untouched=[], changed=edits.changed, warnings=edits.warnings)


def _change_settings(edits: Edits, workspace: Workspace, **values: Any) -> None:
    for key, value in values.items():
        in_toml = json.dumps(value, ensure_ascii=False)
        edits.edit(SETTINGS_FILE, partial(with_setting, key=key, value=in_toml))
    workspace.config = replace(workspace.config, **values)


def _add_git_parts(edits: Edits, workspace: Workspace, snapshot: Snapshot) -> None:
    layout = workspace.layout
    repository = Repository.around(layout.root)
    if repository is None:
        message = "This is not a git repository, so no hook was added."
        edits.warn("no-git", message, "Run init again after `git init`.")
        return
    require_a_recent_git()
    if not merging.is_named_in_attributes(layout):
        merging.ignore_refused_input(edits, repository, layout)
    merging.add(edits, repository, workspace.config, [plan.path for plan in snapshot.plans])
    add_hook(edits, repository)
    if workspace.config.branch_writes is BranchWrites.ALL and repository.text("remote"):
        edits.warnings.append(PULL_REQUESTS_HINT)
    sample_record = f"{layout.day(workspace.clock.today())}/a.yaml"
    if repository.ignored([sample_record]):
        message = f"git ignores {layout.logs}/, so records will not be committed."
        fix = f"Add the line !/{layout.logs}/ to .gitignore, or set logs_dir."
        edits.warn("logs-ignored", message, fix)


def _found_plan(snapshot: Snapshot, plan: Plan) -> FoundPlan:
    progress = snapshot.progress.of(plan)
    return FoundPlan(
        id=snapshot.plans.id_of(plan),
        path=plan.path,
        done=progress.done,
        total=progress.total,
        retired=snapshot.progress.is_retired(plan),
    )


def _is_untouched(snapshot: Snapshot, plan: Plan) -> bool:
    progress = snapshot.progress.of(plan)
    if progress.done or not progress.total or snapshot.progress.is_retired(plan):
        return False
    return not any(part.counters.executed for part in snapshot.records.totals_of(plan))
