"""plansync's block in STATE.md.

It is bounded in size and holds no clock. Git shows a merge driver one file at a time, so a hidden
last line carries what is needed to merge two blocks without their records.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from plansync import frameworks
from plansync.blocks import Markers
from plansync.errors import InvalidInput
from plansync.history.counters import Counters
from plansync.text import (
    bar,
    compact_json,
    count,
    decode,
    duration,
    markdown,
    pattern,
    percent,
    utf8,
)

MARKERS = Markers("<!-- plansync:begin -->", "<!-- plansync:end -->")
HEADING = "## Execution metrics"
FORMAT = 1

# Together, these keep the block under 60 lines and 6 KB.
MAX_STAGES = 20
MAX_TROUBLES = 8
MAX_FOR_A_PERSON = 5
_MAX_OPEN_PLANS = 60
LABEL_BYTES = 60
TITLE_BYTES = 60
REASON_BYTES = 120

_STAGE_BAR_WIDTH = 10
_COUNTERS_IN_FORMAT_1 = 7
_PERSON_HEADING = "### Waiting for a person"

# These read a block back, also after a formatter has changed its bullets and its table's spacing.
_HIDDEN_LINE = pattern(r"^<!-- plansync:data (.*) -->$", re.MULTILINE)
_LATEST_LINE = pattern(r"^[-*] Latest result: (?P<text>.*)", re.MULTILINE)
_TROUBLE_LINE = pattern(r"^[-*] (\*\*(?:escalated|blocked|failing)\*\*.*)", re.MULTILINE)
_PERSON_LINE = pattern(r"^[-*] \*\*person\*\*: (.*)", re.MULTILINE)
_PERSON_SECTION = pattern(rf"{_PERSON_HEADING}\n\n(?:- .*\n)*")
_MORE_FOR_A_PERSON = pattern(r"^[-*] and (\d+) more for a person", re.MULTILINE)
_STAGE_ROW = pattern(
    r"""
    ^ \| [ ]* (?P<name> \S.*? ) [ ]*
      \| [ ]* (?P<done> \d+ ) [ ]*
      \| [ ]* (?P<total> \d+ ) [ ]* \|
    """,
    re.VERBOSE | re.MULTILINE,
)
_INSIGNIFICANT = pattern(
    r"""
    [\s\\*-]+                     # What a formatter changes.
    | ,\{ [^{}]* \} (?= \][ ]--> )  # The open tasks of each plan, which only a merge uses.
    """,
    re.VERBOSE,
)


class Share(NamedTuple):
    """How many tasks are done, of how many."""

    done: int = 0
    total: int = 0

    @staticmethod
    def sum(shares: Iterable["Share"]) -> "Share":
        done = 0
        total = 0
        for share in shares:
            done += share.done
            total += share.total
        return Share(done, total)

    @property
    def open(self) -> int:
        return self.total - self.done


class PlanCounts(NamedTuple):
    done: int = 0
    live: int = 0
    retired: int = 0


class LatestResult(NamedTuple):
    """The greater of two is the later one."""

    timestamp: float = 0.0
    sequence: int = 0
    text: str = ""


class Block(NamedTuple):
    """All that the block holds. Its texts are markdown already."""

    counters: Counters
    fingerprint: int
    plans: PlanCounts
    # By a hash of the plan's path. It shows a merge that two branches finished a plan together.
    open_by_plan: Mapping[str, int]
    stages: Mapping[str, Share]
    troubles: Mapping[int, str]  # By the sequence of the record behind each.
    trouble_count: int  # There may be more than are listed.
    latest: LatestResult
    for_a_person: Sequence[str] = ()
    person_count: int = 0  # Likewise.


def literal(text: str, max_bytes: int) -> str:
    """Users' text as markdown that stays text, also for the frameworks that share the file."""
    limit = max_bytes
    while True:
        escaped = frameworks.escape(markdown(text, limit))
        if len(utf8(escaped)) <= max_bytes:
            return escaped
        limit = limit * 3 // 4


def render(block: Block, logs_dir: str, *, is_for_merging: bool = True) -> str:
    logs = literal(logs_dir, LABEL_BYTES)
    lines = [
        "",
        *_total_lines(block),
        *_stage_lines(block),
        *_trouble_lines(block),
        *_person_lines(block),
        "",
        f"`plansync status` and `plansync log` show the rest, from {logs}/executions.",
        "",
    ]
    if is_for_merging:
        lines.append(_hidden_line(block))
    return "\n".join(lines) + "\n"


