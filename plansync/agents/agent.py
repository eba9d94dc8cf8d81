"""What plansync can be told about a coding agent."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from plansync.core.data import JsonObject

CUT_OFF = "its output ends before the run does"
OVER_BUDGET = "error_max_budget_usd"
_LONGEST_TOOL_CALL = 200


class Usage(Struct, frozen=True):
    """As the agent reports it. The fields are those of a result's `metadata`."""

    model: str | None = None
    cost_usd: float | None = None
    input_tokens: int | None = None  # With those that were read from a cache.
    output_tokens: int | None = None  # With those for reasoning.

    def plus(self, other: "Usage") -> "Usage":
        return Usage(
            model=self.model or other.model,
            cost_usd=total(self.cost_usd, other.cost_usd),
            input_tokens=total(self.input_tokens, other.input_tokens),
            output_tokens=total(self.output_tokens, other.output_tokens),
        )


class AgentOutput(Struct, frozen=True):
    """What the events of one headless run have said so far."""

    text: str = ""  # Of the last message.
    error: str | None = CUT_OFF
    usage: Usage = Usage()
    session: str = ""
    is_finished: bool = False
    denied: tuple[str, ...] = ()  # What it wanted to do, and had no permission for.
    resets_at: float | None = None  # When a limit that it has hit ends.
    retrying: str = ""  # The error of its service that it is trying to get past.
    message_id: str = ""  # Of the last message whose tokens were counted.


class Rights(Struct, frozen=True):
    """What one headless run may do."""

    commands: Sequence[str] = ()  # For an agent that has no sandbox.
    is_read_only: bool = False
    max_cost: float | None = None


class Hook(Struct, frozen=True):
    """How a project has the agent run plansync when it stops."""

    settings_file: str
    events: tuple[str, ...]
    send_back: str = "block"  # The decision that makes the agent go on.
    is_flat: bool = False  # Each event lists its hooks directly, and not in groups.
    timeout_key: str = "timeout"
    timeout_units_per_second: int = 1


class Stop(Struct, frozen=True):
    """A stop event."""

    message: str
    session: str
    turn: str  # Tells this event from the session's others.
    is_from_a_subagent: bool = False


class Agent(ABC):
    """Events come from outside, so any value in one may be missing or of another type."""

    name: str
    title: str
    program: str
    hook: Hook | None = None
    may_report_its_cost = False
    may_name_a_program_by_its_path = True  # One outside its worktree.
    variables_to_only_read: Mapping[str, str] = {}

    @abstractmethod
    def arguments(self, rights: Rights) -> list[str]:
        """To run headless, with the prompt on standard input, and print what `take` reads.

        None of its safeguards is turned off.
        """

    def permissions(self) -> str:
        """What `arguments` lets it do, to follow its title."""
        return "may edit files, and run only your check and `plansync add`"

    @abstractmethod
    def in_words(self, event: JsonObject) -> str:
        """What a person who watches should see of an event, with its line ending."""

    @abstractmethod
    def has_printed(self, event: JsonObject) -> bool:
        """Whether this is an event of its JSON output."""

    @abstractmethod
    def take(self, event: JsonObject, so_far: AgentOutput) -> AgentOutput:
        """The output with one more event."""

    def error_for(self, exit_code: int) -> str:
        """What an exit code adds to its output."""
        return ""

    def read_stop(self, event: JsonObject) -> Stop | None:
        """None for an event that holds nothing of the agent's own."""
        return None

    def file_instead_of_agents_md(self, present: set[str]) -> str | None:
        """Where it looks for instructions, if not in AGENTS.md. `present` are the root's names."""
        return None

    # A line in that file that brings AGENTS.md in, if there is such a thing.
    import_line: str | None = None


def said(text: str) -> str:
    return f"{text.strip()}\n" if text.strip() else ""


def used(tool: str, given: object) -> str:
    """Such as `> Bash: make test`. A tool's first text says what it is used on."""
    values = given.values() if isinstance(given, dict) else [given]
    first = next((value for value in values if isinstance(value, str)), "")
    # It is not cut within a word, where a secret would lose its shape.
    return f"> {tool}: {textwrap.shorten(first, _LONGEST_TOOL_CALL, placeholder=' …')}\n"


def list_at(data: object, *keys: str) -> list[Any]:
    value = value_at(data, *keys)
    return value if isinstance(value, list) else []


def value_at(data: object, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text_at(data: object, *keys: str) -> str:
    value = value_at(data, *keys)
    return value if isinstance(value, str) else ""


def mapping_at(data: object, *keys: str) -> JsonObject:
    value = value_at(data, *keys)
    return value if isinstance(value, dict) else {}


def total(*values: object) -> Any:
    """The sum of those that are numbers, or None if none is."""
    numbers: list[Any] = [value for value in values if type(value) in (int, float)]
    return sum(numbers) if numbers else None


def total_of(data: object, *keys: str) -> Any:
    return total(*(value_at(data, key) for key in keys))
