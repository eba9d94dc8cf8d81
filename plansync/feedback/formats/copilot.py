"""Copilot CLI event logs."""

import re
from typing import Any

from plansync.feedback.formats.blocks import number, text_of
from plansync.feedback.session import Session

# A shell's failure still has `success: true`; its code is in the last line of the result.
_EXIT = re.compile(r"(?:completed|exited) with exit code (-?\d{1,9})>?\s*$")


class Reader:
    name = "Copilot CLI transcript"

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return (
            record.get("type") in ("session.start", "user.message", "assistant.message")
            and "data" in record
        )

    def __init__(self, session: Session) -> None:
        self._session = session

    def read(self, record: dict[str, Any]) -> None:
        session, kind, data = self._session, record.get("type"), record.get("data") or {}
        session.by(subagent := record.get("agentId") or data.get("parentToolCallId"))
        is_main = not subagent
        session.at(record.get("timestamp"))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = data.get("context") or data
            session.note(
                session_id=data.get("sessionId"), copilot_version=data.get("copilotVersion")
            )
            session.note(working_directory=context.get("cwd"), git_branch=context.get("branch"))
        if kind in ("session.start", "session.model_change") and not session.exchanges:
            session.metadata["model"] = data.get("selectedModel") or data.get("newModel")
        elif kind == "user.message":
            is_injected = str(data.get("source")).startswith(("agent-", "skill-")) or data.get(
                "isAutopilotContinuation"
            )
            if is_main and not is_injected:
                session.prompt(text_of(data.get("content")))
        elif kind == "assistant.message":
            self._message(data, is_main)
        elif kind == "tool.execution_start":
            session.call(data.get("toolCallId"), data.get("toolName"), data.get("arguments"))
        elif kind == "tool.execution_complete":
            self._result(data)
        elif kind == "session.error":
            session.error(
                "APIError",
                text_of(data.get("message")),
                {"kind": data.get("errorType"), "status_code": data.get("statusCode")},
            )
        elif kind == "abort":
            session.interrupted()
        elif kind == "session.shutdown" and (models := data.get("modelMetrics")):
            read, written = (
                sum(number(model["usage"].get(name)) for model in models.values())
                for name in ("inputTokens", "outputTokens")
            )
            session.tokens = read, written

    def _message(self, data: dict[str, Any], is_main: bool) -> None:
        session = self._session
        if is_main:
            session.metadata["model"] = data.get("model") or session.metadata["model"]
            session.reply(text_of(data.get("content")))
        for request in data.get("toolRequests") or ():
            session.call(request.get("toolCallId"), request.get("name"), request.get("arguments"))
        if "outputTokens" in data:
            session.count_tokens(session.current, written=number(data["outputTokens"]))

    def _result(self, data: dict[str, Any]) -> None:
        error, content = data.get("error"), text_of((data.get("result") or {}).get("content"))
        message = text_of(error.get("message") if isinstance(error, dict) else error)
        exit_code = _EXIT.search(content[-200:])
        failed = data.get("success") is False or bool(exit_code and int(exit_code[1]))
        self._session.result(
            data.get("toolCallId"), "\n".join(filter(None, (message, content))), failed=failed
        )
