"""Bounded YAML reading that keeps text as typed, and writing that every YAML reader agrees on."""

import io
import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from plansync.errors import InvalidInput, Note
from plansync.text import one_line, pattern

MAX_DEPTH = 50
MAX_VALUES = 20_000

Path = tuple[str | int, ...]


class Bare(str):
    """An unquoted scalar. What it means depends on the field that holds it."""

    __slots__ = ()


class Tree(NamedTuple):
    """A document as dicts, lists and strings, with the line of each key."""

    value: Any
    lines: dict[Path, int]
    duplicates: list[Note]


def too_deep() -> InvalidInput:
    return InvalidInput(
        f"The input is nested past the limit of {MAX_DEPTH} levels. Flatten it.", code="too-deep"
    )


def too_many() -> InvalidInput:
    message = f"The input has more than the limit of {MAX_VALUES:,} values. Send a summary instead."
    return InvalidInput(message, code="too-many-values")


def duplicate_key(key: str, line: int | None) -> Note:
    return Note(
        "duplicate-key", f"{one_line(key, 80)} is given twice.", key, line, "Keep one of them."
    )


def _new_yaml() -> Any:
    """Pure, as the C parser can crash on deep input. New, as a YAML object remembers its last document."""
    return _yaml_class()(typ="base", pure=True)


@cache
def _yaml_class() -> Any:
    from ruamel.yaml import YAML

    class WithoutPlugIns(YAML):
        def official_plug_ins(self) -> list[str]:
            return []  # The search for them lists a folder at every construction.

    return WithoutPlugIns


