"""Merging two STATE.md blocks: each number moves by what both sides added to it."""

from collections.abc import Mapping

from plansync.history.counters import Counters
from plansync.history.history import FINGERPRINT_RANGE
from plansync.history.state_block import Block, LatestResult, PlanCounts, Share

Stages = Mapping[str, Share]


def merge_blocks(base: Block, ours: Block, theirs: Block) -> Block:
    open_by_plan = _merge_open_tasks(base, ours, theirs)
    open_on_both_sides = ours.open_by_plan.keys() & theirs.open_by_plan.keys()
    finished_together = len(open_on_both_sides - open_by_plan.keys())
    plans = PlanCounts._make(map(_moved, base.plans, ours.plans, theirs.plans))
    fingerprint = ours.fingerprint + theirs.fingerprint - base.fingerprint
    return Block(
        counters=Counters._make(map(_moved, base.counters, ours.counters, theirs.counters)),
        fingerprint=fingerprint % FINGERPRINT_RANGE,
        plans=plans._replace(done=min(plans.done + finished_together, plans.live)),
        open_by_plan=open_by_plan,
        stages=_merge_stages(base.stages, ours.stages, theirs.stages),
        troubles=_merge_troubles(base, ours, theirs),
        trouble_count=_moved(base.trouble_count, ours.trouble_count, theirs.trouble_count),
        latest=max(ours.latest, theirs.latest),
        for_a_person=_merge_tasks_for_a_person(base, ours, theirs),
        person_count=_moved(base.person_count, ours.person_count, theirs.person_count),
    )


def assumed_base(ours: Block, theirs: Block) -> Block:
    """A base for two sides that each created the block.

    With it, their results add up, and the progress of the side that is further along stands.
    """
    behind = min(ours, theirs, key=lambda side: Share.sum(side.stages.values()).done)
    return behind._replace(
        counters=Counters(),
        fingerprint=0,
        troubles={},
        trouble_count=0,
        latest=LatestResult(),
    )


def _moved(base: int, ours: int, theirs: int) -> int:
    return max(0, ours + theirs - base)


def _merge_open_tasks(base: Block, ours: Block, theirs: Block) -> dict[str, int]:
    merged = {}
    for plan in {**ours.open_by_plan, **theirs.open_by_plan}:
        open_tasks = _moved(
            base.open_by_plan.get(plan, 0),
            ours.open_by_plan.get(plan, 0),
            theirs.open_by_plan.get(plan, 0),
        )
        if open_tasks:
            merged[plan] = open_tasks
    return merged


def _merge_troubles(base: Block, ours: Block, theirs: Block) -> dict[int, str]:
    """Those of both sides, less those that either side has cleared."""
    cleared = base.troubles.keys() - (ours.troubles.keys() & theirs.troubles.keys())
    both = {**ours.troubles, **theirs.troubles}
    return {sequence: line for sequence, line in both.items() if sequence not in cleared}


def _merge_tasks_for_a_person(base: Block, ours: Block, theirs: Block) -> list[str]:
    cleared = set(base.for_a_person) - (set(ours.for_a_person) & set(theirs.for_a_person))
    both = dict.fromkeys([*ours.for_a_person, *theirs.for_a_person])
    return [line for line in both if line not in cleared]


def _merge_stages(base: Stages, ours: Stages, theirs: Stages) -> dict[str, Share]:
    new_names = _new_names(base, ours, theirs)
    base = _renamed(base, new_names)
    ours = _renamed(ours, new_names)
    theirs = _renamed(theirs, new_names)
    names = list(ours)
    if list(theirs) != list(base):
        names = list({**theirs, **ours})  # They added, removed or reordered stages.
    merged = {}
    for name in names:
        done, total = map(
            _moved,
            base.get(name, Share()),
            ours.get(name, Share()),
            theirs.get(name, Share()),
        )
        if total:
            merged[name] = Share(min(done, total), total)
    return merged


def _new_names(base: Stages, ours: Stages, theirs: Stages) -> dict[str, str]:
    """The stages that either side renamed. Where both renamed one, our name wins."""
    by_us = _guess_renames(base, ours)
    by_them = _guess_renames(base, theirs)
    new_names = by_them | by_us
    for old_name in by_us.keys() & by_them.keys():
        new_names[by_them[old_name]] = by_us[old_name]
    return new_names


def _guess_renames(base: Stages, side: Stages) -> dict[str, str]:
    """Pair each stage that a side has lost with its new stage that is nearest in size."""
    gained = {name: share for name, share in side.items() if name not in base}
    renames = {}
    for old_name, share in base.items():
        if gained and old_name not in side:
            renames[old_name] = _nearest_in_size(share, gained)
            del gained[renames[old_name]]
    return renames


def _nearest_in_size(share: Share, stages: Stages) -> str:
    return min(stages, key=lambda name: abs(stages[name].total - share.total))


def _renamed(stages: Stages, new_names: dict[str, str]) -> Stages:
    return {new_names.get(name, name): share for name, share in stages.items()}
