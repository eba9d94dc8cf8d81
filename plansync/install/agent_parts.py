"""Setting up a project's coding agents: their stop hooks and their instructions."""

import os
import shutil
from collections.abc import Collection
from functools import partial

from plansync import executors
from plansync.executors.agent import Agent
from plansync.install.edits import Edits
from plansync.install.instructions import INSTRUCTIONS, MARKERS
from plansync.install.stop_hooks import HookSettings
from plansync.storage import files
from plansync.storage.layout import Layout

_AGENTS_FILE = "AGENTS.md"


def add(edits: Edits, layout: Layout, *, instructions: bool, hooks: Collection[str]) -> None:
    """`hooks` are the names of agents."""
    for settings in _hook_settings(hooks):  # First, because this is the one step that can refuse.
        edits.edit(settings.path, settings.add)
    if instructions:
        edits.edit(_AGENTS_FILE, lambda text: MARKERS.write(text, INSTRUCTIONS))
        for agent, path in _other_instruction_files(layout).items():
            edits.edit(path, partial(_reaching, agent))
    if (instructions or hooks) and not shutil.which("plansync"):
        message = "Agents will not find the plansync command."
        edits.warn("not-on-path", message, "Put it on their PATH.")


def remove(edits: Edits, layout: Layout) -> None:
    for path in (*_other_instruction_files(layout).values(), _AGENTS_FILE):
        edits.edit(path, MARKERS.remove)
    for settings in _hook_settings(executors.WITH_HOOKS):
        edits.edit(settings.path, settings.remove)
        folder = os.path.dirname(settings.path)
        while folder and settings.path in edits.changed:
            files.remove_if_empty(layout.absolute(folder))
            folder = os.path.dirname(folder)


def _hook_settings(names: Collection[str]) -> list[HookSettings]:
    agents = [executors.AGENTS[name] for name in names]
    return [HookSettings(agent.name, agent.hook) for agent in agents if agent.hook]


def _other_instruction_files(layout: Layout) -> dict[Agent, str]:
    """Of the agents that the project uses, and that would pass AGENTS.md over."""
    present = {*layout.names(""), *(f".claude/{name}" for name in layout.names(".claude"))}
    agents_file = os.path.realpath(layout.absolute(_AGENTS_FILE))
    other_files = {}
    for agent in executors.AGENTS.values():
        path = agent.file_instead_of_agents_md(present)
        if path and os.path.realpath(layout.absolute(path)) != agents_file:
            other_files[agent] = path
    return other_files


def _reaching(agent: Agent, text: str) -> str:
    if agent.import_line is None:
        return MARKERS.write(text, INSTRUCTIONS)
    if {f"@{_AGENTS_FILE}", f"@./{_AGENTS_FILE}"} & set(text.split()):
        return text
    return MARKERS.write(text, f"{agent.import_line}\n")