def _total_lines(block: Block) -> Iterator[str]:
    done, total = Share.sum(block.stages.values())
    yield f"Tasks done: {done}/{total} ({percent(done, total)}) `{bar(done, total)}`"
    yield ""
    plans = f"- Plans done: {block.plans.done}/{block.plans.live}"
    if block.plans.retired:
        plans += f", and {block.plans.retired} retired"
    yield plans
    counters = block.counters
    yield (
        f"- Results: {counters.executed} "
        f"({counters.succeeded} succeeded, {counters.failed} failed, {counters.blocked} blocked)"
    )
    if counters.executed:
        rate = percent(counters.succeeded, counters.executed)
        yield f"- Success rate: {rate}; retries: {counters.retries}"
    if counters.timed:
        average = duration(counters.average_duration_ms)
        yield f"- Time: {duration(counters.duration_ms)} in total, {average} on average"
    if block.latest.text:
        yield f"- Latest result: {block.latest.text}"


def _stage_lines(block: Block) -> Iterator[str]:
    if not block.stages:
        return
    yield ""
    yield "| Stage | Done | Total | Share |"
    yield "| --- | ---: | ---: | --- |"
    for name, (done, total) in block.stages.items():
        yield f"| {name} | {done} | {total} | `{bar(done, total, _STAGE_BAR_WIDTH)}` |"


def _trouble_lines(block: Block) -> Iterator[str]:
    listed = _listed_troubles(block)
    if listed:
        yield from ("", "### Needs attention", "")
    for sequence in listed:
        yield f"- {block.troubles[sequence]}"
    if block.trouble_count > len(listed):
        yield f"- and {count(block.trouble_count - len(listed), 'more task')}"


def _person_lines(block: Block) -> Iterator[str]:
    listed = block.for_a_person[:MAX_FOR_A_PERSON]
    if listed:
        yield from ("", _PERSON_HEADING, "")
    for task in listed:
        yield f"- **person**: {task}"
    if block.person_count > len(listed):
        yield f"- and {block.person_count - len(listed)} more for a person"


def _listed_troubles(block: Block) -> list[int]:
    return sorted(block.troubles, reverse=True)[:MAX_TROUBLES]


def _hidden_line(block: Block) -> str:
    """Format 1 fixes the order of this list, and of the lists in it."""
    data = [
        FORMAT,
        block.counters[:_COUNTERS_IN_FORMAT_1],
        block.fingerprint,
        block.plans,
        _listed_troubles(block),
        block.trouble_count,
        [block.latest.timestamp, block.latest.sequence],
        dict(sorted(block.open_by_plan.items())[:_MAX_OPEN_PLANS]),
    ]
    return f"<!-- plansync:data {compact_json(data)} -->"


def body_in(state_file: bytes | None) -> str | None:
    """The text between the markers, if the file has them."""
    with suppress(InvalidInput):
        text, _ = decode(state_file or b"", "")
        return MARKERS.read(text)
    return None


def parse(body: str) -> Block | None:
    with suppress(ValueError, TypeError, IndexError, AttributeError):
        return _parse(body)
    return None


def _parse(body: str) -> Block:
    data = json.loads(_HIDDEN_LINE().findall(body)[0])
    _, counters, fingerprint, plans, sequences, trouble_count, latest_time, open_by_plan = data
    latest = LatestResult()
    if line := _LATEST_LINE().search(body):
        timestamp, sequence = latest_time
        latest = LatestResult(float(timestamp), int(sequence), line["text"])
    stages = {}
    for row in _STAGE_ROW().finditer(body):
        stages[row["name"]] = Share(int(row["done"]), int(row["total"]))
    for_a_person = _PERSON_LINE().findall(body)
    return Block(
        counters=Counters(*map(int, counters)),
        fingerprint=int(fingerprint),
        plans=PlanCounts._make(map(int, plans)),
        open_by_plan={plan: int(open_tasks) for plan, open_tasks in open_by_plan.items()},
        stages=stages,
        troubles=dict(zip(map(int, sequences), _TROUBLE_LINE().findall(body), strict=True)),
        trouble_count=int(trouble_count),
        latest=latest,
        for_a_person=for_a_person,
        person_count=len(for_a_person) + sum(map(int, _MORE_FOR_A_PERSON().findall(body))),
    )


def says_the_same(stored: str, fresh: str) -> bool:
    """Whether a stored block is current, though it may be in the layout of version 0.1.0."""
    stored = stored.replace(HEADING, "", 1)
    if _PERSON_HEADING not in stored:
        fresh = _PERSON_SECTION().sub("", fresh)
    return _INSIGNIFICANT().sub("", stored) == _INSIGNIFICANT().sub("", fresh)
