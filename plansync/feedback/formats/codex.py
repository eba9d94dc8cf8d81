"""Codex CLI rollouts, with or without the envelope. Text comes from items; events only repeat it."""

import json
import re
from contextlib import suppress
from typing import Any

from plansync.feedback.formats.blocks import number, text_of
from plansync.feedback.session import Session

_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md|<(?:environment_context|user_instructions|INSTRUCTIONS|skill|recommended_plugins"
    r"|turn_aborted|subagent_notification|user_shell_command)\b)"
)
_EXIT = re.compile(r"^(?:(?:Process exited with code|Exit code:) (-?\d{1,9})|Script failed)", re.M)


class Reader:
    name = "Codex transcript"

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        is_bare_item = record.get("type") == "message" and "role" in record
        has_envelope = (
            record.get("type") in ("session_meta", "response_item", "event_msg")
            and "payload" in record
        )
        return has_envelope or is_bare_item or record.get("record_type") == "state"

    def __init__(self, session: Session) -> None:
        self._session = session

    def read(self, record: dict[str, Any]) -> None:
        session, kind, payload = self._session, record.get("type"), record.get("payload")
        session.at(record.get("timestamp"))
        if payload is None:
            kind, payload = "response_item" if kind else "session_meta", record
        if kind == "session_meta":
            session.note(session_id=payload.get("id"), working_directory=payload.get("cwd"))
            session.note(
                git_branch=(payload.get("git") or {}).get("branch"),
                codex_version=payload.get("cli_version"),
            )
        elif kind == "turn_context":
            session.note(model=payload.get("model"), working_directory=payload.get("cwd"))
        elif kind == "response_item":
            self._item(payload)
        elif kind == "event_msg":
            self._event(payload)

    def _item(self, item: dict[str, Any]) -> None:
        session, kind = self._session, str(item.get("type"))
        if kind == "message" and item.get("role") == "assistant":
            session.reply(text_of(item.get("content")))
        elif kind == "message" and item.get("role") == "user":
            texts = map(
                text_of, item["content"] if isinstance(item["content"], list) else [item["content"]]
            )
            if typed := [text for text in texts if not _INJECTED.match(text)]:
                session.prompt("\n".join(typed))
        elif kind.endswith("_call"):
            parameters = (
                _parsed(item["arguments"])
                if "arguments" in item
                else item.get("input", item.get("action"))
            )
            session.call(
                item.get("call_id"), item.get("name") or kind.removesuffix("_call"), parameters
            )
        elif kind.endswith("_output"):
            output = text_of(item.get("output", item.get("tools")))
            session.result(item.get("call_id"), output, failed=_has_failed(output))

    def _event(self, event: dict[str, Any]) -> None:
        session, kind = self._session, event.get("type")
        if kind == "token_count" and (total := (event.get("info") or {}).get("total_token_usage")):
            before = session.tokens or (0, 0)
            read, written = session.tokens = (
                number(total.get("input_tokens")),
                number(total.get("output_tokens")),
            )
            for exchange in session.exchanges[-1:]:
                session.count_tokens(
                    exchange, read=max(0, read - before[0]), written=max(0, written - before[1])
                )
        elif kind == "turn_aborted":
            session.interrupted()
        elif kind == "task_complete" and (error := event.get("error")):
            session.error(
                "APIError",
                text_of(error.get("message") or error if isinstance(error, dict) else error),
                {},
            )


def _parsed(text: Any) -> Any:
    with suppress(ValueError, TypeError):
        return json.loads(text)
    return text


def _has_failed(output: str) -> bool:
    """Only the header counts: the command's own output may quote an exit code."""
    if output.startswith('{"output"') and isinstance(wrapped := _parsed(output), dict):
        return bool((wrapped.get("metadata") or {}).get("exit_code"))
    found = _EXIT.search(output[:1000].partition("\nOutput:")[0])
    return bool(found and found[1] != "0") or output.startswith(
        ("apply_patch verification failed", "exec_command failed")
    )
