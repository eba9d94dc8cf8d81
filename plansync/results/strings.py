"""Mending quoted strings: curly quotes around them, and backslashes that were not escapes."""

import re
import unicodedata

from plansync.text import pattern

_CURLY_STRING = pattern(
    r"""
    (?P<before> (?: ^ | [\[{,:] ) \s*+ )
    (?: “ (?P<double> [^“”\n]*+ ) ” | ‘ (?P<single> [^‘\n]*? ) ’ )
    (?= \s*+ (?: [\]},:] | \Z ) )
    """,
    re.VERBOSE,
)
_STRING = pattern(
    r"""
    ' (?: [^'\n] | '' )*+ ' (?! \w )
  | " (?P<content> (?: [^"\\] | \\. )*+ ) "
  | " (?P<ending_in_a_backslash> [^"\n]* \\ ) " (?= [ \t,\]}]* $ )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_ESCAPE = pattern(
    r"\\(?:(?P<code>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})|(?P<character>.))",
    re.DOTALL,
)
_MEANT_ESCAPES = 'nrte"\\/ \t\n'
_MEANT_CONTROL_CHARACTERS = "\n\r\t\x1b"


def with_straight_quotes(value: str) -> str:
    """For a value that is one string, or a list or mapping in brackets."""
    if value.isascii() or '"' in value or not value.startswith(("“", "‘", "[", "{")):
        return value
    if not value.startswith(("[", "{")) and not _CURLY_STRING().fullmatch(value):
        return value
    return _CURLY_STRING().sub(_straightened, value)


def _straightened(string: re.Match[str]) -> str:
    return f'{string["before"]}"{string["double"] or string["single"] or ""}"'


def with_backslashes_as_typed(value: str) -> str:
    r"""In "D:\Work\new", one backslash is no escape, and so the other is not meant as one."""
    if "\\" not in value or not value.startswith(('"', "[", "{")):
        return value
    return _STRING().sub(_as_typed_if_need_be, value)


def _as_typed_if_need_be(string: re.Match[str]) -> str:
    if path := string["ending_in_a_backslash"]:
        return '"' + path.replace("\\", "\\\\") + '"'
    content = string["content"]
    if not content or all(map(_is_meant, _ESCAPE().finditer(content))):
        return string.group()
    return '"' + _ESCAPE().sub(_as_typed, content) + '"'


def _as_typed(escape: re.Match[str]) -> str:
    if escape["character"] == '"':
        return escape.group()
    return escape.group().replace("\\", "\\\\")


def _is_meant(escape: re.Match[str]) -> bool:
    if not escape["code"]:
        return escape["character"] in _MEANT_ESCAPES
    character = chr(int(escape["code"][1:], 16))
    return character in _MEANT_CONTROL_CHARACTERS or unicodedata.category(character) != "Cc"
