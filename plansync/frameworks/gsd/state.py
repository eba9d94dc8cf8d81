"""GSD's own fields in STATE.md."""

import re
from collections.abc import Iterator

from plansync.frameworks.framework import Field
from plansync.frameworks.gsd.names import PHASE_NUMBER
from plansync.frameworks.markup import Line, end_of_front_matter, front_matter_value, lines_of
from plansync.text import pattern

PHASE = "Phase"
PLAN = "Plan"
STATUS = "Status"
LAST_ACTIVITY = "Last activity"
PROGRESS = "Progress"
# In the front matter.
SHORT_STATUS = "status"
COMPLETED_PLANS = "completed_plans"

_LABELS = {label.lower(): label for label in (PHASE, PLAN, STATUS, LAST_ACTIVITY, PROGRESS)}
_LABELLED = pattern(
    rf"\**(?:Current )?(?P<label>{'|'.join(_LABELS)})(?::\**|\*\*:)[ \t]*(?P<value>.*\S)",
    re.IGNORECASE,
)
_PHASE = pattern(rf"(?: Phase [ ] )? {PHASE_NUMBER}", re.VERBOSE)
_POSITION = pattern(r"(?P<number>\d+) of \d+|Not started")
_DAY = pattern(r"\d{4}-\d\d-\d\d")
_BAR = pattern(
    r"""
    (?: \[ (?P<bar> [█░]+ | [\#-]+ ) \] [ ] )? (?P<percent> \d+ ) %
    (?: [ ] \( (?P<count> \d+/\d+ ) [ ] plans [^()]* \) )? $
    """,
    re.VERBOSE,
)
_STILL_EXECUTING = pattern(r"ready to (?:execute|plan)|executing|in.progress|planning|planned")


def fields_of_state(text: str) -> Iterator[Field]:
    if status := front_matter_value(text, SHORT_STATUS):
        yield status._replace(rank=_rank_of_status(status.value))
    if completed := front_matter_value(text, COMPLETED_PLANS, indented=True):
        yield completed._replace(rank=int(completed.value) if completed.value.isdecimal() else None)

    body_start = end_of_front_matter(text)
    seen = set()
    for line in lines_of(text):
        labelled = _LABELLED().match(line.text) if line.start >= body_start else None
        # GSD takes the first of each.
        if labelled and (name := _LABELS[labelled["label"].lower()]) not in seen:
            seen.add(name)
            yield _field(name, line, labelled)


def _field(name: str, line: Line, labelled: re.Match[str]) -> Field:
    """Of a phase and a plan, only the numbers. What follows those is a remark."""
    field = line.field(name, labelled, rank=None)
    value = field.value
    if name == PHASE and (phase := _PHASE().match(value)):
        return Field(name, field.start + phase.start("phase"), phase["phase"], rank=None)
    if name == PLAN and (position := _POSITION().match(value)):
        return field._replace(value=position.group(), rank=int(position["number"] or 0))
    if name == STATUS:
        return field._replace(rank=_rank_of_status(value))
    if name == LAST_ACTIVITY:
        day = _DAY().match(value)
        return field._replace(rank=rank_of_day(day.group()) if day else 0)
    if name == PROGRESS and (bar := _BAR().match(value)):
        return field._replace(rank=int(bar["percent"]))
    return field


def _rank_of_status(status: str) -> int | None:
    if "verif" in status.lower():
        return 1
    if _STILL_EXECUTING().match(status.lower()):
        return 0
    return None


def rank_of_day(day: str) -> int:
    return int(day.replace("-", ""))


def progress_like(old: str, done: int, total: int) -> str:
    """With the bar, and the count, that `old` has."""
    match = _BAR().match(old)
    if match is None:
        return old
    parts = {"percent": str(round(100 * done / total))}
    if bar := match["bar"]:
        full, empty = "█░" if bar[0] in "█░" else "#-"
        parts["bar"] = (full * round(len(bar) * done / total)).ljust(len(bar), empty)
    if match["count"]:
        parts["count"] = f"{done}/{total}"
    for group in sorted(parts, key=match.start, reverse=True):
        old = old[: match.start(group)] + parts[group] + old[match.end(group) :]
    return old
