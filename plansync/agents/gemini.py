"""Gemini CLI."""

import re

from msgspec.structs import replace

from plansync.agents.agent import (
    Agent,
    AgentOutput,
    Hook,
    Rights,
    Stop,
    Usage,
    mapping_at,
    text_at,
    total_of,
    used,
)
from plansync.core.data import JsonObject

_NOT_LOGGED_IN = 41
_DENIAL = re.compile("denied|policy|requires user confirmation", re.IGNORECASE)


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    hook = Hook(
        ".gemini/settings.json", ("AfterAgent",), send_back="deny", timeout_units_per_second=1000
    )
    import_line = "@./AGENTS.md"

    def arguments(self, rights: Rights) -> list[str]:
        """With the format "json", all the messages of a run would be joined without a break."""
        rules = [f"--allowed-tools=run_shell_command({command})" for command in rights.commands]
        mode = "default" if rights.is_read_only else "auto_edit"
        return ["--output-format", "stream-json", "--skip-trust", f"--approval-mode={mode}", *rules]

    def in_words(self, event: JsonObject) -> str:
        if event.get("type") == "tool_use":
            return "\n" + used(text_at(event, "tool_name"), event.get("parameters"))
        return text_at(event, "content") if event.get("role") == "assistant" else ""

    def has_printed(self, event: JsonObject) -> bool:
        match event.get("type"):
            case None:
                is_answer = "response" in event or isinstance(event.get("error"), dict)
                return is_answer and "status" not in event
            case "init":
                return "session_id" in event
            case "message":
                return "role" in event
            case "result":
                return "status" in event and ("stats" in event or "error" in event)
        return False

    def take(self, event: JsonObject, so_far: AgentOutput) -> AgentOutput:
        match event.get("type"):
            case None:
                text = text_at(event, "response")
                session = text_at(event, "session_id")
                return AgentOutput(
                    text, _error_in(event), _usage_in(event), session, is_finished=True
                )
            case "init":
                usage = Usage(model=text_at(event, "model") or None)
                return replace(so_far, session=text_at(event, "session_id"), usage=usage)
            case "message" if event.get("role") == "assistant":
                earlier = so_far.text if event.get("delta") else ""
                return replace(so_far, text=earlier + text_at(event, "content"))
            case "message" | "tool_use":
                return replace(so_far, text="")
            case "tool_result" if _DENIAL.search(cause := text_at(event, "error", "message")):
                return replace(so_far, denied=(*so_far.denied, cause))
            case "result":
                usage = so_far.usage.plus(_usage_in(event))
                return replace(so_far, error=_error_in(event), usage=usage, is_finished=True)
        return so_far

    def error_for(self, exit_code: int) -> str:
        """After an error of the API, it exits with that status, which a shell cuts to a byte."""
        if exit_code == _NOT_LOGGED_IN:
            return "not logged in"
        statuses = [status for status in (401, 429) if exit_code in (status, status % 256)]
        return f"API error {statuses[0]}" if statuses else ""

    def read_stop(self, event: JsonObject) -> Stop | None:
        message = text_at(event, "prompt_response")
        openings = list(re.finditer(r"```(?:ya?ml|json)\b", message))
        if event.get("stop_hook_active") and openings:
            message = message[openings[-1].start() :]  # The answer that was sent back comes first.
        return Stop(message, text_at(event, "session_id"), turn=text_at(event, "timestamp"))

    def file_instead_of_agents_md(self, present: set[str]) -> str | None:
        return "GEMINI.md" if present & {"GEMINI.md", ".gemini"} else None


def _error_in(event: JsonObject) -> str | None:
    if event.get("error") or event.get("status") not in (None, "success"):
        return text_at(event, "error", "message") or "an error"
    return None


def _usage_in(event: JsonObject) -> Usage:
    stats = mapping_at(event, "stats")
    if "input_tokens" in stats:
        return Usage(None, None, total_of(stats, "input_tokens"), total_of(stats, "output_tokens"))
    usage = Usage()
    for model, figures in mapping_at(stats, "models").items():
        tokens = mapping_at(figures, "tokens")
        read = total_of(tokens, "prompt") or total_of(tokens, "input")
        usage = usage.plus(Usage(model, None, read, total_of(tokens, "candidates", "thoughts")))
    return usage
