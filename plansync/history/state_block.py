"""plansync's block in STATE.md: bounded in size, without a clock, and able to be merged on its own."""

import json
import re
from typing import NamedTuple

from plansync.blocks import Markers
from plansync.history.rows import Counters
from plansync.text import bar, compact_json, count, duration, markdown, pattern, percent, utf8

MARKERS = Markers("<!-- plansync:begin -->", "<!-- plansync:end -->")

# With the byte limits on text below, these keep the block under 60 lines and 6 KB.
MAX_STAGES, MAX_TROUBLES, _MAX_OPEN_PLANS = 20, 8, 60
LABEL_BYTES, TITLE_BYTES, REASON_BYTES = 60, 60, 120

_LATEST = "- Latest result: "
_DATA = pattern(r"^<!-- plansync:data (.*) -->$", re.M)
_STAGE = pattern(r"^\| *(\S.*?) *\| *(\d+) *\| *(\d+) *\|", re.M)
_TROUBLE = pattern(r"^[-*] (\*\*.*)", re.M)
# GSD takes `Status: …` for its own field wherever it stands in the file.
_GSD_FIELD = pattern(
    r"(phase|plan|status|progress|activity|session|stopped at|completed|focus|name|file)( ?):", re.I
)


class Snapshot(NamedTuple):
    """All that the block shows. Its texts are markdown already."""

    counters: Counters = Counters()
    fingerprint: int = 0
    plans: tuple[int, ...] = (0, 0, 0)  # Done, live, retired.
    open_by_plan: dict[
        str, int
    ] = {}  # Lets a merge see that two branches finished a plan between them.
    stages: dict[str, tuple[int, ...]] = {}  # Done and total.
    troubles: dict[int, str] = {}  # By the sequence of the record behind each.
    trouble_count: int = 0
    latest: tuple[float, int, str] = (0, 0, "")


def literal(text: str, max_bytes: int) -> str:
    """Users' text as markdown that stays text, for GSD too."""
    limit = max_bytes
    while len(utf8(escaped := _GSD_FIELD().sub(r"\1\2&#58;", markdown(text, limit)))) > max_bytes:
        limit = limit * 3 // 4
    return escaped


def render(state: Snapshot, logs_dir: str) -> str:
    done, total = (sum(counts[side] for counts in state.stages.values()) for side in (0, 1))
    counters, (plans_done, plans_live, plans_retired) = state.counters, state.plans
    lines = [
        "## Execution metrics",
        "",
        f"Tasks done: {done}/{total} ({percent(done, total)}) `{bar(done, total)}`",
        "",
        f"- Plans done: {plans_done}/{plans_live}"
        + (f", and {plans_retired} retired" if plans_retired else ""),
        f"- Results: {counters.executed} "
        f"({counters.succeeded} succeeded, {counters.failed} failed, {counters.blocked} blocked)",
    ]
    if counters.executed:
        lines.append(
            f"- Success rate: {percent(counters.succeeded, counters.executed)}; retries: {counters.retries}"
        )
    if counters.timed:
        average = duration(counters.duration_ms / counters.timed)
        lines.append(f"- Time: {duration(counters.duration_ms)} in total, {average} on average")
    if state.latest[2]:
        lines.append(_LATEST + state.latest[2])
    if state.stages:
        lines += ["", "| Stage | Done | Total | Share |", "| --- | ---: | ---: | --- |"]
        lines += [
            f"| {name} | {d} | {t} | `{bar(d, t, 10)}` |" for name, (d, t) in state.stages.items()
        ]
    shown = sorted(state.troubles, reverse=True)[:MAX_TROUBLES]
    if shown:
        lines += ["", "### Needs attention", "", *(f"- {state.troubles[key]}" for key in shown)]
    if state.trouble_count > len(shown):
        lines.append(f"- and {count(state.trouble_count - len(shown), 'more task')}")
    open_by_plan = dict(sorted(state.open_by_plan.items())[:_MAX_OPEN_PLANS])
    data = [
        1,
        counters,
        state.fingerprint,
        state.plans,
        shown,
        state.trouble_count,
        state.latest[:2],
        open_by_plan,
    ]
    where = f"`plansync status` and `plansync log` show the rest, from {literal(logs_dir, 60)}/executions."
    return "\n".join([*lines, "", where, "", f"<!-- plansync:data {compact_json(data)} -->", ""])


