"""Finding the file that holds a plan which was last seen at some path."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from plansync.plans.discover import path_before_archiving
from plansync.plans.model import Identity, Plan
from plansync.plans.sketch import Relation, Sketch, compare, has_its_ticks
from plansync.schedule.plans import Plans


class Sought(NamedTuple):
    """A plan as a record or a claim knew it."""

    path: str
    seen: Sketch
    restricted: Sequence[Identity] = ()  # Its tasks that are claimed, blocked or failing.
    is_replaced: bool = False  # A later record says that another plan has taken its path.


class Placement(NamedTuple):
    """Either one plan is it, or some may be, or it has gone."""

    plan: Plan | None = None
    candidates: Sequence[Plan] = ()

    @property
    def possible_plans(self) -> list[Plan]:
        if self.plan:
            return [self.plan]
        return list(self.candidates)


class Finder:
    def __init__(self, plans: Plans) -> None:
        self._plans = plans

    def unmoved(self, sought: Sought) -> Plan | None:
        """The plan at the old path, if there is no reason to look elsewhere."""
        plan = self._at_its_path(sought)
        if plan and has_its_ticks(sought.seen, plan):
            return plan
        return None

    def place(self, sought: Sought, is_available: Callable[[Plan], bool]) -> Placement:
        """A plan for which `is_available` is false can be a candidate, but never a sure match."""
        if plan := self.unmoved(sought):
            return Placement(plan)
        seen = sought.seen
        at_its_path = self._at_its_path(sought)
        all_lookalikes = self._lookalikes_elsewhere(sought)
        lookalikes = {plan: all_lookalikes[plan] for plan in all_lookalikes if is_available(plan)}
        with_its_ticks = [plan for plan in lookalikes if has_its_ticks(seen, plan)]

        archived = self._archived_from.get(sought.path, [])
        if its_archive := [plan for plan in archived if plan in with_its_ticks]:
            return Placement(its_archive[-1])
        same = [plan for plan in with_its_ticks if lookalikes[plan] is Relation.SAME]
        if len(same) == 1 and _is_telling(seen):
            return Placement(same[0])
        if at_its_path:
            return Placement(at_its_path)  # It has lost ticks, as when an old buffer is saved.
        if not sought.is_replaced and (plan := self.archived_from(sought.path)):
            return Placement(plan)
        if sought.restricted:
            # A plan that one branch moves and another works on has two lives at the same time.
            copies = [plan for plan in all_lookalikes if all_lookalikes[plan] is Relation.SAME]
            return Placement(candidates=list(lookalikes) or copies)
        if _is_telling(seen):
            return Placement(candidates=with_its_ticks)
        return Placement()

    def archived_from(self, path: str) -> Plan | None:
        """The one plan that was archived from a path, while nothing has taken its place."""
        archived = self._archived_from.get(path, [])
        if len(archived) != 1 or self._plans.get(path):
            return None
        return archived[0]

    def has_any_trace(self, path: str, seen: Sketch) -> bool:
        """A quick test. Most of a long history is about plans that have simply gone."""
        if path in self._archived_from or self._plans.get(path):
            return True
        return self.has_any_title(seen)

    def has_any_title(self, seen: Sketch) -> bool:
        return not self._short_keys.isdisjoint(seen.done.split() + seen.open.split())

    def _at_its_path(self, sought: Sought) -> Plan | None:
        plan = self._plans.get(sought.path)
        if plan is None or sought.is_replaced:
            return None
        if compare(sought.seen, plan, sought.restricted) is not Relation.DIFFERENT:
            return plan
        if sought.seen.is_partial and sought.restricted:
            return plan  # Too little is known to lift a restriction.
        return None

    def _lookalikes_elsewhere(self, sought: Sought) -> dict[Plan, Relation]:
        lookalikes: dict[Plan, Relation] = {}
        for plan in self._sharing_a_title(sought.seen):
            relation = compare(sought.seen, plan)
            if plan is not self._plans.get(sought.path) and relation is not Relation.DIFFERENT:
                lookalikes[plan] = relation
        return lookalikes

    def _sharing_a_title(self, seen: Sketch) -> list[Plan]:
        """In plan order."""
        sharing = set()
        for key in seen.keys & self._short_keys:
            sharing.update(self._by_short_key[key])
        return sorted(sharing, key=self._positions.__getitem__)

    @cached_property
    def _positions(self) -> dict[Plan, int]:
        return {plan: position for position, plan in enumerate(self._plans)}

    @cached_property
    def _short_keys(self) -> set[str]:
        return set(self._by_short_key)

    @cached_property
    def _by_short_key(self) -> dict[str, list[Plan]]:
        by_key = defaultdict(list)
        for plan in self._plans:
            for key in plan.short_keys:
                by_key[key].append(plan)
        return by_key

    @cached_property
    def _archived_from(self) -> dict[str, list[Plan]]:
        by_old_path = defaultdict(list)
        for plan in self._plans:
            if old_path := path_before_archiving(plan.path):
                by_old_path[old_path].append(plan)
        return by_old_path


def _is_telling(seen: Sketch) -> bool:
    """One recorded title, such as "Update the docs", could be any plan's."""
    return not seen.is_partial or len(seen.keys) > 1
