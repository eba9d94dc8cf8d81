"""A story's status, in its own file and in `sprint-status.yaml`."""

import re
from enum import IntEnum
from itertools import islice

from plansync import yamlio
from plansync.errors import InvalidInput
from plansync.frameworks.framework import Field, Files
from plansync.frameworks.markup import Line, end_of_front_matter, lines_of
from plansync.text import pattern

SPRINT_FILE = "sprint-status.yaml"
LAST_UPDATED = "last_updated"
# Version 6 writes a story's status on one line, and version 4 under a heading.
STATUS_LINE = "status line"
STATUS_SECTION = "status section"


class Rank(IntEnum):
    """The first three agree with `Stage`."""

    TO_DO = 0
    IN_PROGRESS = 1
    REVIEW = 2
    DONE = 3


_KNOWN_STATUS = pattern(
    r"""
    (?:
        (?P<DONE> done | completed? | implementation.complete )
      | (?P<REVIEW> (?: ready.for. | in. )? review )
      | (?P<IN_PROGRESS> in.?progress | contexted )
      | (?P<TO_DO> backlog | draft (?: ed )? | approved | ready.for.dev (?: elopment )? )
    )
    (?! [\w-] )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LINES_NEAR_THE_TOP = 30
_STATUS_LABEL = pattern(r"(?P<heading>#+ )?[*_]*status[*_]*(?::|\s*$)", re.IGNORECASE)
_FIRST_WORDS = pattern(r"[\W_]*(?P<value>\w.*)")

_SECTION = "development_status"
_PLAIN_YAML_LINE = pattern(
    r"""
    (?:
        (?P<indent> [ ]* ) ["']? (?P<key> [\w.-]+ ) ["']? :
        (?: [ ]+ (?P<quote> ["']? ) (?P<value> \w (?: [^"':\#] | :\S )*? ) (?P=quote) )?
    )?
    [ ]* (?: \# .* )?
    """,
    re.VERBOSE,
)


def rank_of(status: str) -> Rank | None:
    match = _KNOWN_STATUS().match(status)
    if match is None or match.lastgroup is None:
        return None
    return Rank[match.lastgroup]


def fields_of_story(text: str) -> list[Field]:
    body_start = end_of_front_matter(text)
    lines = (line for line in lines_of(text) if line.start >= body_start and line.text.strip())
    for line in islice(lines, _LINES_NEAR_THE_TOP):
        if label := _STATUS_LABEL().match(line.text):
            name = STATUS_SECTION if label["heading"] else STATUS_LINE
            value = _status_on(line, label.end(), name)
            if value is None and (below := next(lines, None)) and not below.text.startswith("#"):
                value = _status_on(below, 0, name)
            return [value] if value else []
    return []


def _status_on(line: Line, column: int, name: str) -> Field | None:
    """Of a status that is known, only its own words, and not a remark after them."""
    words = _FIRST_WORDS().match(line.text, column)
    if words is None:
        return None
    field = line.field(name, words, rank_of(words["value"]))
    if known := _KNOWN_STATUS().match(field.value):
        return field._replace(value=known.group())
    return field


def fields_of_sprint(text: str) -> list[Field]:
    """The statuses that stand on lines of their own, by their keys, and `last_updated`."""
    fields = []
    section = ""
    for line in lines_of(text):
        entry = _PLAIN_YAML_LINE().fullmatch(line.text)
        if entry is None or not entry["key"]:
            continue
        if not entry["indent"]:
            section = entry["key"]
        if not entry["value"]:
            continue
        if section == LAST_UPDATED:
            fields.append(line.field(LAST_UPDATED, entry, rank=0))
        elif section == _SECTION:
            fields.append(line.field(entry["key"], entry, rank_of(entry["value"])))
    return fields


def statuses_in_sprint(path: str, files: Files) -> dict[str, str]:
    text = files.text(path)
    if text is None:
        return {}
    fields = files.fields(path)
    statuses = {key: fields[key][0].value for key in fields if key != LAST_UPDATED}
    # Every command asks, and the parser would take longer than most of them.
    if statuses and all(_PLAIN_YAML_LINE().fullmatch(line) for line in text.splitlines()):
        return statuses
    try:
        document = yamlio.read(text).value
    except InvalidInput:
        files.warn(path, "it is not valid YAML")
        return statuses
    section = document.get(_SECTION) if isinstance(document, dict) else None
    if not isinstance(section, dict):
        files.warn(path, f"it has no {_SECTION} with a status for each story")
        return {}
    return {key: str(status) for key, status in section.items() if isinstance(status, str)}
