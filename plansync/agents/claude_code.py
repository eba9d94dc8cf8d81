"""Claude Code."""

import json
import sys
from functools import cache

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
    value_at,
)
from plansync.core.data import JsonObject

_SANDBOX = {
    "enabled": True,
    "autoAllowBashIfSandboxed": True,
    "allowUnsandboxedCommands": False,
    "failIfUnavailable": True,
    "network": {"allowLocalBinding": True},
}


class ClaudeCode(Agent):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    may_report_its_cost = True
    hook = Hook(".claude/settings.json", ("Stop", "SubagentStop"))
    import_line = "@AGENTS.md"

    def arguments(self, rights: Rights) -> list[str]:
        arguments = ["-p", "--output-format", "stream-json", "--verbose"]
        if rights.max_cost is not None:
            arguments += ["--max-budget-usd", f"{rights.max_cost:.4f}"]
        if rights.is_read_only:
            return [*arguments, "--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk"]
        if _has_a_sandbox():
            arguments += ["--settings", json.dumps({"sandbox": _SANDBOX})]
        else:
            rules = [f"Bash({command}{rest})" for command in rights.commands for rest in ("", " *")]
            arguments += ["--allowedTools", *rules]
        return [*arguments, "--permission-mode", "acceptEdits"]

    def permissions(self) -> str:
        if _has_a_sandbox():
            return "may run any command inside its sandbox"
        return f"{super().permissions()}. Its sandbox needs bubblewrap and socat, or macOS"

    def in_words(self, event: JsonObject) -> str:
        if event.get("type") != "assistant":
            return said(_retried_in(event))
        words = ""
        for block in list_at(event, "message", "content"):
            if tool := text_at(block, "name"):
                words += used(tool, value_at(block, "input"))
            words += said(text_at(block, "text"))
        return words

    def has_printed(self, event: JsonObject) -> bool:
        if event.get("type") == "result":
            return any(key in event for key in ("subtype", "is_error", "result"))
        is_on_the_way = (
            event.get("type") in ("system", "assistant", "user") and "session_id" in event
        )
        return is_on_the_way or event.get("type") == "rate_limit_event"

    def take(self, event: JsonObject, so_far: AgentOutput) -> AgentOutput:
        if text_at(event, "rate_limit_info", "status") == "rejected":
            return replace(so_far, resets_at=total_of(event["rate_limit_info"], "resetsAt"))
        if event.get("type") == "assistant":
            return _with_tokens_of(mapping_at(event, "message"), so_far)
        if event.get("type") != "result":
            return replace(so_far, retrying=_retried_in(event))
        text = text_at(event, "result")
        if structured := mapping_at(event, "structured_output"):
            text = json.dumps(structured)
        session = text_at(event, "session_id")
        output = AgentOutput(text, _error_in(event), _usage_in(event), session, is_finished=True)
        return replace(output, denied=_denied_in(event), resets_at=so_far.resets_at)

    def read_stop(self, event: JsonObject) -> Stop | None:
        is_from_a_subagent = event.get("hook_event_name") == "SubagentStop" or "agent_id" in event
        if is_from_a_subagent and event.get("agent_type") == "":
            return None  # It is the summary of a compaction, which quotes old results.
        return Stop(
            message=text_at(event, "last_assistant_message"),
            session=text_at(event, "session_id"),
            turn=repr([event.get("agent_id"), event.get("prompt_id"), event.get("turn_id")]),
            is_from_a_subagent=is_from_a_subagent,
        )

    def file_instead_of_agents_md(self, present: set[str]) -> str | None:
        return "CLAUDE.md" if present & {"CLAUDE.md", ".claude/CLAUDE.md"} else None


@cache
def _has_a_sandbox() -> bool:
    """A container may have bubblewrap, and forbid what that needs."""
    import shutil
    import subprocess

    if not (shutil.which("bwrap") and shutil.which("socat")):
        return sys.platform == "darwin"
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    return subprocess.run(trial, capture_output=True).returncode == 0


def _retried_in(event: JsonObject) -> str:
    if event.get("subtype") != "api_retry":
        return ""
    return f"API error {event.get('error_status') or ''}: {text_at(event, 'error')}"


def _with_tokens_of(message: JsonObject, so_far: AgentOutput) -> AgentOutput:
    """Each part of a message is an event, and repeats the message's tokens."""
    if text_at(message, "id") == so_far.message_id:
        return so_far
    usage = so_far.usage.plus(_usage_in(message))
    return replace(so_far, usage=usage, message_id=text_at(message, "id"), retrying="")


def _error_in(result: JsonObject) -> str | None:
    """An error of the API comes with the subtype "success"."""
    subtype = text_at(result, "subtype")
    if subtype.startswith("error"):
        return subtype
    if not result.get("is_error"):
        return None
    if status := result.get("api_error_status"):
        return f"API error {status}: {text_at(result, 'result')}"
    return text_at(result, "result") or "an error"


def _denied_in(result: JsonObject) -> tuple[str, ...]:
    denials = result.get("permission_denials")
    if not isinstance(denials, list):
        return ()
    return tuple(
        text_at(denial, "tool_input", "command") or text_at(denial, "tool_name")
        for denial in denials
    )


def _usage_in(result: JsonObject) -> Usage:
    """`usage` leaves subagents out, and `modelUsage` does not."""
    usage = Usage(cost_usd=total_of(result, "total_cost_usd"))
    by_model = mapping_at(result, "modelUsage")
    for model in sorted(by_model, key=lambda model: -(total_of(by_model[model], "costUSD") or 0)):
        tokens = by_model[model]
        read = total_of(tokens, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        usage = usage.plus(Usage(model, None, read, total_of(tokens, "outputTokens")))
    if usage.input_tokens is not None:
        return usage
    tokens = result.get("usage")
    cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
    read = total_of(tokens, "input_tokens", *cached)
    return replace(usage, input_tokens=read, output_tokens=total_of(tokens, "output_tokens"))
