"""Writing what GSD's executor would have written when a plan was finished.

Whether a phase is complete is left to GSD, which wants it verified first.
"""

from collections.abc import Sequence

from plansync.frameworks.desk import Desk
from plansync.frameworks.framework import PlanFacts, Stage, file_name_of, folder_of
from plansync.frameworks.gsd import roadmap, state, summary
from plansync.frameworks.gsd.names import Place, place_of, summary_names, unpadded
from plansync.frameworks.markup import BOX_LADDER
from plansync.text import count

_PHASE_LADDER = ("Not started", "In Progress")
_REQUIREMENT_LADDER = ("Pending", "In Progress", "Complete")
_STATUS_LADDER = ("Ready to execute", "Phase complete — ready for verification")
_SHORT_STATUS_LADDER = ("executing", "verifying")


def update(plan: PlanFacts, all_plans: Sequence[PlanFacts], desk: Desk) -> None:
    place = place_of(plan.path)
    existing = summary.summary_of(plan.path, desk.files)
    is_complete = plan.stage is Stage.COMPLETE
    if place is None or not (is_complete or (existing and existing.is_ours)):
        return
    if existing is None:
        _write_summary(plan, place, desk)
    elif not is_complete:
        _remove_summary(plan, existing.path, place, desk)
    elif existing.is_blocked:
        desk.leave(existing.path, "it says that the plan is blocked, so GSD will run it again")
    if place.phase:
        milestone = _Milestone(place, all_plans, desk)
        _update_roadmap(plan, place, milestone, desk)
        _update_requirements(plan, place, milestone, desk)
        _update_state(place, milestone, desk)


class _Milestone:
    """The plans of the current milestone in one workstream, and which of them GSD will count."""

    def __init__(self, place: Place, all_plans: Sequence[PlanFacts], desk: Desk) -> None:
        self.by_phase: dict[str | None, list[PlanFacts]] = {}
        self.done: set[str] = set()
        for plan in all_plans:
            its_place = place_of(plan.path)
            if its_place is None or its_place.root != place.root:
                continue
            if its_place.phase and roadmap.is_current(its_place, desk.files):
                self.by_phase.setdefault(its_place.phase, []).append(plan)
                if _will_have_a_summary(plan, desk):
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


def _will_have_a_summary(plan: PlanFacts, desk: Desk) -> bool:
    existing = summary.summary_of(plan.path, desk.files)
    if existing is None or existing.is_ours:
        return plan.stage is Stage.COMPLETE
    return not existing.is_blocked


def _write_summary(plan: PlanFacts, place: Place, desk: Desk) -> None:
    work = desk.work_on(plan.path)
    path = folder_of(plan.path) + summary_names(plan.path)[0]
    desk.whole_files[path] = summary.render(plan, place, work)
    for field in desk.fields(place.state, state.LAST_ACTIVITY):
        if state.rank_of_day(work.day) >= (field.rank or 0):
            desk.replace(place.state, field, f"{work.day} {_activity(plan)}")


def _remove_summary(plan: PlanFacts, path: str, place: Place, desk: Desk) -> None:
    desk.whole_files[path] = None
    for field in desk.fields(place.state, state.LAST_ACTIVITY):
        if field.value.endswith(_activity(plan)):
            desk.take_back(place.state, field)


def _activity(plan: PlanFacts) -> str:
    return f"— Completed {file_name_of(plan.path)}"


def _update_roadmap(plan: PlanFacts, place: Place, milestone: _Milestone, desk: Desk) -> None:
    path = place.roadmap
    done, total = milestone.progress_of(place.phase)
    if not total or desk.files.text(path) is None:
        return
    names = {kind: f"{kind} of phase {place.phase}" for kind in ("plans", "count", "status")}
    box = f"box of plan {place.phase}-{place.number}"
    if not any(desk.fields(path, name) for name in (box, *names.values())):
        desk.leave(path, f"plansync finds no line for the plans of phase {place.phase}")
    desk.move(path, box, int(plan.path in milestone.done), BOX_LADDER)
    if roadmap.day_closed(place, desk.files) is not None:
        return
    for field in desk.fields(path, names["plans"]):
        desk.put(path, field, f"{done}/{total} plans executed" if done else count(total, "plan"))
    for field in desk.fields(path, names["count"]):
        desk.put(path, field, f"{done}/{total}")
    desk.move(path, names["status"], int(done > 0), _PHASE_LADDER)


def _update_requirements(plan: PlanFacts, place: Place, milestone: _Milestone, desk: Desk) -> None:
    path = place.requirements
    if desk.files.text(path) is None:
        return
    for requirement in plan.requirements:
        box = f"box of {requirement}"
        status = f"status of {requirement}"
        is_met = milestone.has_met(requirement)
        if is_met and not (desk.fields(path, box) or desk.fields(path, status)):
            desk.leave(path, f"plansync finds no line for {requirement}")
        desk.move(path, status, roadmap.CLOSED if is_met else 0, _REQUIREMENT_LADDER)
        # A status such as "Gaps Found" is a verifier's word against it.
        if all(field.rank is not None for field in desk.fields(path, status)):
            desk.move(path, box, int(is_met), BOX_LADDER)


def _update_state(place: Place, milestone: _Milestone, desk: Desk) -> None:
    path = place.state
    done, total = milestone.progress_of(place.phase)
    if not total:
        return
    for field in desk.fields(path, state.COMPLETED_PLANS):
        desk.put(path, field, str(len(milestone.done)))
    # GSD's versions reckon the position in different ways, so it changes only when a count does.
    has_news = bool(desk.whole_files) or desk.has_changed(place.roadmap) or desk.has_changed(path)
    if has_news:
        _update_progress(path, milestone, desk)
    if not _is_the_present_phase(place, desk):
        return
    if has_news:
        for field in desk.fields(path, state.PLAN):
            desk.put(path, field, f"{min(done + 1, total)} of {total}")
    desk.move(path, state.STATUS, int(done == total), _STATUS_LADDER)
    desk.move(path, state.SHORT_STATUS, int(done == total), _SHORT_STATUS_LADDER)


def _update_progress(path: str, milestone: _Milestone, desk: Desk) -> None:
    for field in desk.fields(path, state.PROGRESS):
        progress = state.progress_like(field.value, len(milestone.done), milestone.total)
        desk.put(path, field, progress)


def _is_the_present_phase(place: Place, desk: Desk) -> bool:
    """STATE.md's plan and status describe only the phase that is under way."""
    phases = [unpadded(field.value) for field in desk.fields(place.state, state.PHASE)]
    return phases in ([], [place.phase]) and roadmap.day_closed(place, desk.files) is None
