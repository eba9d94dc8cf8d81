"""What a document is read into, and how an unquoted scalar gets its type."""

import re
from typing import Any, NamedTuple

from plansync.errors import Note
from plansync.text import pattern

# The keys and list indexes that lead to a value, such as ("warnings", 0, "text").
Path = tuple[str | int, ...]

_NULLS = ("", "~", "null", "Null", "NULL")
_NUMBER = pattern(
    r"""
    -? (?: 0 | [1-9][0-9]{0,30} )
    (?P<fraction> \. [0-9]+ (?: e [-+] [0-9]+ )? )?
    """,
    re.VERBOSE,
)


class Bare(str):
    """An unquoted scalar. What it means depends on the field that holds it."""

    __slots__ = ()


class Tree(NamedTuple):
    """A document as dicts, lists and strings."""

    value: Any
    lines: dict[Path, int]  # The line of each key and list item.
    duplicates: list[Note]  # An error for each repeated key.


def is_null(value: Any) -> bool:
    if isinstance(value, Bare):
        return value in _NULLS
    return value is None


def typed(value: Any) -> Any:
    """Plain data, in which each `Bare` has become null, a boolean, a number or text."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, Bare):
        return _typed_scalar(value)
    return value


def _typed_scalar(text: Bare) -> str | float | bool | None:
    if text in _NULLS:
        return None
    if text.lower() == "true":
        return True
    if text.lower() == "false":
        return False
    match = _NUMBER().fullmatch(text)
    if match:
        number = float(text) if match["fraction"] else int(text)
        if spell(number) == text:  # Otherwise the id 3.10 would turn into 3.1.
            return number
    return str(text)


def spell(value: float | bool | None) -> str:
    """A scalar other than text, as YAML writes it."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    digits, _, exponent = repr(value).partition("e")
    if exponent and digits.removeprefix("-").isdecimal():
        return f"{digits}.0e{exponent}"  # YAML 1.1 reads an exponent only after a decimal point.
    return repr(value)
