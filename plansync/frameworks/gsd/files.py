"""GSD's files: their names, the roadmap, and whether a phase is verified."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from plansync.core.text import natural, pattern
from plansync.frameworks.companions import Line, MarkdownTables, front_matter_value, lines_of
from plansync.frameworks.files import Files, Value, file_name_of, stem_of

# What GSD's paths say: which files are plans, and where their companions are.

# In a regular expression. A project code may come first: "SHOP-02.1".
PHASE_NUMBER = r"(?: [A-Za-z] [A-Za-z0-9]* - )? (?P<phase> \d+ [A-Za-z]? (?: \. \d+ )* ) (?! \w )"

_PLACE = pattern(
    r"""
    (?P<root> \.planning/ (?: workstreams/ [^/]+ / )? )
    (?: phases/ (?P<phase_folder> [^/]+ ) / | quick/ | milestones/ )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PLAN_NAME = pattern(r"(?:.*-)?plan(?:-\d.*)?")
_NO_PLAN_AFTER_ALL = ("-outline", ".pre-bounce", "-plan-review")
_PHASE = pattern(PHASE_NUMBER, re.VERBOSE)
_NUMBER_IN_A_PHASE = pattern(
    rf"(?: {PHASE_NUMBER} - (?: plan- )? | plan- ) (?P<plan> \d+ [a-z]? ) (?! \w )", re.VERBOSE
)


class Place(Struct, frozen=True):
    root: str  # The folder with its STATE.md and ROADMAP.md. Each workstream has its own.
    phase_folder: str | None  # None for a quick or an archived plan.
    phase: str | None  # Without padding, as all numbers here.
    number: str | None  # Within its phase.

    @property
    def roadmap(self) -> str:
        return f"{self.root}ROADMAP.md"

    @property
    def requirements(self) -> str:
        return f"{self.root}REQUIREMENTS.md"

    @property
    def state(self) -> str:
        return f"{self.root}STATE.md"


@lru_cache(maxsize=4096)
def place_of(path: str) -> Place | None:
    place = _PLACE().match(path)
    if place is None:
        return None
    phase = _PHASE().match(place["phase_folder"] or "")
    if phase is None:
        return Place(place["root"], None, None, None)
    # A file that is just called PLAN.md has its number in the name of its subfolder.
    names = [stem_of(path), *path[place.end() :].split("/")[:-1]]
    numbers = filter(None, (_NUMBER_IN_A_PHASE().match(name.lower()) for name in names))
    number = next((unpadded(match["plan"]) for match in numbers), None)
    return Place(place["root"], place.group(), unpadded(phase["phase"]), number)


def unpadded(number: str) -> str:
    return ".".join(part.lstrip("0") or "0" for part in number.lower().split("."))


def is_plan_name(path: str) -> bool:
    stem = stem_of(path).lower()
    return bool(_PLAN_NAME().fullmatch(stem)) and not is_a_draft(path)


def is_a_draft(path: str) -> bool:
    return stem_of(path).lower().endswith(_NO_PLAN_AFTER_ALL)


def summary_names(path: str) -> list[str]:
    """Those that GSD pairs with a plan. The first is the one to write."""
    name = file_name_of(path)
    names = [re.sub(r"(?i)plan(?=-\d|\.md$)", "SUMMARY", name, count=1)]
    names.append(f"{stem_of(path)}-SUMMARY.md")
    if bare_id := re.match(r"(?i)([\d.]+[a-z]?)-(?:plan-)?(\d+[a-z]?)\b", name):
        names.append(f"{bare_id[1]}-{bare_id[2]}-SUMMARY.md")
    return [summary for summary in names if summary != name]


# The values in ROADMAP.md and REQUIREMENTS.md.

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


def fields_of_roadmap(text: str) -> Iterator[Value]:
    """Earlier milestones are folded away in `<details>`."""
    tables = MarkdownTables()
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
            fields.append(Value(f"heading of phase {phase}", line.start, "", rank=0))
        elif heading and len(heading["level"]) <= phase_level:
            phase = None
        elif field := _on_line(line, phase):
            fields.append(field)
        for field in fields:
            yield replace(field, name=PAST + field.name) if is_past else field


