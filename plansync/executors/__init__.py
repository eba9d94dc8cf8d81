"""The coding agents that plansync knows, one module each: their output, hooks and command line."""

from plansync.executors.agent import Agent
from plansync.executors.claude_code import ClaudeCode
from plansync.executors.codex import Codex
from plansync.executors.copilot import Copilot
from plansync.executors.gemini import Gemini
from plansync.executors.opencode import OpenCode
from plansync.text import JsonObject

AGENTS: dict[str, Agent] = {
    agent.name: agent for agent in (Copilot(), Codex(), OpenCode(), Gemini(), ClaudeCode())
}
BY_PROGRAM = {agent.program: agent for agent in AGENTS.values()}
WITH_HOOKS = {name: agent for name, agent in AGENTS.items() if agent.hook}


def author_of(event: JsonObject) -> Agent | None:
    """The agent whose output this is a part of."""
    return next((agent for agent in AGENTS.values() if agent.has_printed(event)), None)
