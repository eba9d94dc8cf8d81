"""Finding the task that a record was written for, in a plan that may have changed since."""

from typing import NamedTuple

from plansync.plans.model import Identity, Plan, Task
from plansync.plans.names import one_within_other, words


class Followed(NamedTuple):
    task: Task
    is_exact: bool  # Only an exact follow may cause an error or restore a tick.


def follow(plan: Plan, identity: Identity) -> Followed | None:
    """By title, then by id and similar words. Never by id alone."""
    if same_title := plan.by_key.get(identity.key):
        if len(same_title) == 1 and not identity.twin:
            return Followed(same_title[0], True)
        return _among_twins(plan, identity, same_title)
    same_id = plan.by_id.get((identity.id or "").lower(), ())
    own = words(identity.title) if same_id else frozenset()
    similar = [task for task in same_id if one_within_other(own, words(task.title))]
    if len(similar) > 1:
        similar = [task for task in similar if task.under == identity.under]
    return Followed(similar[0], False) if len(similar) == 1 else None


def is_done_in(plan: Plan | None, identity: Identity) -> bool:
    found = follow(plan, identity) if plan else None
    return bool(plan and found and found.task.is_done)


def _among_twins(plan: Plan, identity: Identity, twins: list[Task]) -> Followed | None:
    position, _, total = identity.twin.partition("/")
    in_place = (
        twins[int(position) - 1]
        if total == str(len(twins)) and 0 < int(position) <= len(twins)
        else None
    )
    if in_place is not None and in_place.identity[1::2] == (
        identity.id,
        identity.under,
    ):
        return Followed(in_place, True)
    same_parent = [task for task in twins if task.under == identity.under]
    if len(same_parent) == 1:
        # If a twin has gone from this very section, the one that is left may be the other.
        task = same_parent[0]
        return Followed(
            same_parent[0],
            int(total or 1) <= len(twins) or bool(task.id and task.id == identity.id),
        )
    if in_place is not None:
        return Followed(in_place, in_place in same_parent)
    same_id = [task for task in same_parent if identity.id and task.id == identity.id]
    return Followed(same_id[0], False) if len(same_id) == 1 else None
