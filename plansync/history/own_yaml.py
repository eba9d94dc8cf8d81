"""A short cut for reading records that are still exactly as plansync wrote them.

It is some twenty times faster than a YAML parser, and `log`, the HTML report and `sync` may read
thousands of records. It knows only the few forms that `yamlio.write` gives to ordinary data, and
leaves everything else to the parser. A property test holds it to the parser's answers.
"""

import json
import re
from typing import Any

from plansync.text import JsonObject, pattern
from plansync.yamlio import Bare, typed

_INDENT = 2
_ITEM_MARK = "- "

_FIELD = pattern(
    r"""
    (?: (?P<bare_name> [A-Za-z][A-Za-z0-9_]{0,99}+ ) | "(?P<quoted_name> [a-z0-9_]{1,99}+ )" )
    :
    (?: [ ] (?P<value> .+ ) )?  # Without one, a mapping or a list follows.
    """,
    re.VERBOSE,
)
_ONE_LINE_VALUE = pattern(
    r"""
    (?P<bare> -?[A-Za-z0-9][A-Za-z0-9_./+-]*+ (?: [ ][A-Za-z0-9_./-]++ )*+ )
    # The rest mean the same in JSON.
    | " (?: [^"\\\t] | \\["\\nrt] )*+ "
    | \[\]
    | \{\}
    """,
    re.VERBOSE,
)
# The headers of a block of text, and how the text ends.
_BLOCK_ENDINGS = {"|": "\n", "|-": ""}


class _UnknownForm(Exception):
    pass


def read(text: str) -> Any:
    """The document's data, or None if the parser must read it."""
    if not (text.startswith("---\n") and text.endswith("\n")):
        return None
    if not text.replace("\n", "").replace("\t", "").isprintable():
        return None
    reader = _Reader(text.split("\n")[1:-1])
    try:
        value = reader.collection(0)
    except (_UnknownForm, RecursionError):
        return None
    if not reader.is_at_end:
        return None
    return value


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._position = 0

    @property
    def is_at_end(self) -> bool:
        return self._position == len(self._lines)

    @property
    def _line(self) -> str:
        if self.is_at_end:
            return ""
        return self._lines[self._position]

    def collection(self, indent: int) -> Any:
        if self._is_at_item(indent):
            return self._list(indent)
        return self._mapping(indent)

    def _is_at_item(self, indent: int) -> bool:
        return self._line.startswith(" " * indent + _ITEM_MARK)

    def _list(self, indent: int) -> list[Any]:
        items = []
        inner = indent + _INDENT
        while self._is_at_item(indent):
            content = self._line[inner:]
            if _FIELD().fullmatch(content):
                # Without its dash, the line reads like the item's other fields.
                self._lines[self._position] = " " * inner + content
                items.append(self._mapping(inner))
            else:
                self._position += 1
                items.append(self._scalar(content, indent))
        return items

    def _mapping(self, indent: int) -> JsonObject:
        fields: JsonObject = {}
        while field := self._field_at(indent):
            self._position += 1
            name = field["bare_name"] or field["quoted_name"]
            if name in fields:
                raise _UnknownForm
            if field["value"]:
                fields[name] = self._scalar(field["value"], indent)
            elif self._is_at_item(indent):
                fields[name] = self._list(indent)
            else:
                fields[name] = self.collection(indent + _INDENT)
        if not fields:
            raise _UnknownForm
        return fields

    def _field_at(self, indent: int) -> re.Match[str] | None:
        line = self._line
        if not line.startswith(" " * indent):
            return None
        return _FIELD().fullmatch(line, indent)

    def _scalar(self, text: str, indent: int) -> Any:
        if text in _BLOCK_ENDINGS:
            return self._block_of_text(indent + _INDENT) + _BLOCK_ENDINGS[text]
        value = _ONE_LINE_VALUE().fullmatch(text)
        if not value:
            raise _UnknownForm
        if value["bare"]:
            return typed(Bare(text))
        return json.loads(text)

    def _block_of_text(self, indent: int) -> str:
        lines = []
        while not self.is_at_end and (not self._line or self._line.startswith(" " * indent)):
            lines.append(self._line[indent:])
            self._position += 1
        # YAML has special rules for white space at either end.
        if not (lines and lines[0][:1].strip() and lines[-1].strip()):
            raise _UnknownForm
        return "\n".join(lines)
