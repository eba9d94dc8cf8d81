"""Spotting a field in text that has not been parsed, be it YAML, JSON or prose."""

import re
from collections.abc import Callable

from plansync.text import pattern

_MENTION = r"""
    (?: ^ | [{{,] ) [ \t]*+  # At the start of a line, or inside braces.
    ["'“]? (?P<key> {key} ) ["'”]?
    [ \t]*+ : [ \t"'“]*+
    (?P<value> {value} )
"""


def mention_of(
    key: str, value: str = "", *, any_case: bool = False
) -> Callable[[], re.Pattern[str]]:
    """A lazy pattern for `key: value` or `"key": "value"`, with the groups `key` and `value`.

    Both arguments are verbose regular expressions.
    """
    flags = re.VERBOSE | re.MULTILINE
    if any_case:
        flags |= re.IGNORECASE
    return pattern(_MENTION.format(key=key, value=value), flags)
