"""Building a tree from the parser's events, and stopping as soon as it passes a limit."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from plansync.errors import InvalidInput, Note
from plansync.text import JsonObject, one_line, pattern
from plansync.yamlio.library import new_yaml
from plansync.yamlio.values import Bare, Path, Tree

MAX_DEPTH = 50
MAX_VALUES = 20_000

# Records and session data wrap what was read within the limits above, so they need more room.
_LOOSE_MAX_DEPTH = 3 * MAX_DEPTH
_LOOSE_MAX_VALUES = 250 * MAX_VALUES

_LONGEST_KEY = 80
_LONGEST_PROBLEM = 200
_LONG_QUOTED_WORD = pattern(r"'[^' <]{12,}'")


def too_deep() -> InvalidInput:
    message = f"The input is nested past the limit of {MAX_DEPTH} levels. Flatten it."
    return InvalidInput(message, code="too-deep")


def too_many() -> InvalidInput:
    message = f"The input has more than the limit of {MAX_VALUES:,} values. Send a summary instead."
    return InvalidInput(message, code="too-many-values")


def duplicate_key(key: str, line: int | None) -> Note:
    message = f"{one_line(key, _LONGEST_KEY)} is given twice."
    return Note("duplicate-key", message, key, line, "Keep one of them.")


def read(text: str, *, max_size: int | None = None, first_line: int = 1) -> Tree:
    """Parse one document.

    `max_size` bounds the text that aliases expand to, and turns on `MAX_DEPTH` and `MAX_VALUES`.
    """
    from ruamel.yaml.error import YAMLError

    try:
        events = new_yaml().parse(text)
        return _Builder(events, max_size, first_line).document()
    # Odd input makes the parser raise more than its own errors.
    except (YAMLError, ValueError, KeyError, AssertionError, TypeError, OverflowError) as error:
        raise _syntax_error(error, text, first_line) from error


def _syntax_error(error: Exception, text: str, first_line: int) -> InvalidInput:
    mark = getattr(error, "problem_mark", None)
    position = getattr(error, "position", 0)
    lines_before = mark.line if mark else text.count("\n", 0, position)

    problem = getattr(error, "problem", None)
    if not problem:
        problem, _, _ = str(error).partition("\n")
    # The parser may quote part of a secret, too little for the scrubber to recognise.
    problem = _LONG_QUOTED_WORD().sub("text", one_line(problem, _LONGEST_PROBLEM))

    message = f"This is not valid YAML: {problem}. Quote the value, or put it in a `|` block."
    return InvalidInput(message, code="syntax", line=first_line + lines_before)


class _Anchored(NamedTuple):
    """A value with an anchor, and what each alias of it adds to the document."""

    value: Any
    value_count: int
    size: int
    height: int


class _Builder:
    def __init__(self, events: Iterator[Any], max_size: int | None, first_line: int) -> None:
        self._events = events
        self._first_line = first_line
        self._lines: dict[Path, int] = {}
        self._duplicates: list[Note] = []
        self._anchors: dict[str, _Anchored] = {}

        self._max_size = max_size
        self._max_depth = _LOOSE_MAX_DEPTH
        self._max_values = _LOOSE_MAX_VALUES
        if max_size:
            self._max_depth = MAX_DEPTH
            self._max_values = MAX_VALUES

        self._value_count = 0
        self._size = 0
        self._deepest = 0  # The greatest depth within the node that is being read.

    def document(self) -> Tree:
        values = []
        for event in self._events:
            if _kind(event) == "DocumentStartEvent":
                values.append(self._node(next(self._events), ()))
        if len(values) > 1:
            raise InvalidInput("Expected one YAML document but found several.", code="syntax")
        value = values[0] if values else None
        return Tree(value, self._lines, self._duplicates)

    def _node(self, event: Any, path: Path) -> Any:
        if _kind(event) == "AliasEvent":
            return self._alias(event, path)
        if event.anchor:
            return self._anchored(event, path)
        return self._content(event, path)

    def _alias(self, event: Any, path: Path) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            message = "A value starts with * but names no earlier anchor. Put it in quotes."
            raise InvalidInput(message, code="syntax", line=self._line_of(event))
        self._count(
            depth=len(path) + anchored.height,
            values=anchored.value_count,
            size=anchored.size,
        )
        return anchored.value

    def _anchored(self, event: Any, path: Path) -> Any:
        count_before = self._value_count
        size_before = self._size
        deepest_before = self._deepest
        self._deepest = len(path)

        value = self._content(event, path)
        self._anchors[event.anchor] = _Anchored(
            value,
            value_count=self._value_count - count_before,
            size=self._size - size_before,
            height=self._deepest - len(path),
        )
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _content(self, event: Any, path: Path) -> Any:
        if _kind(event) == "ScalarEvent":
            self._count(depth=len(path), size=len(event.value))
            if event.style or str(event.tag).endswith(":str"):
                return event.value
            return Bare(event.value)
        self._count(depth=len(path) + 1)
        if _kind(event) == "MappingStartEvent":
            return self._mapping(path)
        return self._sequence(path)

    def _sequence(self, path: Path) -> list[Any]:
        items: list[Any] = []
        for event in self._events:
            if _kind(event) == "SequenceEndEvent":
                break
            item_path = (*path, len(items))
            self._lines[item_path] = self._line_of(event)
            items.append(self._node(event, item_path))
        return items

    def _mapping(self, path: Path) -> JsonObject:
        items: JsonObject = {}
        merged: JsonObject = {}
        for event in self._events:
            if _kind(event) == "MappingEndEvent":
                break
            line = self._line_of(event)
            key = self._node(event, (*path, ""))
            if not isinstance(key, str):
                message = "A key must be text. Put it in quotes."
                raise InvalidInput(message, code="syntax", line=line)
            value_path = (*path, key)
            value = self._node(next(self._events), value_path)

            sources = _merge_sources(key, value)
            if sources is not None:
                for source in sources:
                    merged = source | merged  # The earlier source wins.
                continue
            if key in items:
                self._duplicates.append(duplicate_key(key, line))
            items[str(key)] = value
            self._lines[value_path] = line
        return merged | items

    def _count(self, *, depth: int, values: int = 1, size: int = 0) -> None:
        self._value_count += values
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > self._max_depth:
            raise too_deep()
        if self._value_count > self._max_values:
            raise too_many()
        if self._max_size and self._size > self._max_size:
            message = "Aliases expand the input past the limit of 1 MiB."
            raise InvalidInput(message, code="too-large")

    def _line_of(self, event: Any) -> int:
        lines_before: int = event.start_mark.line
        return self._first_line + lines_before


def _kind(event: Any) -> str:
    """The event's class by name, so that this module need not import the parser."""
    return type(event).__name__


def _merge_sources(key: str, value: Any) -> list[JsonObject] | None:
    """The mappings that `<<: *defaults` brings in. None if this is an ordinary key."""
    if key != "<<" or not isinstance(key, Bare):
        return None
    if isinstance(value, dict):
        return [value]
    if isinstance(value, list) and all(isinstance(source, dict) for source in value):
        return value
    return None
