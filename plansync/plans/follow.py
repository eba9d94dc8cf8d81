"""Is this the same task? Finding a task again in a plan that may have changed since.

This is the one place that answers that, for records, claims, `check` and merging. The answer comes
with a `Likeness`, and callers keep to one rule: a doubtful match keeps a restriction, such as a
claim or a block. Only a sure one can restore a tick, or report one as lost.

A task never follows by id alone: a new "Task 1" inherits nothing. Tasks that share a title are
called twins. Whether the plan itself is still the same one is the question of `sketch`.
"""

from collections.abc import Container
from enum import IntEnum
from typing import NamedTuple

from plansync.plans.model import Identity, Plan, Task, short_key
from plansync.plans.rewording import are_similar, is_light_rewording
from plansync.plans.titles import one_within_other, words


class Likeness(IntEnum):
    SIMILAR = 1  # It may be other work. This only keeps a restriction.
    REWORDED = 2  # A result that was meant for the old title may tick it.
    REMARKED = 3  # The title is there, with a remark after it. A tick can contradict a failure.
    SURE = 4  # The same title, whatever follows plansync's date.


class Followed(NamedTuple):
    task: Task
    likeness: Likeness

    @property
    def is_sure(self) -> bool:
        return self.likeness is Likeness.SURE


def follow(plan: Plan, identity: Identity, older_tasks: Container[str] = ()) -> Followed | None:
    """The task in `plan` that `identity` was taken from, or None if it is gone or unclear.

    `older_tasks` holds the short keys of tasks that the plan had then. None of those can be this
    task under a new title.
    """
    same_title = _with_title(plan, identity.key)
    if len(same_title) > 1 or (same_title and identity.twin):
        return _follow_twin(same_title, identity)
    if same_title:
        return Followed(same_title[0], Likeness.SURE)
    return _follow_remark(plan, identity, older_tasks) or _follow_id(plan, identity)


def follow_any_rewording(
    plan: Plan, identity: Identity, older_tasks: Container[str]
) -> Followed | None:
    """Like `follow`, but failing that, the one new task with a similar title. For restrictions."""
    followed = follow(plan, identity, older_tasks)
    if followed:
        return followed
    if twins := _with_title(plan, identity.key):
        return _in_doubt(_in_same_section(twins, identity) or twins)
    new_tasks = [task for task in plan.tasks if short_key(task.key) not in older_tasks]
    similar = [task for task in new_tasks if are_similar(identity.title, task.title)]
    if len(similar) > 1:
        similar = _with_same_id(similar, identity) or _in_same_section(similar, identity) or similar
    if len(similar) == 1:
        return _as_reworded(similar[0], identity)
    return _in_doubt(similar)


def is_done_in(plan: Plan | None, identity: Identity) -> bool:
    if plan is None:
        return False
    followed = follow(plan, identity)
    return followed is not None and followed.task.is_done


def _with_title(plan: Plan, key: str) -> list[Task]:
    return plan.by_key.get(key) or plan.by_earlier_key.get(key, [])


def _follow_remark(plan: Plan, identity: Identity, older_tasks: Container[str]) -> Followed | None:
    remarked = [
        task
        for task in plan.by_key_before_remark.get(identity.key, [])
        if short_key(task.key) not in older_tasks and _has_same_id_or_none(task, identity)
    ]
    if len(remarked) > 1:
        remarked = _in_same_section(remarked, identity)
    if len(remarked) != 1:
        return None
    return Followed(remarked[0], Likeness.REMARKED)


def _follow_id(plan: Plan, identity: Identity) -> Followed | None:
    """The id agrees, and one title's words are all in the other."""
    same_id = plan.by_id.get((identity.id or "").lower())
    if not same_id:
        return None
    old_words = words(identity.title)
    similar = [task for task in same_id if one_within_other(old_words, words(task.title))]
    if len(similar) > 1:
        similar = _in_same_section(similar, identity)
    if len(similar) != 1:
        return None
    return _as_reworded(similar[0], identity)


def _as_reworded(task: Task, identity: Identity) -> Followed:
    if is_light_rewording(identity.title, task.title):
        return Followed(task, Likeness.REWORDED)
    return Followed(task, Likeness.SIMILAR)


def _follow_twin(twins: list[Task], identity: Identity) -> Followed | None:
    """Choose by the id first, then by the section, then by the position among the twins."""
    first = twins[0]
    if first.key == identity.key:  # A step such as "Commit" may have thousands of twins.
        same_section = first.plan.by_key_and_section.get((identity.key, identity.under), [])
    else:
        same_section = _in_same_section(twins, identity)
    same_id = _with_same_id(same_section, identity)
    if len(same_id) == 1:
        return Followed(same_id[0], Likeness.SURE)
    # Steps are numbered afresh in each section, so there an id means nothing by itself.
    with_its_id = _with_same_id(twins, identity) if identity.id else []
    by_id_alone = [task for task in with_its_id if not task.is_step]
    is_id_telling = len(by_id_alone) == 1 and _is_only_task_with_its_id(by_id_alone[0])
    if is_id_telling and not _has_a_twin_gone(twins, identity):
        return _in_doubt(by_id_alone)

    same_position = _in_same_position(twins, identity)
    if same_position and same_position in same_section:
        return Followed(same_position, Likeness.SURE)
    if len(same_section) == 1:
        # If a twin has gone, it may have been this task, and the one that is left another.
        if _has_a_twin_gone(twins, identity):
            return _in_doubt(same_section)
        return Followed(same_section[0], Likeness.SURE)
    if same_position:
        return _in_doubt([same_position])
    return None


def _in_same_section(tasks: list[Task], identity: Identity) -> list[Task]:
    return [task for task in tasks if task.under == identity.under]


def _with_same_id(tasks: list[Task], identity: Identity) -> list[Task]:
    return [task for task in tasks if identity.id and task.id == identity.id]


def _has_same_id_or_none(task: Task, identity: Identity) -> bool:
    return task.id == identity.id or not (task.id and identity.id)


def _is_only_task_with_its_id(task: Task) -> bool:
    return task.plan.by_id.get((task.id or "").lower()) == [task]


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


def _in_doubt(candidates: list[Task]) -> Followed | None:
    """The first that is still open, since a restriction means nothing on a task that is done."""
    if not candidates:
        return None
    return Followed(min(candidates, key=lambda task: task.is_done), Likeness.SIMILAR)
