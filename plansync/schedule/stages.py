"""Progress by stage. A stage is a phase, or a plan's tasks that are in no phase."""

from plansync.history.state_block import Share
from plansync.plans.model import Plan
from plansync.schedule.snapshot import Snapshot


def stage_name(snapshot: Snapshot, plan: Plan, phase: str | None) -> str:
    """A name that stays distinct across plans."""
    is_the_only_plan = snapshot.plans_with_tasks == [plan]
    plan_id = snapshot.plans.id_of(plan)
    if not phase:
        if is_the_only_plan or plan_id == "plan":
            return plan.path
        return plan_id
    # A phase in front matter is meant to span plans. A heading is not.
    if is_the_only_plan or plan.outline.phase:
        return phase
    return f"{plan_id} / {phase}"


def progress_by_stage(snapshot: Snapshot) -> dict[str, Share]:
    stages: dict[str, Share] = {}
    for plan in snapshot.plans_with_tasks:
        for phase, done, total in snapshot.progress_by_phase(plan):
            name = stage_name(snapshot, plan, phase)
            stages[name] = Share.sum([stages.get(name, Share()), Share(done, total)])
    return stages