def _on_line(line: Line, phase: str | None) -> Value | None:
    if "] " in line.text:
        if box := _BOX_OF_A_PHASE().match(line.text):
            return line.box(f"box of phase {unpadded(box['phase'])}", box)
        if box := _BOX_OF_A_PLAN().match(line.text):
            return line.box(f"box of plan {unpadded(box['phase'])}-{unpadded(box['plan'])}", box)
    if phase and line.text.startswith("**Plans") and (plans := _PLANS_LINE().match(line.text)):
        rank = int(plans["done"] or 0) if plans["known"] else None
        return line.field(f"plans of phase {phase}", plans, rank)
    return None


def _in_row(row: dict[str, Value]) -> Iterator[Value]:
    named = "phase" in row and _PHASE_IN_A_CELL().match(row["phase"].value)
    # A table of requirements has a phase and a status too.
    if not named or any(column.startswith("req") for column in list(row)[:1]):
        return
    phase = unpadded(named["phase"])
    if cell := row.get("plans complete") or row.get("plans"):
        counted = _COUNT_IN_A_CELL().fullmatch(cell.value)
        rank = int(counted["done"] or 0) if counted else None
        yield replace(cell, name=f"count of phase {phase}", rank=rank)
    if cell := row.get("status"):
        yield replace(cell, name=f"status of phase {phase}", rank=_rank_of_status(cell.value))
    if cell := row.get("completed"):
        yield replace(cell, name=f"day of phase {phase}")


def _rank_of_status(status: str) -> int | None:
    words, _, _ = status.lower().partition("(")
    return _STATUS_RANKS.get(" ".join(re.findall("[a-z]+", words)))


def fields_of_requirements(text: str) -> Iterator[Value]:
    tables = MarkdownTables()
    for line in lines_of(text):
        row = tables.row_on(line)
        if status := row.get("status"):
            requirement = next(iter(row.values())).value.strip("*`")
            rank = _rank_of_status(status.value)
            yield replace(status, name=f"status of {requirement}", rank=rank)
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

    def named(kind: str) -> list[Value]:
        names = [f"{prefix}{kind} of phase {place.phase}" for prefix in prefixes]
        return [field for name in names for field in fields.get(name, [])]

    is_ticked = any(box.rank for box in named("box"))
    if not is_ticked and all(status.rank != CLOSED for status in named("status")):
        return None
    days = [day.value for day in named("day") if re.fullmatch(r"\d{4}-\d\d-\d\d", day.value)]
    return max(days, default="")


def share_of_closed_phases(place: Place, files: Files) -> float:
    """1 if the roadmap lists none."""
    names = files.fields(place.roadmap)
    prefixes = ("box of phase ", "status of phase ")
    phases = {name.rpartition(" ")[2] for name in names if name.startswith(prefixes)}
    closed = [
        phase for phase in phases if day_closed(replace(place, phase=phase), files) is not None
    ]
    return len(closed) / len(phases) if phases else 1


def unverified_phase_before(place: Place, files: Files) -> Place | None:
    """The phase just before, if all of its plans have summaries and this one has none."""
    before = files.once(_unverified_phases, place.root).get(place.phase or "")
    if before and any("summary" in name.lower() for name in files.names(place.phase_folder or "")):
        return None
    return before


def _unverified_phases(root: str, files: Files) -> dict[str, Place]:
    """Each by the number of the phase that follows it."""
    folders = [f"{root}phases/{name}/" for name in sorted(files.names(f"{root}phases/"))]
    phases = {each.phase: each for each in map(place_of, folders) if each and each.phase}
    return {
        after: phases[before]
        for before, after in pairwise(sorted(phases, key=natural))
        if _awaits_verification(phases[before], files)
    }


def _awaits_verification(phase: Place, files: Files) -> bool:
    if day_closed(phase, files) is not None or not is_current(phase, files):
        return False
    folder = phase.phase_folder or ""
    names = {name.lower(): name for name in files.names(folder)}
    plans = list(filter(is_plan_name, names))
    has_summaries = (names.keys() & set(map(str.lower, summary_names(plan))) for plan in plans)
    if not (plans and all(has_summaries)):
        return False
    reports = (folder + names[name] for name in names if name.endswith("verification.md"))
    statuses = (front_matter_value(files.text(report) or "", "status") for report in reports)
    return not any(status and status.value.lower() == "passed" for status in statuses)
