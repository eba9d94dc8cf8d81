"""Checking the values in a transcript's records.

The agents change their formats without notice, so a reader trusts no value. It passes each one
through a function here, which returns the type that the reader needs. Where a wrong value makes
the whole record meaningless, the function raises `UnreadableRecord`.
"""

from typing import TypeGuard

from plansync.results.model import MAX_NUMBER
from plansync.text import JsonObject, compact_json


class UnreadableRecord(Exception):
    """A line is JSON, but not of the shape that its reader relies on."""


def mapping(value: object) -> JsonObject:
    if not isinstance(value, dict):
        raise UnreadableRecord
    return value


def optional_mapping(value: object) -> JsonObject:
    return mapping(value or {})


def optional_list(value: object) -> list[object]:
    if not value:
        return []
    if not isinstance(value, list):
        raise UnreadableRecord
    return value


def scalar(value: object) -> object:
    if isinstance(value, list | dict):
        raise UnreadableRecord
    return value


def string(value: object) -> str | None:
    """None for anything but a string."""
    if isinstance(value, str):
        return value
    return None


def identifier(value: object) -> str | None:
    """An id or a name as text, even if it is written as a number. None if it is empty."""
    if not value:
        return None
    return str(value)


def is_count(value: object) -> TypeGuard[float]:
    """Whether this is a number that could count tokens, retries or milliseconds."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return 0 <= value < MAX_NUMBER


def token_count(value: object) -> float:
    if is_count(value):
        return value
    return 0


def text_of(content: object) -> str:
    """The text of a message, which every format gives as a string or as a list of blocks."""
    if content is None:
        return ""
    if isinstance(content, list):
        return "\n".join(text_of(block) for block in content)
    if isinstance(content, dict):
        return _text_of_block(content)
    return str(content)


def _text_of_block(block: JsonObject) -> str:
    text = block.get("text")
    if isinstance(text, str):
        return text
    kind = str(block.get("type"))
    if "image" in kind or kind == "document":
        return f"[{kind}]"
    return compact_json(block)
