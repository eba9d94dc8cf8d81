"""Codex CLI."""

from msgspec.structs import replace

from plansync.agents.agent import (
    Agent,
    AgentOutput,
    Hook,
    Rights,
    Stop,
    Usage,
    list_at,
    mapping_at,
    said,
    text_at,
    total_of,
    used,
)
from plansync.core.data import JsonObject

_OVERRIDE = "AGENTS.override.md"


class Codex(Agent):
    name = "codex"
    title = "Codex"
    program = "codex"
    hook = Hook(".codex/hooks.json", ("Stop",))

    def arguments(self, rights: Rights) -> list[str]:
        sandbox = "read-only" if rights.is_read_only else "workspace-write"
        return ["exec", "--json", "--sandbox", sandbox]

    def permissions(self) -> str:
        return "may run any command inside its sandbox"

    def in_words(self, event: JsonObject) -> str:
        item = mapping_at(event, "item")
        if event.get("type") == "item.started" and "command" in item:
            return used("shell", item["command"])
        if event.get("type") != "item.completed":
            return said(text_at(event, "error", "message"))
        edits = [used("edit", text_at(change, "path")) for change in list_at(item, "changes")]
        return "".join(edits) + said(text_at(item, "text"))

    def has_printed(self, event: JsonObject) -> bool:
        return text_at(event, "type").startswith(("thread.", "turn.", "item."))

    def take(self, event: JsonObject, so_far: AgentOutput) -> AgentOutput:
        """Events and items of the type "error" may be mere warnings. A failed turn is not."""
        match event.get("type"):
            case "thread.started":
                return replace(so_far, session=text_at(event, "thread_id"))
            case "item.completed" if text_at(event, "item", "type") == "agent_message":
                return replace(so_far, text=text_at(event, "item", "text"))
            case "error":
                return replace(so_far, retrying=text_at(event, "message"))
            case "item.started":
                return replace(so_far, retrying="")
            case "turn.completed":
                tokens = event.get("usage")
                read = total_of(tokens, "input_tokens")
                usage = Usage(input_tokens=read, output_tokens=total_of(tokens, "output_tokens"))
                return replace(so_far, error=None, usage=usage, is_finished=True)
            case "turn.failed":
                error = text_at(event, "error", "message") or "the turn failed"
                return replace(so_far, error=error, is_finished=True)
        return so_far

    def read_stop(self, event: JsonObject) -> Stop | None:
        return Stop(
            message=text_at(event, "last_assistant_message"),
            session=text_at(event, "session_id"),
            turn=text_at(event, "turn_id"),
        )

    def file_instead_of_agents_md(self, present: set[str]) -> str | None:
        return _OVERRIDE if _OVERRIDE in present else None
