"""Copilot CLI. Its stop event lacks the message, which has to come from its transcript."""

import json
import os
import time
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from plansync.agents.agent import (
    CUT_OFF,
    Agent,
    AgentOutput,
    Hook,
    Rights,
    Stop,
    Usage,
    list_at,
    said,
    text_at,
    used,
    value_at,
)
from plansync.core.data import JsonObject

_WITH_SUBCOMMANDS = ("git", "gh", "npm")
_TAIL_BYTES = 4 * 1024 * 1024
# It writes its transcript a moment after it has started the hook.
_SECONDS_TO_WAIT_FOR_THE_TRANSCRIPT = 3
_POLL_SECONDS = 0.05
_ROUNDING = 0.01  # Seconds.


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    program = "copilot"
    may_name_a_program_by_its_path = False
    hook = Hook(
        ".github/hooks/plansync.json", ("agentStop",), is_flat=True, timeout_key="timeoutSec"
    )

    def arguments(self, rights: Rights) -> list[str]:
        tools = ["write", *(f"shell({_stem_of(command)}:*)" for command in rights.commands)]
        rules = [f"--allow-tool={tool}" for tool in tools]
        if rights.is_read_only:
            rules = ["--deny-tool=write", "--deny-tool=shell"]
        return ["--output-format", "json", "--trust-folder", "--no-ask-user", *rules]

    def in_words(self, event: JsonObject) -> str:
        if event.get("type") != "assistant.message":
            return ""
        calls = list_at(event, "data", "toolRequests")
        tools = [used(text_at(call, "name"), value_at(call, "arguments")) for call in calls]
        return said(text_at(event, "data", "content")) + "".join(tools)

    def has_printed(self, event: JsonObject) -> bool:
        if event.get("type") == "result":
            return "exitCode" in event
        return text_at(event, "type").startswith(("session.", "assistant.", "user.message"))

    def take(self, event: JsonObject, so_far: AgentOutput) -> AgentOutput:
        """Its output has neither tokens nor a cost."""
        match event.get("type"):
            case "assistant.message":
                usage = Usage(model=text_at(event, "data", "model") or None)
                return AgentOutput(
                    text_at(event, "data", "content"), usage=usage, denied=so_far.denied
                )
            case "tool.execution_complete" if text_at(event, "data", "error", "code") == "denied":
                denial = text_at(event, "data", "error", "message")
                return replace(so_far, denied=(*so_far.denied, denial))
            case "session.error":
                cause = [text_at(event, "data", key) for key in ("errorType", "message")]
                return replace(so_far, error=": ".join(filter(None, cause)) or "an error")
            case "result":
                error = None if so_far.error == CUT_OFF else so_far.error
                if event.get("exitCode") and not error:
                    error = f"exit code {event['exitCode']}"
                session = text_at(event, "sessionId")
                return replace(so_far, error=error, session=session, is_finished=True)
        return so_far

    def read_stop(self, event: JsonObject) -> Stop | None:
        """It runs Claude Code's hooks too, and then spells the fields as that does."""
        path = text_at(event, "transcriptPath") or text_at(event, "transcript_path")
        events = _transcript_up_to(_time_of(event), path)
        messages = [entry for entry in events if entry.get("type") == "assistant.message"]
        if not messages:
            return None
        return Stop(
            message=text_at(messages[-1], "data", "content"),
            session=text_at(event, "sessionId") or text_at(event, "session_id"),
            turn=text_at(messages[-1], "id"),
        )

    def has_fired(self, event: JsonObject) -> bool:
        """Whether an event that came through Claude Code's hook is really this agent's."""
        has_its_transcript = text_at(event, "transcript_path").endswith("events.jsonl")
        return has_its_transcript and "last_assistant_message" not in event


def _stem_of(command: str) -> str:
    """It approves programs, not command lines. Only of a few does it know the subcommands."""
    words = command.split()
    return " ".join(words[:2] if words[0] in _WITH_SUBCOMMANDS else words[:1])


def _transcript_up_to(moment: float | None, path: str) -> list[JsonObject]:
    """Raises OSError if it cannot be read."""
    deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_THE_TRANSCRIPT
    while moment and time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            events = _last_events(path)
            if any(_is_the_end_of_the_turn(event, moment) for event in events):
                return events
        time.sleep(_POLL_SECONDS)
    return _last_events(path)


def _is_the_end_of_the_turn(event: JsonObject, moment: float) -> bool:
    written = _time_of(event)
    return written is None or (event.get("type") == "hook.start" and written > moment - _ROUNDING)


def _last_events(path: str) -> list[JsonObject]:
    if not os.path.isfile(path):
        raise FileNotFoundError(path)
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
        lines = file.readlines()
    events = []
    for line in lines:
        with suppress(ValueError, RecursionError):  # The first and the last may be cut.
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]


def _time_of(event: JsonObject) -> float | None:
    timestamp = event.get("timestamp")
    if isinstance(timestamp, int):
        return timestamp / 1000
    with suppress(ValueError):
        return datetime.fromisoformat(text_at(event, "timestamp")).timestamp()
    return None
