"""Mending the YAML mistakes that models make, where they can have meant only one thing.

No repair adds or removes a line, so line numbers still point into the input.
"""

import re
from typing import NamedTuple

from plansync.errors import Note
from plansync.results.checked import REPAIRED
from plansync.results.quoting import quote_free_text
from plansync.results.strings import with_backslashes_as_typed, with_straight_quotes
from plansync.text import COLOUR_CODES, pattern

_TAB_WIDTH = 2

_NO_BREAK_SPACE_AFTER_KEY = pattern(r"^(?P<key>[\w-]++:)\xa0", re.MULTILINE)
_ENDS_IN_BLOCK_HEADER = pattern(
    r"""
    [:-] [ ]++         # After a key or a list's dash,
    [|>] [-+0-9]{0,2}  # a header such as | or >-
    [ ]*+ $
    """,
    re.VERBOSE,
)


class Repaired(NamedTuple):
    text: str
    warnings: list[Note]  # One for each repair.


def repair(text: str, first_line: int) -> Repaired:
    warnings = []
    if "\x1b" in text:
        text = COLOUR_CODES().sub("", text)
        warnings.append(Note(REPAIRED, "Terminal colour codes were removed."))

    if "\xa0" in text and _NO_BREAK_SPACE_AFTER_KEY().search(text):
        text = _NO_BREAK_SPACE_AFTER_KEY().sub(r"\g<key> ", text)
        message = "A no-break space after a field's name was read as a space."
        warnings.append(Note(REPAIRED, message))

    spaced = _indent_with_spaces(text)
    if spaced != text:
        text = spaced
        message = "Tab indentation was read as spaces."
        warnings.append(Note(REPAIRED, message, fix="Indent with spaces."))

    if text.lstrip().startswith("{"):
        mended = with_backslashes_as_typed(with_straight_quotes(text.strip()))
        if mended != text.strip():
            text = text.replace(text.strip(), mended)
            warnings.append(Note(REPAIRED, "Curly quotes or stray backslashes were mended."))

    lines = text.split("\n")
    warnings += quote_free_text(lines, first_line)
    return Repaired("\n".join(lines), warnings)


def _indent_with_spaces(text: str) -> str:
    """In a `|` block, tabs beyond those of the block's first line are content, and stay."""
    if "\t" not in text:
        return text
    lines = text.split("\n")
    header_indent = None  # Of the line that opened the block, while inside one.
    block_tabs = None
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        tabs = _count_leading("\t", line)
        indent = tabs * _TAB_WIDTH + _count_leading(" ", line[tabs:])

        if header_indent is None or indent <= header_indent:
            header_indent = None
            block_tabs = None
            if _ENDS_IN_BLOCK_HEADER().search(line):
                header_indent = indent
        elif block_tabs is None:
            block_tabs = tabs
        elif block_tabs > 0:
            tabs = min(tabs, block_tabs)

        lines[index] = " " * (tabs * _TAB_WIDTH) + line[tabs:]
    return "\n".join(lines)


def _count_leading(character: str, line: str) -> int:
    return len(line) - len(line.lstrip(character))
