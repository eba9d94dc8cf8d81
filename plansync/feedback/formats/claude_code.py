"""Claude Code transcripts."""

import re
from typing import Any

from plansync.feedback.formats.blocks import number, text_of
from plansync.feedback.session import Session

_NOT_TYPED = (
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<task-notification>",
    "Stop hook feedback:",
    "Caveat: The messages below",
)
_WRAPPER = re.compile(r"\s*<(system-reminder|ide_opened_file|ide_selection)>")
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Reader:
    name = "Claude Code transcript"

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return record.get("type") in ("user", "assistant") and isinstance(
            record.get("message"), dict
        )

    def __init__(self, session: Session) -> None:
        self._session = session
        self._seen: set[str] = set()
        self._usage: dict[str, tuple[float, float]] = {}
        self._main_side: bool | None = (
            None  # In a subagent's own file, the sidechain is the conversation.
        )
        self._command: str | None = None
        self._chains: dict[Any, Any] = {}

    def read(self, record: dict[str, Any]) -> None:
        session, kind = self._session, record.get("type")
        if record.get("uuid") in self._seen or kind not in (
            "user",
            "assistant",
            "system",
            "attachment",
        ):
            return
        self._seen.update(filter(None, [record.get("uuid")]))  # A fork replays earlier lines.
        session.at(record.get("timestamp"))
        session.note(session_id=record.get("sessionId"), working_directory=record.get("cwd"))
        session.note(git_branch=record.get("gitBranch"), claude_code_version=record.get("version"))
        if self._main_side is None and kind in ("user", "assistant"):
            self._main_side = bool(record.get("isSidechain"))
        is_main = bool(record.get("isSidechain")) == bool(self._main_side)
        session.by(None if is_main or kind == "system" else self._subagent(record))
        if kind == "user":
            self._user(record, is_main)
        elif kind == "assistant":
            self._assistant(record, is_main)
        elif kind == "system" and record.get("subtype") == "api_error":
            context = {"retry_attempt": record.get("retryAttempt")}
            session.error(
                "APIError", text_of(record.get("content") or record.get("error")), context
            )
        elif is_main and (queued := record.get("attachment") or {}).get("type") == "queued_command":
            self._typed(
                _blocks(queued.get("prompt"))
                if queued.get("commandMode", "prompt") == "prompt"
                else []
            )

    def _subagent(self, record: dict[str, Any]) -> str:
        """Older transcripts have no agentId; there a sidechain is known by its first line."""
        name = (
            record.get("agentId")
            or self._chains.get(record.get("parentUuid"))
            or record.get("uuid")
        )
        self._chains.update({record["uuid"]: name} if record.get("uuid") else {})
        return str(name or f"after prompt {len(self._session.exchanges)}")

    def _user(self, record: dict[str, Any], is_main: bool) -> None:
        blocks = _blocks(record["message"].get("content"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for block in results:
            self._session.result(
                block.get("tool_use_id"),
                text_of(block.get("content")),
                failed=bool(block.get("is_error")),
            )
        if is_main and not (results or record.get("isMeta") or record.get("isCompactSummary")):
            self._typed(blocks)

    def _typed(self, blocks: list[dict[str, Any]]) -> None:
        text = "\n".join(filter(None, (_unwrapped(text_of(block)) for block in blocks)))
        if text.startswith("[Request interrupted"):
            self._session.interrupted()
            text = text.partition("]")[2].strip()
        if command := re.match(
            r"(?:<command-message>[^<]*+</[^>]++>\s*+)?<command-name>([^<]*+)", text
        ):
            self._command = f"{command[1]} {text.partition('<command-args>')[2].partition('</command-args>')[0]}".strip()
        elif text and not text.startswith(_NOT_TYPED):
            self._session.prompt(text)

    def _assistant(self, record: dict[str, Any], is_main: bool) -> None:
        session, message = self._session, record["message"]
        if record.get("isApiErrorMessage"):
            return session.error(
                "APIError", text_of(message.get("content")), {"error": record.get("error")}
            )
        if message.get("model") == "<synthetic>":
            return None
        if (
            not session.exchanges
        ):  # A slash command is no prompt, but may be all that started the work.
            session.prompt(self._command)
        session.note(model=is_main and message.get("model"))
        for block in _blocks(message.get("content")):
            if block.get("type") == "text" and is_main:
                session.reply(text_of(block))
            elif block.get("type") in ("tool_use", "server_tool_use"):
                session.call(block.get("id"), block.get("name"), block.get("input"))
            elif str(block.get("type")).endswith("_tool_result"):
                session.result(
                    block.get("tool_use_id"), text_of(block.get("content")), failed=False
                )
        return self._count(
            str(message.get("id") or record.get("requestId") or len(self._usage)),
            message.get("usage"),
        )

    def _count(self, reply_id: str, usage: dict[str, Any] | None) -> None:
        """One reply spans several lines, and each repeats its usage so far."""
        if usage:
            read, written = before = self._usage.get(reply_id, (0, 0))
            read = max(read, sum(number(usage.get(name)) for name in _INPUT_TOKENS))
            written = max(written, number(usage.get("output_tokens")))
            self._usage[reply_id] = read, written
            session = self._session
            session.count_tokens(
                session.current, read=read - before[0], written=written - before[1]
            )
            total = session.tokens or (0, 0)
            session.tokens = total[0] + read - before[0], total[1] + written - before[1]


def _blocks(content: Any) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def _unwrapped(text: str) -> str:
    """What is left after the editor's and the harness's own notes."""
    start = 0
    while wrapper := _WRAPPER.match(text, start):
        end = text.find(closing := f"</{wrapper[1]}>", start)
        start = len(text) if end < 0 else end + len(closing)
    return text[start:].lstrip() if start else text
