"""Following an agent's output, however long, and finding the result at its end."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from plansync.agents import author_of
from plansync.agents.agent import Agent, AgentOutput, Usage
from plansync.core.data import JsonObject
from plansync.core.text import COLOUR_CODES, split_lines, utf8
from plansync.results.framing import single
from plansync.results.model import MAX_BYTES, Document

_LONGEST_EVENT = 32 * 1024 * 1024
_MOST_STARTS_TRIED = 12
_KEYS_OF_A_RESULT = {"task", "task_name"}

_OPENS_A_RESULT = re.compile(r"```|~~~|[{\[]|---")
_FIELD = re.compile(r"[a-z_]+:(?:\s|$)")
_STATUS = re.compile(r"""status["']?\s*:""", re.IGNORECASE)
# A status, and after it only other fields.
_END_OF_A_RESULT = re.compile(r"^status: *\w+\n(?:(?:[a-z_]+:|[ `-]).*\n|\n)*\Z", re.MULTILINE)


class Printed:
    def __init__(self, agent: Agent | None) -> None:
        """Without an agent, any that plansync knows is recognised by its events."""
        self.agent = agent
        self._tail = bytearray()
        self._line = bytearray()
        self._after_events = bytearray()
        self._earlier_usage = Usage()
        self._for_people = bytearray()
        self.run: AgentOutput | None = None
        self.last_heard = time.monotonic()

    def take_errors(self, chunk: bytes) -> None:
        self.last_heard = time.monotonic()
        _append(self._for_people, chunk)

    def take(self, chunk: bytes) -> None:
        self.last_heard = time.monotonic()
        _append(self._tail, chunk)
        for piece in chunk.splitlines(keepends=True):
            _append(self._after_events, piece)
            if len(self._line) < _LONGEST_EVENT:
                self._line += piece
            if piece.endswith(b"\n"):
                self.end_line()

    def end_line(self) -> None:
        events = [event for event in _objects_in(self._line) if self._take_event(event)]
        if events and self.agent:
            _append(self._for_people, utf8("".join(map(self.agent.in_words, events))))
        else:
            _append(self._for_people, bytes(self._line))
        self._line.clear()

    def _take_event(self, event: JsonObject) -> bool:
        """Returns whether it is an agent's."""
        author = author_of(event)
        if self.run and not self.run.is_finished and "type" in event:
            author = author or self.agent
        if author is None or _KEYS_OF_A_RESULT & event.keys():
            return False
        if self.run and self.run.is_finished:  # A script may run its agent more than once.
            self._earlier_usage = self.usage
            self.run = None
        self.agent = author
        self.run = author.take(event, self.run or AgentOutput())
        self._after_events.clear()
        return True

    @property
    def usage(self) -> Usage:
        return self._earlier_usage.plus(self.run.usage if self.run else Usage())

    @property
    def for_people(self) -> str:
        """Whole lines only, since half a secret would not be recognised."""
        text = self._for_people.decode("utf-8", "replace")
        return text[: text.rfind("\n") + 1]

    @property
    def has_finished(self) -> bool:
        return bool(self.run and self.run.is_finished)

    @property
    def ends_with_a_result(self) -> bool:
        end = self._after_events[-2000:].decode("utf-8", "replace")
        return bool(_END_OF_A_RESULT.search(end))

    @property
    def tail(self) -> str:
        return self._tail.decode("utf-8", "replace")

    @property
    def last_words(self) -> str:
        """For a person: the last message, or else the end of the output."""
        return self.run.text if self.run else self.tail

    def readings(self) -> Iterator[Document]:
        """Ways to read the result. The first is all of the last message, as `apply` takes it."""
        plain = self._after_events.decode("utf-8", "replace")
        if self.run and not _STATUS.search(plain):
            yield _document(self.run.text[-MAX_BYTES // 2 :])
            return
        yield _document(plain)
        lines = split_lines(COLOUR_CODES().sub("", plain))
        for start in _possible_starts(lines)[-_MOST_STARTS_TRIED:]:
            yield _document("".join(lines[start:]))


def _append(tail: bytearray, more: bytes) -> None:
    tail += more
    del tail[: -MAX_BYTES + 1024]


def _objects_in(line: bytearray) -> list[JsonObject]:
    if line.startswith((b"{", b"[{")):
        with suppress(ValueError, RecursionError):
            value = json.loads(line.decode("utf-8", "replace"), strict=False)
            values = value if isinstance(value, list) else [value]
            return [item for item in values if isinstance(item, dict)]
    return []


def _document(text: str) -> Document:
    return single([text.encode("utf-8", "replace")])


def _possible_starts(lines: list[str]) -> list[int]:
    """The lines at which a result may begin that is the last in the output.

    Fields that stand together are never parted, so that none of them is lost.
    """
    with_status = [number for number, line in enumerate(lines) if _STATUS.search(line)]
    starts = []
    is_among_fields = False
    for number, line in enumerate(lines[: with_status[-1] + 1] if with_status else ()):
        if line[:1].isspace() or line.startswith("- "):
            continue
        is_a_field = bool(_FIELD.match(line))
        if is_a_field:
            may_begin_here = not is_among_fields
        else:
            may_begin_here = bool(_OPENS_A_RESULT.match(line) or _STATUS.search(line))
        if may_begin_here:
            starts.append(number)
        is_among_fields = is_a_field
    return starts