def read(text: str, *, max_size: int | None = None, first_line: int = 1) -> Tree:
    """Parse one document. With `max_size`, the limits on values and on expanded text apply too."""
    from ruamel.yaml.error import YAMLError

    try:
        return _Builder(_new_yaml().parse(text), max_size, first_line).document()
    except (YAMLError, ValueError, KeyError, AssertionError, TypeError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
        problem = one_line(getattr(error, "problem", None) or str(error).partition("\n")[0], 200)
        # The parser may quote part of a secret, too little for the scrubber to recognise.
        problem = re.sub(r"'[^' <]{12,}'", "text", problem)
        message = f"This is not valid YAML: {problem}. Quote the value, or put it in a `|` block."
        raise InvalidInput(message, code="syntax", line=line + first_line) from error


class _Builder:
    def __init__(self, events: Iterator[Any], max_size: int | None, first_line: int) -> None:
        self.events, self.max_size, self.first_line = events, max_size, first_line
        self.lines: dict[Path, int] = {}
        self.duplicates: list[Note] = []
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.values = self.size = self.deepest = 0

    def document(self) -> Tree:
        found = [self._node(next(self.events), ()) for e in self.events if _is(e, "DocumentStart")]
        if len(found) > 1:
            raise InvalidInput("Expected one YAML document but found several.", code="syntax")
        return Tree(found[0] if found else None, self.lines, self.duplicates)

    def _count(self, values: int, size: int, depth: int) -> None:
        self.values, self.size = self.values + values, self.size + size
        self.deepest = max(self.deepest, depth)
        if depth > (MAX_DEPTH if self.max_size else 3 * MAX_DEPTH):
            raise too_deep()
        if self.values > (MAX_VALUES if self.max_size else 250 * MAX_VALUES):
            raise too_many()
        if self.max_size and self.size > self.max_size:
            raise InvalidInput(
                "Aliases expand the input past the limit of 1 MiB.", code="too-large"
            )

    def _node(self, event: Any, path: Path) -> Any:
        if _is(event, "Alias"):
            if event.anchor not in self.anchors:
                line = event.start_mark.line + self.first_line
                message = "A value starts with * but names no earlier anchor. Put it in quotes."
                raise InvalidInput(message, code="syntax", line=line)
            value, values, size, height = self.anchors[event.anchor]
            self._count(values, size, len(path) + height)
            return value
        values, size, deepest, self.deepest = self.values, self.size, self.deepest, len(path)
        if _is(event, "Scalar"):
            self._count(1, len(event.value), len(path))
            value = (
                event.value if event.style or str(event.tag).endswith(":str") else Bare(event.value)
            )
        else:
            self._count(1, 0, len(path) + 1)
            value = self._mapping(path) if _is(event, "MappingStart") else self._sequence(path)
        if event.anchor:
            self.anchors[event.anchor] = (
                value,
                self.values - values,
                self.size - size,
                self.deepest - len(path),
            )
        self.deepest = max(self.deepest, deepest)
        return value

    def _sequence(self, path: Path) -> list[Any]:
        items: list[Any] = []
        while not _is(event := next(self.events), "SequenceEnd"):
            self.lines[*path, len(items)] = event.start_mark.line + self.first_line
            items.append(self._node(event, (*path, len(items))))
        return items

    def _mapping(self, path: Path) -> dict[str, Any]:
        items: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not _is(event := next(self.events), "MappingEnd"):
            key, line = self._node(event, (*path, "")), event.start_mark.line + self.first_line
            if not isinstance(key, str):
                raise InvalidInput(
                    "A key must be text. Put it in quotes.", code="syntax", line=line
                )
            value = self._node(next(self.events), (*path, key))
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and isinstance(key, Bare) and all(isinstance(s, dict) for s in sources):
                for source in sources:
                    merged = source | merged
                continue
            if key in items:
                self.duplicates.append(duplicate_key(key, line))
            items[str(key)], self.lines[*path, key] = value, line
        return merged | items


def _is(event: Any, kind: str) -> bool:
    return type(event).__name__ == kind + "Event"


def is_null(value: Any) -> bool:
    return value is None or (isinstance(value, Bare) and value in ("", "~", "null", "Null", "NULL"))


_NUMBER = pattern(r"-?(?:0|[1-9][0-9]{0,30})(\.[0-9]+(?:e[-+][0-9]+)?)?")


def typed(value: Any) -> Any:
    """Plain data. An unquoted scalar becomes a number only if it would be written the same way again."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, Bare):
        return value
    if is_null(value):
        return None
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if found := _NUMBER().fullmatch(value):
        number = float(value) if found[1] else int(value)
        if _spell(number) == value:
            return number
    return str(value)


def _spell(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    # YAML 1.1 reads an exponent only after a decimal point.
    return re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))


_SAFE_BARE = re.compile(r"[A-Za-z][A-Za-z0-9_./-]*(?: [A-Za-z0-9_./-]+)*")
_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))


def _style(text: str) -> str | None:
    if _SAFE_BARE.fullmatch(text) and text.lower() not in _KEYWORDS:
        return None
    exact = text.replace("\n", "").replace("\t", "").isprintable()
    tidy = not text[:1].isspace() and not text.removesuffix("\n")[-1:].isspace()
    return "|" if "\n" in text and exact and tidy else '"'


def long_field(name: str, text: str) -> str:
    """One quoted field to add to a document. The emitter takes over a second for each MiB."""
    line = json.dumps(text, ensure_ascii=False)
    unprintable = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
    return f"{name}: " + unprintable.sub(lambda char: f"\\u{ord(char[0]):04x}", line) + "\n"


def write(data: Any) -> str:
    """One document, opened by `---` so that documents can be joined as they are."""
    from ruamel.yaml import events
    from ruamel.yaml.tag import Tag

    untagged = Tag()

    def scalar(text: str, style: str | None) -> Any:
        return events.ScalarEvent(None, untagged, (True, True, True), text, style=style)

    def walk(value: Any) -> Iterator[Any]:
        if isinstance(value, dict):
            yield events.MappingStartEvent(None, None, True, flow_style=False)
            for key, item in value.items():
                yield scalar(key, _style(key) and '"')
                yield from walk(item)
            yield events.MappingEndEvent()
        elif isinstance(value, list | tuple):
            yield events.SequenceStartEvent(None, None, True, flow_style=False)
            for item in value:
                yield from walk(item)
            yield events.SequenceEndEvent()
        else:
            yield (
                scalar(value, _style(value))
                if isinstance(value, str)
                else scalar(_spell(value), None)
            )

    out, yaml = io.StringIO(), _new_yaml()
    yaml.width = 1 << 30  # A wrapped quoted string can gain a space.
    start = [events.StreamStartEvent(), events.DocumentStartEvent(explicit=True)]
    yaml.emit(
        [*start, *walk(data), events.DocumentEndEvent(explicit=False), events.StreamEndEvent()], out
    )
    return out.getvalue()
