"""Writing what GSD's executor would have written when a plan was finished."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from plansync.core.text import count, pattern
from plansync.frameworks.companions import (
    BOX_LADDER,
    CompanionEdits,
    Line,
    end_of_front_matter,
    front_matter_value,
    lines_of,
)
from plansync.frameworks.files import Value, file_name_of, folder_of
from plansync.frameworks.framework import PlanFacts, Stage
from plansync.frameworks.gsd.files import (
    CLOSED,
    PHASE_NUMBER,
    Place,
    day_closed,
    is_current,
    place_of,
    share_of_closed_phases,
    summary_names,
    unpadded,
)
from plansync.frameworks.gsd.summary import render_summary, summary_of

# GSD's own fields in STATE.md.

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


def fields_of_state(text: str) -> Iterator[Value]:
    if status := front_matter_value(text, SHORT_STATUS):
        yield replace(status, rank=_rank_of_status(status.value))
    if completed := front_matter_value(text, COMPLETED_PLANS, indented=True):
        yield replace(completed, rank=int(completed.value) if completed.value.isdecimal() else None)

    body_start = end_of_front_matter(text)
    seen = set()
    for line in lines_of(text):
        labelled = _LABELLED().match(line.text) if line.start >= body_start else None
        # GSD takes the first of each.
        if labelled and (name := _LABELS[labelled["label"].lower()]) not in seen:
            seen.add(name)
            yield _field(name, line, labelled)


def _field(name: str, line: Line, labelled: re.Match[str]) -> Value:
    """Of a phase and a plan, only the numbers. What follows those is a remark."""
    field = line.field(name, labelled, rank=None)
    value = field.value
    if name == PHASE and (phase := _PHASE().match(value)):
        return Value(name, field.start + phase.start("phase"), phase["phase"], rank=None)
    if name == PLAN and (position := _POSITION().match(value)):
        return replace(field, value=position.group(), rank=int(position["number"] or 0))
    if name == STATUS:
        return replace(field, rank=_rank_of_status(value))
    if name == LAST_ACTIVITY:
        day = _DAY().match(value)
        return replace(field, rank=rank_of_day(day.group()) if day else 0)
    if name == PROGRESS and (bar := _BAR().match(value)):
        return replace(field, rank=int(bar["percent"]))
    return field


def _rank_of_status(status: str) -> int | None:
    if "verif" in status.lower():
        return 1
    if _STILL_EXECUTING().match(status.lower()):
        return 0
    return None


def rank_of_day(day: str) -> int:
    return int(day.replace("-", ""))


def progress_like(old: str, done: int, total: int, at_most: float = 1) -> str:
    """With the bar, and the count, that `old` has."""
    match = _BAR().match(old)
    if match is None:
        return old
    share = min(done / total, at_most)
    parts = {"percent": str(int(100 * share + 0.5))}
    if bar := match["bar"]:
        full, empty = "█░" if bar[0] in "█░" else "#-"
        parts["bar"] = (full * round(len(bar) * share)).ljust(len(bar), empty)
    if match["count"]:
        parts["count"] = f"{done}/{total}"
    for group in sorted(parts, key=match.start, reverse=True):
        old = old[: match.start(group)] + parts[group] + old[match.end(group) :]
    return old


# Writing what GSD's executor would have written when a plan was finished.
#
# Whether a phase is complete is left to GSD, which wants it verified first.

_PHASE_LADDER = ("Not started", "In Progress")
_REQUIREMENT_LADDER = ("Pending", "In Progress", "Complete")
_STATUS_LADDER = ("Ready to execute", "Phase complete — ready for verification")
_SHORT_STATUS_LADDER = ("executing", "verifying")


def update(plan: PlanFacts, all_plans: Sequence[PlanFacts], edits: CompanionEdits) -> None:
    place = place_of(plan.path)
    existing = summary_of(plan.path, edits.files)
    is_complete = plan.stage is Stage.COMPLETE
    if place is None or not (is_complete or (existing and existing.is_ours)):
        return
    if existing is None:
        _write_summary(plan, place, edits)
    elif not is_complete:
        _remove_summary(plan, existing.path, place, edits)
    elif existing.is_blocked:
        edits.leave(existing.path, "it says that the plan is blocked, so GSD will run it again")
    if place.phase:
        milestone = _Milestone(place, all_plans, edits)
        _update_roadmap(plan, place, milestone, edits)
        _update_requirements(plan, place, milestone, edits)
        _update_state(place, milestone, edits)


class _Milestone:
    """The plans of the current milestone in one workstream, and which of them GSD will count."""

    def __init__(self, place: Place, all_plans: Sequence[PlanFacts], edits: CompanionEdits) -> None:
        self.by_phase: dict[str | None, list[PlanFacts]] = {}
        self.done: set[str] = set()
        for plan in all_plans:
            its_place = place_of(plan.path)
            if its_place is None or its_place.root != place.root:
                continue
            if its_place.phase and is_current(its_place, edits.files):
                self.by_phase.setdefault(its_place.phase, []).append(plan)
                if _will_have_a_summary(plan, edits):
                    self.done.add(plan.path)
        self.total = sum(map(len, self.by_phase.values()))

    def progress_of(self, phase: str | None) -> tuple[int, int]:
        plans = self.by_phase.get(phase, [])
        return sum(plan.path in self.done for plan in plans), len(plans)

    def has_met(self, requirement: str) -> bool:
        """Whether, in some phase, every plan that names it is done."""
        for plans in self.by_phase.values():
            naming = {plan.path for plan in plans if requirement in plan.requirements}
            if naming and naming <= self.done:
                return True
        return False


def _will_have_a_summary(plan: PlanFacts, edits: CompanionEdits) -> bool:
    existing = summary_of(plan.path, edits.files)
    if existing is None or existing.is_ours:
        return plan.stage is Stage.COMPLETE
    return not existing.is_blocked


def _write_summary(plan: PlanFacts, place: Place, edits: CompanionEdits) -> None:
    work = edits.work_on(plan.path)
    path = folder_of(plan.path) + summary_names(plan.path)[0]
    edits.whole_files[path] = render_summary(plan, place, work)
    for field in edits.fields(place.state, LAST_ACTIVITY):
        if rank_of_day(work.day) >= (field.rank or 0):
            edits.replace(place.state, field, f"{work.day} {_activity(plan)}")


def _remove_summary(plan: PlanFacts, path: str, place: Place, edits: CompanionEdits) -> None:
    edits.whole_files[path] = None
    for field in edits.fields(place.state, LAST_ACTIVITY):
        if field.value.endswith(_activity(plan)):
            edits.take_back(place.state, field)


def _activity(plan: PlanFacts) -> str:
    return f"— Completed {file_name_of(plan.path)}"


def _update_roadmap(
    plan: PlanFacts, place: Place, milestone: _Milestone, edits: CompanionEdits
) -> None:
    path = place.roadmap
    done, total = milestone.progress_of(place.phase)
    if not total or edits.files.text(path) is None:
        return
    names = {kind: f"{kind} of phase {place.phase}" for kind in ("plans", "count", "status")}
    box = f"box of plan {place.phase}-{place.number}"
    if not any(edits.fields(path, name) for name in (box, *names.values())):
        edits.leave(path, f"plansync finds no line for the plans of phase {place.phase}")
    edits.move(path, box, int(plan.path in milestone.done), BOX_LADDER)
    if day_closed(place, edits.files) is not None:
        return
    for field in edits.fields(path, names["plans"]):
        edits.put(path, field, f"{done}/{total} plans executed" if done else count(total, "plan"))
    for field in edits.fields(path, names["count"]):
        edits.put(path, field, f"{done}/{total}")
    edits.move(path, names["status"], int(done > 0), _PHASE_LADDER)


def _update_requirements(
    plan: PlanFacts, place: Place, milestone: _Milestone, edits: CompanionEdits
) -> None:
    path = place.requirements
    if edits.files.text(path) is None:
        return
    for requirement in plan.requirements:
        box = f"box of {requirement}"
        status = f"status of {requirement}"
        is_met = milestone.has_met(requirement)
        if is_met and not (edits.fields(path, box) or edits.fields(path, status)):
            edits.leave(path, f"plansync finds no line for {requirement}")
        edits.move(path, status, CLOSED if is_met else 0, _REQUIREMENT_LADDER)
        # A status such as "Gaps Found" is a verifier's word against it.
        if all(field.rank is not None for field in edits.fields(path, status)):
            edits.move(path, box, int(is_met), BOX_LADDER)


def _update_state(place: Place, milestone: _Milestone, edits: CompanionEdits) -> None:
    path = place.state
    done, total = milestone.progress_of(place.phase)
    if not total:
        return
    for field in edits.fields(path, COMPLETED_PLANS):
        edits.put(path, field, str(len(milestone.done)))
    # GSD's versions reckon the position in different ways, so it changes only when a count does.
    has_news = (
        bool(edits.whole_files) or edits.has_changed(place.roadmap) or edits.has_changed(path)
    )
    if has_news:
        _update_progress(place, milestone, edits)
    if not _is_the_present_phase(place, edits):
        return
    if has_news:
        for field in edits.fields(path, PLAN):
            edits.put(path, field, f"{min(done + 1, total)} of {total}")
    edits.move(path, STATUS, int(done == total), _STATUS_LADDER)
    edits.move(path, SHORT_STATUS, int(done == total), _SHORT_STATUS_LADDER)


def _update_progress(place: Place, milestone: _Milestone, edits: CompanionEdits) -> None:
    """To GSD, a milestone is no further than its verified phases."""
    at_most = share_of_closed_phases(place, edits.files)
    for field in edits.fields(place.state, PROGRESS):
        progress = progress_like(field.value, len(milestone.done), milestone.total, at_most)
        edits.put(place.state, field, progress)


def _is_the_present_phase(place: Place, edits: CompanionEdits) -> bool:
    """STATE.md's plan and status describe only the phase that is under way."""
    phases = [unpadded(field.value) for field in edits.fields(place.state, PHASE)]
    return phases in ([], [place.phase]) and day_closed(place, edits.files) is None
