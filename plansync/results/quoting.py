"""Quoting free text that YAML would refuse or cut short, such as `task_name: Task 2: Fix #12`.

The text cannot be parsed yet, so this follows the keys by their indentation.
"""

import json
import re
from typing import NamedTuple

from plansync.errors import Note
from plansync.results.checked import REPAIRED
from plansync.results.fields import Field, FieldType, Group, Item, ListOf, Text
from plansync.results.loose_shapes import KEYS_OF_A_PATH
from plansync.results.plain_values import (
    anchors_in_use,
    is_cut_by_a_comment,
    is_misread,
    needs_quotes,
    value_follows_below,
)
from plansync.results.strings import with_backslashes_as_typed, with_straight_quotes
from plansync.results.tables import ISSUE_FIELDS, RESPONSE, RESULT, VERIFICATION
from plansync.text import pattern
from plansync.yamlio import MAX_VALUES

# What stands between a line's indent and its value.
_LINE_HEAD = pattern(
    r"""
    (?P<dash> -[ ]++ )?
    (?:
        (?P<key> [\w-]++ | "[\w-]++" )
        [ ]*+ : (?: [ \t]++ | $ )
    )?
    """,
    re.VERBOSE,
)


def _fields_of_any_item() -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for field in ISSUE_FIELDS:
        if isinstance(field.type, ListOf) and isinstance(field.type.item, Item):
            fields.update(field.type.item.group.by_key)
    return fields


# A field in the wrong kind of document or list is kept with a warning, so it is mended too.
_ANY_DOCUMENT = Group(*RESULT.fields, *RESPONSE.fields)
_FIELDS_OF_ANY_ITEM = _fields_of_any_item()
_KEYS_THAT_DECIDE = {*RESULT.by_key, *VERIFICATION.by_key, "success", "outcome"}


class _Entry(NamedTuple):
    """A line that holds a key, a list item, or both."""

    indent: int  # Lines that are indented further belong to this entry.
    key: str  # Empty for a list item without one.
    type: FieldType | None  # None if the key is not declared.
    value_start: int
    is_free_text: bool


def quote_free_text(lines: list[str], first_line: int) -> list[Note]:
    """Change the lines in place, and return a warning for each one that was mended."""
    quoter = _Quoter(lines, first_line)
    for index, line in enumerate(lines):
        if line.strip():
            quoter.visit(index, line)
        elif "\t" in line:
            lines[index] = ""
        if quoter.entry_count > MAX_VALUES:
            break
    return quoter.warnings


