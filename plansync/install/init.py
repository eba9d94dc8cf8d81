"""Setting a project up, and undoing that."""

import os
import shutil
from importlib.resources import files as package_files
from typing import NamedTuple

from plansync import config
from plansync.engine import derive, session
from plansync.engine.workspace import Workspace
from plansync.errors import Note
from plansync.git.repository import Repository
from plansync.install import claude_code as claude_settings
from plansync.install import hook, instructions, merging
from plansync.install.edits import Edits
from plansync.schedule.board import Board
from plansync.storage import files

_AGENTS = "AGENTS.md"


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


def init(space: Workspace, *, agents: bool, claude_code: bool) -> Setup:
    edits, layout = Edits(space.layout.root), space.layout
    if claude_code:  # First, because it is the one step that can refuse.
        edits.edit(claude_settings.SETTINGS, claude_settings.add)
    if agents:
        edits.edit(
            _AGENTS, lambda text: instructions.MARKERS.write(text, instructions.INSTRUCTIONS)
        )
    if (agents or claude_code) and not shutil.which("plansync"):
        edits.warn(
            "not-on-path", "Agents will not find the plansync command.", "Put it on their PATH."
        )
    if not os.path.lexists(layout.absolute(config.FILE_NAME)):
        edits.edit(
            config.FILE_NAME,
            lambda _: (package_files("plansync.install") / "settings.toml").read_text("utf-8"),
        )
    with session.writing(space) as notes:
        board = space.look().board
        changed, warnings = derive.refresh(space, board.catalog)
    _add_git_parts(edits, space, board)
    if not board.catalog.plans:
        edits.warn(
            "no-plan",
            "No plan was found.",
            "Create PLAN.md, or list yours under `plans` in plansync.toml.",
        )
    plans = [
        FoundPlan(
            board.catalog.places[path].id, path, *board.progress(plan), board.is_retired(path)
        )
        for path, plan in board.catalog.plans.items()
    ]
    started = {
        plan.path
        for plan in plans
        if plan.done or plan.retired or space.ledger.plan(plan.path).counts.executed
    }
    untouched = [plan.id for plan in plans if plan.total and plan.path not in started]
    unreadable = [error.note for error in board.catalog.unreadable.values()]
    return Setup(
        plans, untouched, changed + edits.changed, notes + warnings + unreadable + edits.warnings
    )


def _add_git_parts(edits: Edits, space: Workspace, board: Board) -> None:
    layout, repository = space.layout, Repository.around(space.layout.root)
    if not repository:
        edits.warn(
            "no-git",
            "This is not a git repository, so no hook was added.",
            "Run init again after `git init`.",
        )
        return
    merging.add(edits, repository, space.config, board.catalog.plans)
    hook.add(edits, repository)
    if repository.ignored([f"{layout.day(space.today())}/a.yaml"]):
        message = f"git ignores {layout.logs}/, so records will not be committed."
        edits.warn(
            "logs-ignored",
            message,
            f"Add the line !/{layout.logs}/ to .gitignore, or set logs_dir.",
        )


def remove(space: Workspace) -> Setup:
    edits = Edits(space.layout.root)
    edits.edit(claude_settings.SETTINGS, claude_settings.remove)
    if edits.changed:
        files.remove_if_empty(space.layout.absolute(os.path.dirname(claude_settings.SETTINGS)))
    edits.edit(_AGENTS, instructions.MARKERS.remove)
    if repository := Repository.around(space.layout.root):
        merging.remove(edits, repository, keep_driver=hook.remove(edits, repository))
    return Setup([], [], edits.changed, edits.warnings)
