"""The values in ROADMAP.md and REQUIREMENTS.md."""

import re
from collections.abc import Iterator

from plansync.frameworks.framework import Field, Files
from plansync.frameworks.gsd.names import PHASE_NUMBER, Place, unpadded
from plansync.frameworks.markup import Line, Tables, lines_of
from plansync.text import pattern

# Leads the name of a field that belongs to an earlier milestone.
PAST = "past "
CLOSED = 2  # The rank of a phase that is complete.

_BOX = r"\s* [-*+] [ ] \[ (?P<value> . ) \] [ ]+ [*`\[]*"
_BOX_OF_A_PHASE = pattern(rf"{_BOX} Phase [ ] {PHASE_NUMBER}", re.VERBOSE)
_BOX_OF_A_PLAN = pattern(
    rf"{_BOX} (?: Plan [ ] )? {PHASE_NUMBER} - (?: PLAN- )? (?P<plan> \d+ [a-z]? ) (?! \w )",
    re.VERBOSE,
)
_BOX_OF_A_REQUIREMENT = pattern(r"\s*[-*+] \[(?P<value>.)\] +\*\*(?P<id>[^*:\s]+)")
_HEADING = pattern(rf"(?P<level> \#+ ) [ ] (?: \W* Phase [ ] {PHASE_NUMBER} )?", re.VERBOSE)
_PLANS_LINE = pattern(
    r"""
    \*\*Plans (?: \*\*: | :\*\* ) [ \t]*
    (?P<value>
        (?P<known>
            (?P<done> \d+ ) / \d+ (?: [ ] plans? )? (?: [ ] (?: executed | completed? ) )?
          | \d+ [ ] plans?
          | TBD
        ) \b
      | \S .*
    )
    """,
    re.VERBOSE,
)
_PHASE_IN_A_CELL = pattern(rf"\W* (?: Phase [ ] )? {PHASE_NUMBER} (?! [-–] \d )", re.VERBOSE)
_COUNT_IN_A_CELL = pattern(r"(?P<done>\d+) ?/ ?(?:\d+|TBD|\?+)|TBD|-")
_STATUS_RANKS = {
    "not started": 0,
    "pending": 0,
    "planned": 0,
    "in progress": 1,
    "complete": CLOSED,
    "completed": CLOSED,
    "done": CLOSED,
}


def fields_of_roadmap(text: str) -> Iterator[Field]:
    """Earlier milestones are folded away in `<details>`."""
    tables = Tables()
    phase = None
    phase_level = 0
    is_past = False
    for line in lines_of(text):
        if "<details" in line.text or "</details" in line.text:
            is_past = "<details>" in line.text and "</details" not in line.text
        heading = _HEADING().match(line.text) if line.text.startswith("#") else None
        fields = list(_in_row(tables.row_on(line)))
        if heading and heading["phase"]:
            phase = unpadded(heading["phase"])
            phase_level = len(heading["level"])
            fields.append(Field(f"heading of phase {phase}", line.start, "", rank=0))
        elif heading and len(heading["level"]) <= phase_level:
            phase = None
        elif field := _on_line(line, phase):
            fields.append(field)
        for field in fields:
            yield field._replace(name=PAST + field.name) if is_past else field


def _on_line(line: Line, phase: str | None) -> Field | None:
    if "] " in line.text:
        if box := _BOX_OF_A_PHASE().match(line.text):
            return line.box(f"box of phase {unpadded(box['phase'])}", box)
        if box := _BOX_OF_A_PLAN().match(line.text):
            return line.box(f"box of plan {unpadded(box['phase'])}-{unpadded(box['plan'])}", box)
    if phase and line.text.startswith("**Plans") and (plans := _PLANS_LINE().match(line.text)):
        rank = int(plans["done"] or 0) if plans["known"] else None
        return line.field(f"plans of phase {phase}", plans, rank)
    return None


def _in_row(row: dict[str, Field]) -> Iterator[Field]:
    named = "phase" in row and _PHASE_IN_A_CELL().match(row["phase"].value)
    # A table of requirements has a phase and a status too.
    if not named or any(column.startswith("req") for column in list(row)[:1]):
        return
    phase = unpadded(named["phase"])
    if cell := row.get("plans complete") or row.get("plans"):
        counted = _COUNT_IN_A_CELL().fullmatch(cell.value)
        rank = int(counted["done"] or 0) if counted else None
        yield cell._replace(name=f"count of phase {phase}", rank=rank)
    if cell := row.get("status"):
        yield cell._replace(name=f"status of phase {phase}", rank=_rank_of_status(cell.value))
    if cell := row.get("completed"):
        yield cell._replace(name=f"day of phase {phase}")


def _rank_of_status(status: str) -> int | None:
    words, _, _ = status.lower().partition("(")
    return _STATUS_RANKS.get(" ".join(re.findall("[a-z]+", words)))


def fields_of_requirements(text: str) -> Iterator[Field]:
    tables = Tables()
    for line in lines_of(text):
        row = tables.row_on(line)
        if status := row.get("status"):
            requirement = next(iter(row.values())).value.strip("*`")
            rank = _rank_of_status(status.value)
            yield status._replace(name=f"status of {requirement}", rank=rank)
        elif box := _BOX_OF_A_REQUIREMENT().match(line.text):
            yield line.box(f"box of {box['id']}", box)


def is_current(place: Place, files: Files) -> bool:
    """Whether a phase belongs to the current milestone. Without a word on it, it does."""
    fields = files.fields(place.roadmap)
    names = [f"{kind} of phase {place.phase}" for kind in ("heading", "box")]
    return any(name in fields for name in names) or not any(PAST + name in fields for name in names)


def day_closed(place: Place, files: Files) -> str | None:
    """None if the roadmap has not closed the phase, and empty if it does not say when.

    Numbers may start afresh with a milestone, so an earlier one speaks only for its own phases.
    """
    fields = files.fields(place.roadmap)
    prefixes = [""] if is_current(place, files) else ["", PAST]

    def named(kind: str) -> list[Field]:
        names = [f"{prefix}{kind} of phase {place.phase}" for prefix in prefixes]
        return [field for name in names for field in fields.get(name, [])]

    is_ticked = any(box.rank for box in named("box"))
    if not is_ticked and all(status.rank != CLOSED for status in named("status")):
        return None
    days = [day.value for day in named("day") if re.fullmatch(r"\d{4}-\d\d-\d\d", day.value)]
    return max(days, default="")
