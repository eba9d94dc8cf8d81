"""Turning the input's text into data: JSON for one record, JSON or YAML for a whole document."""

import json

from plansync import yamlio
from plansync.errors import InvalidInput

# Scrubbing and writing recurse, and must stay well inside Python's limit on that.
_MAX_DEPTH = 200
_MAX_FLOW_YAML_SIZE = 1024 * 1024

# Agents write raw control characters into strings. NaN and Infinity are read as null.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class TooDeep(Exception):
    """Lists and mappings are nested hundreds of levels deep."""


def decode_json(text: str, decoder: json.JSONDecoder = _DECODER) -> object:
    """Raises `json.JSONDecodeError`, `TooDeep`, or `ValueError` for an absurdly long number."""
    try:
        value = decoder.decode(text)
    except RecursionError:
        raise TooDeep from None
    _check_depth(value)
    return value


def decode_document(text: str) -> object:
    """None for several JSON values in a row, as in the transcript of an unknown agent."""
    if not text.lstrip().startswith(("{", "[")):
        return _decode_yaml(text)
    try:
        return decode_json(text)
    except TooDeep:
        raise yamlio.too_deep() from None
    except ValueError as error:
        if isinstance(error, json.JSONDecodeError) and error.msg == "Extra data":
            return None
        return _decode_flow_yaml(text, error)


def _decode_flow_yaml(text: str, json_error: ValueError) -> object:
    """YAML such as `{exchanges: []}` begins like JSON. If it is neither, JSON is likelier meant."""
    try:
        return _decode_yaml(text, max_size=_MAX_FLOW_YAML_SIZE)
    except InvalidInput:
        message = f"The input is not valid JSON: {json_error}. Is it cut off?"
        raise InvalidInput(message, code="syntax") from json_error


def _decode_yaml(text: str, max_size: int | None = None) -> object:
    tree = yamlio.read(text, max_size=max_size)
    return yamlio.typed(tree.value)


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(_MAX_DEPTH):
        children: list[object] = []
        for item in level:
            if isinstance(item, dict):
                children.extend(item.values())
            elif isinstance(item, list):
                children.extend(item)
        if not children:
            return
        level = children
    raise TooDeep
