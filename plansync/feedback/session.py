"""An agent's conversation, whatever format it came in."""

import json
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from plansync.scrub import Scrubber
from plansync.text import JsonObject, compact_json, utf8

# The keys that every report has, in its order. Session data may bring more.
METADATA = (
    "session_id",
    "model",
    "start_time",
    "end_time",
    "working_directory",
    "git_branch",
    "log_dir",
)
_ENVIRONMENT = (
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
    """A value with its secrets removed, kept as encoded JSON.

    A `str` takes four bytes for every character once it holds a single emoji, which a long
    transcript cannot afford.
    """

    __slots__ = ()

    @property
    def value(self) -> Any:
        return json.loads(self)


class Tokens(NamedTuple):
    input: float = 0
    output: float = 0

    def plus(self, more: "Tokens") -> "Tokens":
        return Tokens(
            input=self.input + more.input,
            output=self.output + more.output,
        )

    def beyond(self, earlier: "Tokens") -> "Tokens":
        """How much each figure has grown since `earlier`. One that has shrunk gives zero."""
        return Tokens(
            input=max(0, self.input - earlier.input),
            output=max(0, self.output - earlier.output),
        )


class Ending(Enum):
    """What came last in an exchange."""

    PROMPT = auto()
    REPLY = auto()
    CALL = auto()
    FAILED_CALL = auto()
    ERROR = auto()
    INTERRUPTION = auto()


@dataclass(slots=True)
class Call:
    """One use of a tool."""

    name: str
    parameters: Packed
    timestamp: str | None
    result: Packed | None = None
    error: Packed | None = None
    duration_ms: float | None = None
    retry_count: float = 0
    extra: JsonObject | None = None  # Fields of session data that its schema does not have.

    @property
    def has_returned(self) -> bool:
        return self.result is not None or self.error is not None


@dataclass(slots=True)
class Exchange:
    """One prompt, and all that the agent did in answer."""

    prompt: Packed
    timestamp: str | None
    replies: list[Packed] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    input_tokens: float | None = None
    output_tokens: float | None = None
    duration_ms: float | None = None
    ending: Ending = Ending.PROMPT
    extra: JsonObject | None = None

    def add_tokens(self, tokens: Tokens) -> None:
        self.input_tokens = (self.input_tokens or 0) + tokens.input
        self.add_output_tokens(tokens.output)

    def add_output_tokens(self, number: float) -> None:
        self.output_tokens = (self.output_tokens or 0) + number


@dataclass(slots=True)
class Problem:
    """An item of the report's `errors`, such as a failed call or an API error."""

    type: str
    message: Packed
    context: object
    timestamp: str | None
    extra: JsonObject | None = None


@dataclass(slots=True)
class Metadata:
    session_id: str | None = None
    model: str | None = None
    start_time: str | None = None
    end_time: str | None = None
    working_directory: str | None = None
    git_branch: str | None = None
    log_dir: str | None = None
    extra: JsonObject = field(default_factory=dict)

    def fill_in(self, **facts: str | None) -> None:
        """Set those of these fields that are not yet known, so that the first value given stays."""
        for name, value in facts.items():
            if value and not getattr(self, name):
                setattr(self, name, value)

    def to_json(self) -> JsonObject:
        usual = {name: getattr(self, name) for name in METADATA}
        return usual | self.extra


class Session:
    """Secrets are removed from the metadata and the environment when the report is written.

    From everything else they are removed on the way in.
    """

    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self.metadata = Metadata()
        self.environment: JsonObject = dict.fromkeys(_ENVIRONMENT)
        self.exchanges: list[Exchange] = []
        self.errors: list[Problem] = []
        self.debug_logs: list[object] = []
        self.tokens: Tokens | None = None  # The totals, where the transcript has them.
        self.extra: JsonObject = {}

    @property
    def calls(self) -> list[Call]:
        calls = []
        for exchange in self.exchanges:
            calls.extend(exchange.calls)
        return calls

    def pack(self, value: object) -> Packed:
        scrubbed = self.scrubber.data(value)
        return Packed(utf8(compact_json(scrubbed)))
