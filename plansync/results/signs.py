"""The signs by which `framing` tells, without parsing, where a document starts and ends."""

import re

from plansync.fences import fence_on
from plansync.text import COLOUR_CODES, pattern

_SHORTEST_FENCE = 3

_KEYS_OF_A_RESULT = ("status:", "task:", "task_name:", "result_id:")
_KEYS_THAT_PROSE_HAS_TOO = ("message:", "plan:", "plan_id:")

_SEPARATOR = re.compile(
    r"""
    (?: --- | \.\.\. ) [ \t]*+
    (?: \# .*+ )? $  # A comment may follow.
    """,
    re.VERBOSE,
)
_YAML_LINE = pattern(
    r"""
    [\w"'-]++ [ \t]*+ :  # A key,
  | [\s#%\-]             # or an indented line, a comment, a directive or a list item.
    """,
    re.VERBOSE,
)
_JSON_START = pattern(
    r"""
    \s*+ \{ \s*+
    (?: $ | ["'}] | [\w-]++ \s*+ : )  # Prose such as "{braces} work now" has no key.
    """,
    re.VERBOSE,
)
_BRACE_OR_STRING = pattern(
    r"""
    " (?: [^"\\] | \\. )*+ "?  # Braces in a string do not count, even if it is never closed.
  | [{}]
    """,
    re.VERBOSE,
)


def is_separator(line: str) -> bool:
    return bool(_SEPARATOR.match(line))


def has_content(line: str) -> bool:
    return bool(line.strip()) and not line.startswith("#")


def starts_with_fence(line: str) -> bool:
    """Only the marker counts, so a block that opens and closes on one line is a sign too."""
    return fence_on(line[:_SHORTEST_FENCE]) is not None


def opens_json(line: str) -> bool:
    return "{" in line and bool(_JSON_START().match(line))


def is_json_result(line: str) -> bool:
    """Whether this is a whole result on one line, as in JSON Lines."""
    return line.startswith("{") and line.rstrip().endswith("}") and '"status"' in line


def brace_balance(line: str) -> int:
    """How many more braces a line of JSON opens than it closes."""
    tokens = _BRACE_OR_STRING().findall(line)
    return tokens.count("{") - tokens.count("}")


def is_unfenced_result(text: str) -> bool:
    """Whether this is YAML with a result's keys, and not prose that happens to use one."""
    if "\x1b" in text:
        text = COLOUR_CODES().sub("", text)
    lines = [line for line in text.split("\n") if line]
    sure_keys = _count_starting_with(_KEYS_OF_A_RESULT, lines)
    if not sure_keys:
        return False
    other_keys = _count_starting_with(_KEYS_THAT_PROSE_HAS_TOO, lines)
    if sure_keys + other_keys > 1:
        return True
    return all(_YAML_LINE().match(line) for line in lines)


def is_prose(text: str) -> bool:
    """Whether this has a sentence, and no line that opens like a field."""
    has_a_field = re.search(r"""^[{ "']*[a-z_]+["']?:""", text, re.MULTILINE)
    return bool(re.search(r"\w \w", text)) and not has_a_field


def _count_starting_with(keys: tuple[str, ...], lines: list[str]) -> int:
    return sum(1 for line in lines if line.startswith(keys))
