"""A conversation, whatever format it came in.

Text is scrubbed as it arrives and kept as encoded JSON. A str would take four bytes for every
character of a text that holds one emoji, which a long transcript cannot afford.
"""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from plansync.errors import InvalidInput
from plansync.scrub import Scrubber
from plansync.text import compact_json, utf8

METADATA = (
    "session_id",
    "model",
    "start_time",
    "end_time",
    "working_directory",
    "git_branch",
    "log_dir",
)
ENVIRONMENT = (
    "os_name",
    "os_version",
    "shell",
    "python_version",
    "git_version",
    "gh_cli_version",
    "node_version",
    "copilot_version",
    "terminal",
)


class Packed(bytes):
    """A scrubbed value, as JSON."""

    __slots__ = ()

    @property
    def value(self) -> Any:
        return json.loads(self)


@dataclass(slots=True)
class Call:
    name: str
    parameters: Packed
    timestamp: str | None
    result: Packed | None = None
    error: Packed | None = None
    duration_ms: float | None = None
    retry_count: float = 0
    extra: dict[str, Any] | None = None


@dataclass(slots=True)
class Exchange:
    prompt: Packed
    timestamp: str | None
    replies: list[Packed] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    input_tokens: float | None = None
    output_tokens: float | None = None
    duration_ms: float | None = None
    ending: str = "unanswered"  # Or what came last: reply, call, failed call, error, interruption.
    extra: dict[str, Any] | None = None


@dataclass(slots=True)
class Problem:
    type: str
    message: Packed
    context: Any
    timestamp: str | None
    extra: dict[str, Any] | None = None


def moment(timestamp: Any) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(timestamp)
    except (TypeError, ValueError):
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def elapsed_ms(start: Any, end: Any) -> float | None:
    first, last = moment(start), moment(end)
    return (
        round((last - first).total_seconds() * 1000) if first and last and first <= last else None
    )


class Session:
    """Transcript readers call these methods in the order in which things happened."""

    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self.metadata: dict[str, Any] = dict.fromkeys(METADATA)
        self.environment: dict[str, Any] = dict.fromkeys(ENVIRONMENT)
        self.exchanges: list[Exchange] = []
        self.errors: list[Problem] = []
        self.debug_logs: list[Any] = []
        self.extra: dict[str, Any] = {}
        self.tokens: tuple[float, float] | None = (
            None  # Input and output, where the transcript has totals.
        )
        self.now: str | None = None
        self._calls: dict[str, Call] = {}
        self._subagents: dict[str, Exchange] = {}
        self._subagents_exchange: Exchange | None = None
        self._last_caller: Exchange | None = None
        self._span: tuple[datetime, datetime] | None = None

    def pack(self, value: Any) -> Packed:
        return Packed(utf8(compact_json(self.scrubber.data(value))))

    def at(self, timestamp: Any) -> None:
        """Set the time of what follows. Transcripts are not in strict time order."""
        instant = moment(timestamp)
        self.now = timestamp if instant else None
        if instant:
            first, last = self._span or (instant, instant)
            self._span = min(first, instant), max(last, instant)
            self.metadata.update({"start_time": timestamp} if instant <= first else {})
            self.metadata.update({"end_time": timestamp} if instant >= last else {})

    def by(self, subagent: Any) -> None:
        """Set who does what follows. A subagent's work belongs to the exchange that started it."""
        self._subagents_exchange = None
        if subagent:
            self._subagents_exchange = self._subagents.setdefault(
                str(subagent), self._last_caller or self.current
            )

    def note(self, **facts: Any) -> None:
        """Keep the first value that the transcript gives for each fact."""
        for name, value in facts.items():
            known = self.metadata if name in self.metadata else self.environment
            if value and isinstance(value, str) and not known.get(name):
                known[name] = value

    def prompt(self, text: str | None) -> None:
        self.exchanges.append(Exchange(self.pack(text), self.now))

    @property
    def current(self) -> Exchange:
        """Work that began without a typed prompt gets an exchange whose prompt is null."""
        if not self.exchanges:
            self.prompt(None)
        return self._subagents_exchange or self.exchanges[-1]

    def reply(self, text: str) -> None:
        if text.strip():
            self.current.replies.append(self.pack(text))
            self._ends_with("reply")

    def call(self, call_id: Any, name: Any, parameters: Any) -> None:
        """A call that is announced twice counts once, from its later time."""
        if known := self._calls.get(str(call_id)):
            known.timestamp = self.now or known.timestamp
            return
        if not name:
            raise InvalidInput(
                "The transcript is incomplete: a tool call has no name.", code="incomplete"
            )
        if not isinstance(parameters, dict):
            parameters = {} if parameters is None else {"input": parameters}
        call = Call(self.scrubber.text(str(name)), self.pack(parameters), self.now)
        self.current.calls.append(call)
        self._last_caller = self._last_caller if self._subagents_exchange else self.current
        self._calls.update({str(call_id): call} if call_id else {})
        self._ends_with("call")

    def result(self, call_id: Any, text: str, *, failed: bool) -> None:
        if str(call_id) not in self._calls:  # The transcript starts after this call did.
            self.call(call_id := call_id or "unnamed", "unknown", None)
        call, packed = self._calls[str(call_id)], self.pack(text)
        if call.result is None and call.error is None:
            call.result, call.error = (None, packed) if failed else (packed, None)
            call.duration_ms = elapsed_ms(call.timestamp, self.now)
            self.errors += (
                [Problem("ToolError", packed, {"tool": call.name}, self.now)] if failed else []
            )
            self._ends_with("failed call" if failed else "call")

    def error(self, kind: str, message: str, context: dict[str, Any]) -> None:
        known = {name: value for name, value in context.items() if value is not None}
        self.errors.append(Problem(kind, self.pack(message), self.scrubber.data(known), self.now))
        self._ends_with("error")

    def interrupted(self) -> None:
        self._ends_with("interruption")

    def count_tokens(
        self, exchange: Exchange, *, read: float | None = None, written: float | None = None
    ) -> None:
        if read is not None:
            exchange.input_tokens = (exchange.input_tokens or 0) + read
        if written is not None:
            exchange.output_tokens = (exchange.output_tokens or 0) + written

    def _ends_with(self, ending: str) -> None:
        if self.exchanges:
            exchange = self.current
            exchange.ending = ending
            if (elapsed := elapsed_ms(exchange.timestamp, self.now)) is not None:
                exchange.duration_ms = max(elapsed, exchange.duration_ms or 0)