class _Quoter:
    def __init__(self, lines: list[str], first_line: int) -> None:
        self.warnings: list[Note] = []
        self.entry_count = 0
        self._lines = lines
        self._first_line = first_line
        self._margin = _indent_of(lines[0])
        self._anchors = anchors_in_use("\n".join(lines))
        self._parents: list[_Entry] = []  # The keys above the current line, outermost first.
        self._unfinished: _Entry | None = None  # Its value has begun, and may go on.
        self._waiting: _Entry | None = None  # Its free text is due on the next line.

    def visit(self, index: int, line: str) -> None:
        indent = _indent_of(line)
        if self._unfinished and indent > self._unfinished.indent:
            return
        self._drop_trailing_tabs(index)
        line = self._lines[index]
        head = _LINE_HEAD().match(line, indent)
        assert head  # Every part of the pattern is optional.

        waiting = self._waiting
        self._waiting = None
        is_text = not head["key"] or is_cut_by_a_comment(line.strip())
        if waiting and _is_value_of(waiting, head) and is_text:
            self._unfinished = waiting
            self._mend_value(index, waiting._replace(key="", value_start=indent))
        elif head["key"] or head["dash"]:
            self._visit_entry(index, head)

    def _visit_entry(self, index: int, head: re.Match[str]) -> None:
        self.entry_count += 1
        if self.entry_count > MAX_VALUES:
            return  # The parser is going to refuse the document.
        self._leave_finished_parents(head)
        entry = self._entry_at(head)
        value = head.string[entry.value_start :].rstrip()

        follows_below = value_follows_below(value)
        self._unfinished = None if follows_below else entry
        if follows_below and entry.key:
            self._parents.append(entry)
            if entry.is_free_text:
                self._waiting = entry
        elif value and (self._parents or head.start() == self._margin):
            self._mend_value(index, entry)

    def _leave_finished_parents(self, head: re.Match[str]) -> None:
        indent = head.start()
        if head["dash"]:
            indent += 1  # A list's dashes may stand right below its key.
        while self._parents and self._parents[-1].indent >= indent:
            self._parents.pop()

    def _entry_at(self, head: re.Match[str]) -> _Entry:
        indent = head.start()
        key = (head["key"] or "").strip('"').lower()
        parent_type = self._parents[-1].type if self._parents else _ANY_DOCUMENT
        key_type = _type_of(key, parent_type)

        lists_objects = bool(self._parents) and self._parents[-1].key == "files_modified"
        is_an_object = lists_objects and key in KEYS_OF_A_PATH
        if head["dash"] and isinstance(parent_type, ListOf) and not (key_type or is_an_object):
            # In `- Beware: slow`, what looks like a key is part of the item's text.
            start = head.end("dash")
            is_mapping = head.string.startswith("{", start)
            return _Entry(indent, "", None, start, is_free_text=not is_mapping)

        is_free_text = isinstance(key_type, Text) and key_type.is_free
        if key_type is VERIFICATION and not head.string.startswith(("{", "["), head.end()):
            is_free_text = not value_follows_below(head.string[head.end() :].strip())
        if not self._parents and indent != self._margin:
            is_free_text = False  # The line is indented, but under no key.
        if key:
            indent = head.start("key")
        return _Entry(indent, key, key_type, head.end(), is_free_text)

    def _lines_of_value(self, index: int, entry: _Entry) -> range:
        """A value goes on for as long as lines are indented further than its key."""
        last = index
        for later in range(index + 1, len(self._lines)):
            line = self._lines[later]
            if not line.strip() or line.lstrip(" ").startswith("# "):
                continue
            if _indent_of(line) <= entry.indent:
                break
            last = later
        return range(index, last + 1)

    def _mend_value(self, index: int, entry: _Entry) -> None:
        numbers = self._lines_of_value(index, entry)
        head = self._lines[index][: entry.value_start]
        value = "\n".join(self._lines[index : numbers.stop])[entry.value_start :].rstrip()
        mended = with_backslashes_as_typed(with_straight_quotes(value))
        if self._must_be_quoted(mended, entry):
            mended = json.dumps(_folded(value), ensure_ascii=False) + "\n" * value.count("\n")
            self._warn(index, entry, "is not quoted as YAML needs, and was taken as typed")
        elif mended != value:
            self._warn(
                index, entry, "has curly quotes or a stray backslash, and was taken as typed"
            )
        else:
            return
        self._lines[index : numbers.stop] = (head + mended).split("\n")

    def _must_be_quoted(self, value: str, entry: _Entry) -> bool:
        first_line, *more_lines = [line.strip() for line in value.split("\n")]
        if any(_opens_a_field(line) for line in more_lines):
            return False  # It may be indented by mistake, and must not vanish in the text.
        if not entry.is_free_text:
            may_be_text = entry.type is None or isinstance(entry.type, Text)
            return may_be_text and is_misread(" ".join([first_line, *more_lines]))
        if not more_lines:
            return needs_quotes(first_line, self._anchors)
        is_wrapped_text = not first_line.startswith(("|", ">", "[", "{", "&", "!", '"', "'"))
        return is_wrapped_text and needs_quotes(" ".join([first_line, *more_lines]), self._anchors)

    def _drop_trailing_tabs(self, index: int) -> None:
        line = self._lines[index]
        if "\t" in line.removeprefix(line.rstrip()):
            self._lines[index] = line.rstrip()
            message = "A tab at the end of a line was dropped."
            self.warnings.append(Note(REPAIRED, message, line=self._first_line + index))

    def _warn(self, index: int, entry: _Entry, problem: str) -> None:
        path = [parent.key for parent in self._parents]
        if entry.key:
            path.append(entry.key)
        field = ".".join(path)
        line_number = self._first_line + index
        fix = "Put it in single quotes, or in a `|` block."
        self.warnings.append(Note(REPAIRED, f"{field} {problem}.", field, line_number, fix))


def _opens_a_field(line: str) -> bool:
    key, colon, _ = line.partition(":")
    return bool(colon) and key in _KEYS_THAT_DECIDE


def _folded(value: str) -> str:
    """As YAML joins the lines of unquoted text."""
    paragraphs = re.split(r"\n[ \t]*\n\s*", value)
    return "\n".join(re.sub(r"[ \t]*\n[ \t]*", " ", paragraph) for paragraph in paragraphs)


def _is_value_of(entry: _Entry, head: re.Match[str]) -> bool:
    return head.start() > entry.indent and not head["dash"]


def _type_of(key: str, parent: FieldType | None) -> FieldType | None:
    field = None
    if isinstance(parent, Group):
        field = parent.by_key.get(key)
    elif isinstance(parent, ListOf) and isinstance(parent.item, Item):
        field = _FIELDS_OF_ANY_ITEM.get(key)
    if field is None:
        return None
    return field.type


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
