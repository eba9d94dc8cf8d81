"""Finding the task that a record was written for, in a plan that may have changed since.

Records follow a task by its title, so renumbering keeps its history. After a light rewording they
follow by id and similar words, but not exactly. They never follow by id alone: a new "Task 1"
inherits nothing.

Tasks that share a title are called twins. Their places in the plan tell them apart.
"""

from typing import NamedTuple

from plansync.plans.model import Identity, Plan, Task
from plansync.plans.titles import one_within_other, words


class Followed(NamedTuple):
    task: Task
    is_exact: bool  # Only an exact follow may cause an error or restore a tick.


def follow(plan: Plan, identity: Identity) -> Followed | None:
    """The task in `plan` that `identity` was taken from, or None if it is gone or unclear."""
    same_title = plan.by_key.get(identity.key)
    if not same_title:
        return _follow_rewording(plan, identity)
    if len(same_title) > 1 or identity.twin:
        return _follow_twin(same_title, identity)
    return Followed(same_title[0], is_exact=True)


def is_done_in(plan: Plan | None, identity: Identity) -> bool:
    if plan is None:
        return False
    followed = follow(plan, identity)
    return followed is not None and followed.task.is_done


def _follow_rewording(plan: Plan, identity: Identity) -> Followed | None:
    """The id agrees, and one title's words are all in the other."""
    if not identity.id:
        return None
    same_id = plan.by_id.get(identity.id.lower())
    if not same_id:
        return None
    old_words = words(identity.title)
    similar = [task for task in same_id if one_within_other(old_words, words(task.title))]
    if len(similar) > 1:
        similar = _in_same_section(similar, identity)
    return _loosely_if_alone(similar)


def _follow_twin(twins: list[Task], identity: Identity) -> Followed | None:
    """Choose by the section first, then by the position among the twins, then by the id."""
    same_position = _in_same_position(twins, identity)
    if same_position and same_position.under == identity.under:
        return Followed(same_position, is_exact=True)

    same_section = _in_same_section(twins, identity)
    if len(same_section) == 1:
        task = same_section[0]
        # If a twin has gone, it may have been the record's task, and the one that is left another.
        is_exact = not _has_a_twin_gone(twins, identity) or _has_same_id(task, identity)
        return Followed(task, is_exact)

    if same_position:
        return Followed(same_position, is_exact=False)

    same_id = [task for task in same_section if _has_same_id(task, identity)]
    return _loosely_if_alone(same_id)


def _in_same_section(tasks: list[Task], identity: Identity) -> list[Task]:
    return [task for task in tasks if task.under == identity.under]


def _in_same_position(twins: list[Task], identity: Identity) -> Task | None:
    """The second of three twins is still the second only while there are three."""
    position, _, former_count = identity.twin.partition("/")
    if former_count != str(len(twins)):
        return None
    if not 1 <= int(position) <= len(twins):
        return None  # Only a damaged record says "4/3".
    return twins[int(position) - 1]


def _has_a_twin_gone(twins: list[Task], identity: Identity) -> bool:
    _, _, former_count = identity.twin.partition("/")
    if not former_count:
        return False
    return len(twins) < int(former_count)


def _has_same_id(task: Task, identity: Identity) -> bool:
    return bool(identity.id) and task.id == identity.id


def _loosely_if_alone(candidates: list[Task]) -> Followed | None:
    if len(candidates) != 1:
        return None
    return Followed(candidates[0], is_exact=False)
