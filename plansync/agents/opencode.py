"""OpenCode. It has no hooks that run a command."""

from msgspec.structs import replace

from plansync.agents.agent import (
    CUT_OFF,
    Agent,
    AgentOutput,
    Rights,
    Usage,
    mapping_at,
    said,
    text_at,
    total,
    total_of,
    used,
    value_at,
)
from plansync.core.data import JsonObject


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    variables_to_only_read = {"OPENCODE_PERMISSION": '{"bash": "deny", "edit": "deny"}'}
    may_report_its_cost = True

    def arguments(self, rights: Rights) -> list[str]:
        return ["run", "--format", "json", *(["--agent", "plan"] if rights.is_read_only else [])]

    def permissions(self) -> str:
        return "may do what its own settings allow, which by default is anything"

    def in_words(self, event: JsonObject) -> str:
        if event.get("type") == "tool_use":
            return used(text_at(event, "part", "tool"), value_at(event, "part", "state", "input"))
        return said(text_at(event, "part", "text"))

    def has_printed(self, event: JsonObject) -> bool:
        is_a_step = event.get("type") in ("step_start", "step_finish", "text") and "part" in event
        return is_a_step or ("sessionID" in event and "type" in event)

    def take(self, event: JsonObject, so_far: AgentOutput) -> AgentOutput:
        """No event sums a run up, so it lasts to the end of the input."""
        so_far = replace(so_far, session=text_at(event, "sessionID"))
        has_failed = so_far.error not in (None, CUT_OFF)
        match event.get("type"):
            case "text":
                return replace(so_far, text=text_at(event, "part", "text"))
            case "step_start" if not has_failed:
                return replace(so_far, error=CUT_OFF)
            case "step_finish":
                so_far = replace(so_far, usage=so_far.usage.plus(_usage_of_step(event)))
                if text_at(event, "part", "reason") == "stop" and not has_failed:
                    return replace(so_far, error=None)
            case "error":
                error = mapping_at(event, "error")
                cause = text_at(error, "data", "message") or text_at(error, "name")
                if status := total_of(error.get("data"), "statusCode"):
                    cause = f"API error {status}: {cause}"
                return replace(so_far, error=cause or "an error")
            case "tool_use" if "permission" in text_at(event, "part", "state", "error"):
                return replace(so_far, denied=(*so_far.denied, text_at(event, "part", "tool")))
        return so_far


def _usage_of_step(event: JsonObject) -> Usage:
    step = mapping_at(event, "part")
    tokens = mapping_at(step, "tokens")
    return Usage(
        cost_usd=total_of(step, "cost") or None,  # It says 0 where it knows no price.
        input_tokens=total(tokens.get("input"), total_of(tokens.get("cache"), "read", "write")),
        output_tokens=total_of(tokens, "output", "reasoning"),
    )