def parse(body: str) -> Snapshot | None:
    try:
        _, counters, fingerprint, plans, shown, trouble_count, latest, open_by_plan = json.loads(
            _DATA().findall(body)[0]
        )
        latest_line = re.search(rf"^[-*]{_LATEST[1:]}(.*)", body, re.M)
        return Snapshot(
            Counters(*map(int, counters)),
            int(fingerprint),
            (int(plans[0]), int(plans[1]), int(plans[2])),
            {str(plan): int(left) for plan, left in open_by_plan.items()},
            {name: (int(done), int(total)) for name, done, total in _STAGE().findall(body)},
            dict(zip(map(int, shown), _TROUBLE().findall(body), strict=True)),
            int(trouble_count),
            (float(latest[0]), int(latest[1]), latest_line[1]) if latest_line else (0, 0, ""),
        )
    except (ValueError, TypeError, IndexError, AttributeError):
        return None


def says_the_same(stored: str, fresh: str) -> bool:
    """Equal but for what a formatter changes, and for the hints that only a merge uses."""

    def essence(body: str) -> str:
        return re.sub(r"[\s\\*-]+|,\{[^{}]*\}(?=\] -->)", "", body)

    return essence(stored) == essence(fresh)


def merge(base: Snapshot, ours: Snapshot, theirs: Snapshot) -> Snapshot:
    """Each number moves by what both sides added to it."""

    def moved(
        old: tuple[int, ...], one: tuple[int, ...], other: tuple[int, ...]
    ) -> tuple[int, ...]:
        return tuple(max(0, a + b - was) for was, a, b in zip(old, one, other, strict=True))

    sides = (base, ours, theirs)
    open_by_plan, finished_together = {}, 0
    for plan in ours.open_by_plan | theirs.open_by_plan:
        if left := moved(*((side.open_by_plan.get(plan, 0),) for side in sides))[0]:
            open_by_plan[plan] = left
        else:
            finished_together += plan in ours.open_by_plan and plan in theirs.open_by_plan
    done, live, retired = moved(base.plans, ours.plans, theirs.plans)
    by_us, by_them = _renames(base, ours), _renames(base, theirs)
    renamed = by_them | by_us | {by_them[old]: by_us[old] for old in by_us.keys() & by_them.keys()}
    was, one, other = (
        {renamed.get(name, name): counts for name, counts in side.stages.items()} for side in sides
    )
    names = other | one if list(other) != list(was) else one
    stages = {
        name: moved(*(side.get(name, (0, 0)) for side in (was, one, other))) for name in names
    }
    cleared = base.troubles.keys() - (ours.troubles.keys() & theirs.troubles.keys())
    return Snapshot(
        Counters(*moved(base.counters, ours.counters, theirs.counters)),
        (ours.fingerprint + theirs.fingerprint - base.fingerprint) % 2**32,
        (min(done + finished_together, live), live, retired),
        open_by_plan,
        {name: (min(counts), counts[1]) for name, counts in stages.items() if counts[1]},
        {
            key: line
            for key, line in (ours.troubles | theirs.troubles).items()
            if key not in cleared
        },
        moved(*((side.trouble_count,) for side in sides))[0],
        max(ours.latest, theirs.latest),
    )


def _renames(base: Snapshot, side: Snapshot) -> dict[str, str]:
    """Each stage that a side lost, with the new one nearest in size. The other side's progress goes there."""
    new, found = [name for name in side.stages if name not in base.stages], {}
    for old, (_, total) in base.stages.items():
        if new and old not in side.stages:
            found[old] = min(
                (abs(side.stages[name][1] - total), n, name) for n, name in enumerate(new)
            )[2]
            new.remove(found[old])
    return found
