"""How far a value reaches in free text: a word, a quoted string, a collection or a block."""

import re
from typing import NamedTuple

from plansync.scrub.shapes import REDACTED
from plansync.text import pattern

_LOOK_AHEAD = 20_000

_VALUE = pattern(
    r"""
    \\" (?P<escaped> (?: [^\\\n] | \\[^"\n] )*+ ) \\"  # Quoted inside a JSON string.
  | " (?P<double> (?: [^"\\\n] | \\. )*+ ) "
  | ' (?P<single> [^'\n]*+ ) '
  | ` (?P<backticks> [^`\n]*+ ) `
  | \\? ["'`]?  # A quote that is never closed.
    (?P<word>
        (?: [^\s"'`\\,;&]
          | \\ (?! [nrt"] )  # A backslash, unless it escapes a line break, a tab or a quote.
          | [,;&] (?! [\s"'\\] | [\w-]{1,40}= | $ )  # Punctuation, unless it ends the value.
        )++
    )
    """,
    re.VERBOSE,
)
_REST_OF_LINE = pattern(r"[^\r\n]*+")
_BRACKET_OR_STRING = pattern(
    r"""
    (?P<opening> [\[{] )
  | (?P<closing> [\]}] )
  | " (?: [^"\\\n] | \\. )*+ "  # Brackets in a string, or after a backslash, do not count.
  | \\.
    """,
    re.VERBOSE,
)
_INDENTED_LINES = r"""
    (?:
        (?: [ \t]{{{deeper},}}+     # Indented further than the key,
          | [ ]{{{same}}} (?=-[ ])  # or a list item right below it.
        )
        \S [^\n]*+ (?: \s* \n | $ )
    )++
"""


class Span(NamedTuple):
    start: int
    end: int


class Value(NamedTuple):
    """A word or a quoted string."""

    content: str  # Without quotes.
    span: Span  # Of the content.
    end: int  # After any closing quote.
    is_unquoted: bool


def value_at(text: str, start: int, limit: int) -> Value | None:
    """The value that begins at `start`, as far as it lies within `limit` characters."""
    match = _VALUE().match(text, start, start + limit)
    if not match or not match.lastgroup:
        return None
    span = Span(*match.span(match.lastgroup))
    return Value(match[match.lastgroup], span, match.end(), is_unquoted=span.start == start)


def whole_value(text: str, start: int) -> Span | None:
    value = value_at(text, start, _LOOK_AHEAD)
    if value is None:
        return None
    if value.end == start + _LOOK_AHEAD:
        return rest_of_line(text, start)
    return value.span


def rest_of_line(text: str, start: int) -> Span:
    match = _REST_OF_LINE().match(text, start)
    assert match  # The pattern matches the empty string.
    return Span(start, match.end())


def collection(text: str, start: int) -> Span:
    """From the bracket at `start` to the one that closes it."""
    limit = min(len(text), start + _LOOK_AHEAD)
    depth = 0
    for token in _BRACKET_OR_STRING().finditer(text, start, limit):
        if token["opening"]:
            depth += 1
        elif token["closing"]:
            depth -= 1
        if depth == 0:
            return Span(start, token.end())
    return Span(start, limit)


def indented_block(text: str, start: int, key_indent: int) -> Span | None:
    """The lines that belong to a key above them, as in YAML. None if they are redacted already."""
    source = _INDENTED_LINES.format(deeper=key_indent + 1, same=key_indent)
    match = re.compile(source, re.VERBOSE).match(text, start)
    if not match:
        return None
    block = match.group()
    if block.strip(" \t\r\n-") in (REDACTED, f'"{REDACTED}"'):
        return None
    leading_space = len(block) - len(block.lstrip())
    return Span(start + leading_space, start + len(block.rstrip()))
