"""Is this the same plan? People write new plans at old paths, and move old plans to new ones.

Each record holds a sketch of its plan, which is later compared with the files that are there.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from plansync.plans.follow import Likeness, follow_any_rewording
from plansync.plans.model import Identity, Plan, Task, short_key
from plansync.text import JsonObject

# Of a larger plan, a sketch has the lowest keys. As keys are hashes, those are a fair sample, and
# two versions of a plan are sampled alike.
MAX_KEYS = 48
_MOST_SHARED_CHORES = 3
_MAX_SIZE = 16**4  # There are no more short keys than this.


class Relation(IntEnum):
    DIFFERENT = 0
    DOUBTFUL = 1
    SAME = 2


class Sketch(NamedTuple):
    """A plan at one moment. Tasks are given by their short keys, with spaces between."""

    heading: str | None  # The short key of its top heading; empty without one. None if unknown.
    done: str
    open: str
    size: int  # How many different titles it had. 0 if only the recorded ones are known.

    @property
    def keys(self) -> set[str]:
        return {*self.done.split(), *self.open.split()}

    @property
    def is_partial(self) -> bool:
        """Whether it was put together from records, which know only their own tasks."""
        return self.heading is None

    @property
    def is_a_sample(self) -> bool:
        return len(self.keys) < self.size

    def lacks(self, key: str) -> bool:
        """Whether the plan surely had no task with this short key."""
        keys = self.keys
        if self.is_partial or key in keys:
            return False
        return not self.is_a_sample or key < max(keys, default="")

    def with_tick(self, task: Task) -> "Sketch":
        return self._with_done({*self.done.split(), short_key(task.key)})

    def without_tick(self, task: Task) -> "Sketch":
        return self._with_done(set(self.done.split()) - {short_key((task.heading or task).key)})

    def without_ticks(self) -> "Sketch":
        return self._with_done(set())

    def without_ticks_beyond(self, plan: Plan) -> "Sketch":
        return self._with_done(set(self.done.split()) & plan.short_keys_done)

    def _with_done(self, done: set[str]) -> "Sketch":
        keys = self.keys
        return self._replace(done=_joined(keys & done), open=_joined(keys - done))

    @staticmethod
    def from_fields(fields: JsonObject | None) -> "Sketch | None":
        if not fields:
            return None
        sketch = Sketch(fields["heading"], fields["done"], fields["open"], fields["size"])
        is_valid = (fields["heading"] + sketch.done + sketch.open).isascii()
        if not (is_valid and 0 <= sketch.size <= _MAX_SIZE):
            raise ValueError("seen")
        return sketch


def sketch_of(plan: Plan) -> Sketch:
    keys = sorted(plan.short_keys)
    sample = set(keys[:MAX_KEYS])
    done = sample & plan.short_keys_done
    return Sketch(plan.outline.heading, _joined(done), _joined(sample - done), len(keys))


def partial_sketch(done: Iterable[str], others: Iterable[str]) -> Sketch:
    """From the keys of the tasks that have records."""
    done_keys = {short_key(key) for key in done}
    open_keys = {short_key(key) for key in others} - done_keys
    return Sketch(heading=None, done=_joined(done_keys), open=_joined(open_keys), size=0)


def compare(seen: Sketch, plan: Plan, restricted: Iterable[Identity] = ()) -> Relation:
    """Whether `plan` is the one that was seen.

    `restricted` are tasks that were claimed or in trouble. If only a rewording of theirs makes
    the plan look different, it is doubtful.
    """
    keys = seen.keys
    remaining = keys & plan.short_keys
    relation = _relation(seen, plan, remaining)
    if relation is Relation.SAME or remaining == keys:
        return relation

    remaining |= keys & _short_keys(plan.by_earlier_key, plan.by_key_before_remark)
    relation = _relation(seen, plan, remaining)
    if relation is not Relation.DIFFERENT:
        return relation

    for task in restricted:
        key = short_key(task.key)
        if key in keys - remaining and follow_any_rewording(plan, task, keys):
            remaining.add(key)
    return min(_relation(seen, plan, remaining), Relation.DOUBTFUL)


def is_another_plan(before: Plan, after: Plan) -> bool:
    """Whether a file was given a different plan, where both its versions are at hand."""
    if not before.short_keys:
        return False  # Tasks were added to an empty plan.
    seen = sketch_of(before)
    if compare(seen, after) is Relation.SAME:
        return False
    remaining = {short_key(task.key) for task in before.tasks if _remains_in(after, task)}
    remaining &= seen.keys
    if _relation(seen, after, remaining) is Relation.DIFFERENT:
        return True
    return _shares_only_a_few(seen, after, remaining)


def _remains_in(plan: Plan, task: Task) -> bool:
    followed = follow_any_rewording(plan, task.identity, task.plan.short_keys)
    return followed is not None and followed.likeness >= Likeness.REWORDED


def has_its_ticks(seen: Sketch, plan: Plan) -> bool:
    """Whether the tasks that were done are still done. A fresh copy of a checklist has none."""
    done = set(seen.done.split())
    if not done:
        return True
    still_there = done & plan.short_keys
    return bool(still_there) and still_there <= plan.short_keys_done


def _relation(seen: Sketch, plan: Plan, remaining: set[str]) -> Relation:
    seen_count = len(seen.keys)
    is_half_left = 2 * len(remaining) >= seen_count
    is_most_left = 2 * len(remaining) > seen_count
    has_new_tasks = seen.is_partial or _count_new_tasks(seen, plan, remaining) > 0
    has_new_heading = not seen.is_partial and plan.outline.heading not in ("", seen.heading)

    if _is_beyond_the_sample(seen, plan):
        return Relation.DIFFERENT if has_new_heading else Relation.DOUBTFUL
    if has_new_tasks and not is_half_left:
        return Relation.DIFFERENT
    if has_new_heading:
        if is_most_left or not has_new_tasks:
            return Relation.DOUBTFUL
        return Relation.DIFFERENT
    if not has_new_tasks or len(remaining) == seen_count:
        return Relation.SAME  # It has only shrunk, or only grown.
    if len(remaining) == 1 or _shares_only_a_few(seen, plan, remaining):
        return Relation.DOUBTFUL
    return Relation.SAME


def _shares_only_a_few(seen: Sketch, plan: Plan, remaining: set[str]) -> bool:
    """Two plans may both end in "Write tests" and "Update the docs", and share nothing else."""
    if seen.is_a_sample or remaining == seen.keys or len(remaining) > _MOST_SHARED_CHORES:
        return False
    return _count_new_tasks(seen, plan, remaining) > len(remaining)


def _count_new_tasks(seen: Sketch, plan: Plan, remaining: set[str]) -> int:
    if seen.is_partial:
        return 0
    return max(0, len(_comparable_keys(seen, plan)) - len(remaining))


def _is_beyond_the_sample(seen: Sketch, plan: Plan) -> bool:
    """A long plan may be cut down to a few tasks, of which its sketch shows none."""
    return seen.is_a_sample and not _comparable_keys(seen, plan)


def _comparable_keys(seen: Sketch, plan: Plan) -> set[str]:
    """The plan's keys that the sketch would have shown, had they been there."""
    if not seen.is_a_sample:
        return plan.short_keys
    highest = max(seen.keys, default="")
    return {key for key in plan.short_keys if key <= highest}


def _short_keys(*key_sets: Iterable[str]) -> set[str]:
    return {short_key(key) for keys in key_sets for key in keys}


def _joined(keys: set[str]) -> str:
    return " ".join(sorted(keys))
