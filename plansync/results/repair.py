"""Mending the YAML mistakes that models make, where there is only one thing they can have meant."""

import json
import re

from plansync.errors import Note
from plansync.text import COLOUR_CODES, pattern
from plansync.yamlio import MAX_VALUES

_ISSUE_LISTS = ("warnings", "errors", "messages", "suggested_fixes")
_ITEM_KEYS = (
    "text",
    "severity",
    "category",
    "suggested_fix",
    "description",
    "command",
    "file",
    "message",
)
_TEXT_LISTS = ("files_modified", "blocked_by", *_ISSUE_LISTS)
_TEXT_FIELDS: dict[tuple[str, ...], tuple[str, ...]] = {
    (): ("task_name", "task", "evidence", "error", "message", "warning_analysis", "error_analysis"),
    ("verification",): ("command", "output_summary"),
    **{
        (name,): ("text", "message", "suggested_fix", "description", "command")
        for name in _ISSUE_LISTS
    },
}

_LINE = re.compile(r"( *+)(- ++)?(?:([\w-]++|\"[\w-]++\") *+:(?:[ \t]++|$))?(.*)")
_BLOCK_HEADER = re.compile(r"(?:[&!]\S*+ ++)*+[|>][-+0-9]{0,2}(?:[ \t]++#.*+)?$")
_QUOTED = pattern(r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')""", re.S)
_NO_BREAK = pattern("^([\\w-]++:)\xa0", re.M)
_COMMENTED = pattern(r"#(?!\S)|(?:~|null|true|false|-?[\d.]++)[ \t]++#(?!\d)", re.I)


def repair(text: str, first_line: int) -> tuple[str, list[Note]]:
    """The text with its lines in place, and a warning for each repair."""
    notes = []
    if "\x1b" in text:
        text = COLOUR_CODES().sub("", text)
        notes.append(Note("repaired", "Terminal colour codes were removed."))
    if "\xa0" in text and (spaced := _NO_BREAK().sub(r"\1 ", text)) != text:
        text = spaced
        notes.append(Note("repaired", "A no-break space after a field's name was read as a space."))
    lines = text.split("\n")
    if "\t" in text and _untab(lines):
        notes.append(
            Note("repaired", "Tab indentation was read as spaces.", fix="Indent with spaces.")
        )
    margin = len(lines[0]) - len(lines[0].lstrip(" "))
    parents: list[tuple[int, str]] = []
    anchors = set(re.findall(r"(?<!\S)&([\w-]++)", text)) & set(re.findall(r"\*([\w-]++)", text))
    text_below: int | None = None  # Lines indented further than this continue a scalar.
    awaited: tuple[int, str] | None = (
        None  # The indent and name of a text field whose value is on the next line.
    )
    values = 0
    for number, line in enumerate(lines):
        found = _LINE.match(line)
        if not found or not line.strip() or (text_below is not None and len(found[1]) > text_below):
            continue
        indent, is_item, key, value = (
            len(found[1]),
            bool(found[2]),
            (found[3] or "").strip('"'),
            found[4].rstrip(),
        )
        if awaited and not is_item and indent > awaited[0] and _is_cut_by_a_comment(line.strip()):
            if not _continues(lines, number, awaited[0]):
                notes.append(_quote(lines, number, indent, awaited[1], first_line))
            awaited = None
            continue
        awaited = None
        if not key and not is_item:
            continue
        if (values := values + 1) > MAX_VALUES:
            break  # The parser is going to refuse it.
        while parents and parents[-1][0] >= indent + is_item:
            parents.pop()
        path, key, start = tuple(name for _, name in parents), key.lower(), found.start(4)
        if (
            is_item
            and len(path) == 1
            and path[0] in _TEXT_LISTS
            and not (path[0] in _ISSUE_LISTS and key in _ITEM_KEYS)
        ):
            start = found.end(2)
            key, value, is_text = "", line[start:].rstrip(), not line.startswith("{", start)
        else:
            is_text = key in _TEXT_FIELDS.get(path, ()) and (bool(path) or indent == margin)
        own_indent = found.end(2) if key and is_item else indent
        opens = not value or value.startswith("# ") or bool(re.fullmatch(r"&[\w-]+", value))
        text_below = None if opens else own_indent
        if opens and key:
            parents.append((own_indent, key))
            awaited = (own_indent, ".".join((*path, key))) if is_text else None
        elif (
            is_text and _needs_quotes(value, anchors) and not _continues(lines, number, own_indent)
        ):
            notes.append(
                _quote(lines, number, start, ".".join((*path, key) if key else path), first_line)
            )
    return "\n".join(lines), notes


def _quote(lines: list[str], number: int, start: int, field: str, first_line: int) -> Note:
    lines[number] = lines[number][:start] + json.dumps(
        lines[number][start:].rstrip(), ensure_ascii=False
    )
    message = f"{field} is not quoted as YAML needs, and was taken as typed."
    return Note("repaired", message, field, number + first_line, "Put it in quotes.")


def _is_cut_by_a_comment(value: str) -> bool:
    return " #" in value and value[0] not in "#\"'|>" and not _COMMENTED().match(value)


def _needs_quotes(value: str, anchors: set[str]) -> bool:
    if not value or _BLOCK_HEADER.match(value):
        return False
    if value[0] in "\"'":
        closed = _QUOTED().match(value)
        return bool(closed and value[closed.end() :].strip()[:1] not in ("", "#"))
    if value[0] in "&*" and value[1:].partition(" ")[0] in anchors:
        return False
    if (
        value in ("[]", "{}")
        or value.startswith("!!")
        or ("#" in value and _COMMENTED().match(value))
    ):
        return False
    marked = any(mark in value for mark in (": ", " #", ":\t", "\t#"))
    return (
        marked
        or value[0] in "`[]{}*@%!&|>#,"
        or value.startswith(("- ", "? "))
        or value.endswith(":")
    )


def _continues(lines: list[str], number: int, indent: int) -> bool:
    for later in range(number + 1, len(lines)):
        if (text := lines[later].lstrip(" ")).strip() and not text.startswith("#"):
            return len(lines[later]) - len(text) > indent
    return False


def _untab(lines: list[str]) -> bool:
    """Turn indenting tabs into spaces. Tabs inside a block of text, past its own indent, are content."""
    changed, header_indent, block_tabs = False, None, None
    for number, line in enumerate(lines):
        if not line.strip():
            continue
        tabs = len(line) - len(line.lstrip("\t"))
        indent = tabs * 2 + len(line[tabs:]) - len(line[tabs:].lstrip(" "))
        if header_indent is not None and indent > header_indent:
            block_tabs = tabs if block_tabs is None else block_tabs
            tabs = min(tabs, block_tabs or tabs)
        else:
            header = re.search(r"(?::|-) ++[|>][-+0-9]{0,2} *+$", line)
            header_indent, block_tabs = indent if header else None, None
        if tabs:
            lines[number], changed = "  " * tabs + line[tabs:], True
    return changed
