"""Writing YAML that reads back the same under YAML 1.1 and 1.2."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from plansync.text import pattern
from plansync.yamlio.library import new_yaml
from plansync.yamlio.values import spell

# The emitter's names for the styles of a scalar.
_UNQUOTED = None
_QUOTED = '"'
_BLOCK = "|"

_ENDLESS_LINE = 1 << 30

_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_PLAIN_WORDS = re.compile(
    r"""
    [A-Za-z] [A-Za-z0-9_./-]*  # After a letter, it cannot be a number or a date.
    (?: [ ] [A-Za-z0-9_./-]+ )*
    """,
    re.VERBOSE,
)
_ESCAPED_ONLY_BY_YAML = pattern("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def write(data: Any) -> str:
    """One document, opened by `---` so that documents can be joined as they are."""
    yaml = new_yaml()
    yaml.width = _ENDLESS_LINE  # A wrapped quoted string can gain a space.
    output = io.StringIO()
    yaml.emit(_document_events(data), output)
    return output.getvalue()


def long_field(name: str, text: str) -> str:
    """One quoted field to add to a document. The emitter takes over a second for each MiB."""
    quoted = json.dumps(text, ensure_ascii=False)
    escaped = _ESCAPED_ONLY_BY_YAML().sub(_escape, quoted)
    return f"{name}: {escaped}\n"


def _escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character.group()):04x}"


def _document_events(data: Any) -> list[Any]:
    from ruamel.yaml import events
    from ruamel.yaml.tag import Tag

    untagged = Tag()
    needs_no_tag = (True, True, True)  # In whichever style it is written.

    def scalar(text: str, style: str | None) -> Any:
        return events.ScalarEvent(None, untagged, needs_no_tag, text, style=style)

    def walk(value: Any) -> Iterator[Any]:
        if isinstance(value, dict):
            yield events.MappingStartEvent(anchor=None, tag=None, implicit=True, flow_style=False)
            for key, item in value.items():
                yield scalar(key, _key_style(key))
                yield from walk(item)
            yield events.MappingEndEvent()
        elif isinstance(value, list | tuple):
            yield events.SequenceStartEvent(anchor=None, tag=None, implicit=True, flow_style=False)
            for item in value:
                yield from walk(item)
            yield events.SequenceEndEvent()
        elif isinstance(value, str):
            yield scalar(value, _text_style(value))
        else:
            yield scalar(spell(value), _UNQUOTED)

    return [
        events.StreamStartEvent(),
        events.DocumentStartEvent(explicit=True),
        *walk(data),
        events.DocumentEndEvent(explicit=False),
        events.StreamEndEvent(),
    ]


def _key_style(key: str) -> str | None:
    if _is_safe_unquoted(key):
        return _UNQUOTED
    return _QUOTED


def _text_style(text: str) -> str | None:
    if _is_safe_unquoted(text):
        return _UNQUOTED
    if "\n" in text and _is_safe_in_a_block(text):
        return _BLOCK
    return _QUOTED


def _is_safe_unquoted(text: str) -> bool:
    return bool(_PLAIN_WORDS.fullmatch(text)) and text.lower() not in _KEYWORDS


def _is_safe_in_a_block(text: str) -> bool:
    """A block has no escapes, and readers disagree about white space at its ends."""
    is_printable = text.replace("\n", "").replace("\t", "").isprintable()
    body = text.removesuffix("\n")
    return is_printable and body != "" and body == body.strip()
