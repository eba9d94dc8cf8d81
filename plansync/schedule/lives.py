"""Which records belong to which plan.

A *life* is all the records of one plan. It stays with that plan when the file is moved, and ends
when a different plan is written at its path.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from plansync.errors import Note
from plansync.history.history import History
from plansync.history.rows import Action, Lineage, Row, TaskAddress
from plansync.history.tables import Life
from plansync.plans.model import Plan, short_key
from plansync.plans.sketch import Relation, Sketch, compare, sketch_of
from plansync.schedule.past import Past
from plansync.schedule.placement import Finder, Placement, Sought
from plansync.schedule.plans import Plans
from plansync.text import digest, shell_word

_CLOSINGS = (Action.CLOSE, Action.UNCLOSE, Action.RESTART)


class PossibleMove(NamedTuple):
    """A plan has left its path, and it is unclear whether another file is that plan."""

    life: Life
    plan: Plan

    @property
    def message(self) -> str:
        return f"{self.plan.path} may be the plan that was at {self.life.path}."

    @property
    def command(self) -> str:
        return f"plansync move {shell_word(self.life.path)} {shell_word(self.plan.path)}"

    @property
    def warning(self) -> Note:
        fix = f"If it is, `{self.command}` carries its history over."
        return Note("plan-moved", self.message, fix=fix)


class Lives:
    def __init__(self, plans: Plans, history: History, past: Past) -> None:
        self.past = past
        self._history = history
        self._plans = plans
        self._finder = Finder(plans)
        self._sketches: dict[str, dict[Sketch, int]] = {}  # By life.
        self._joined_to: dict[str, str] = {}
        self._replaced: set[str] = set()
        self._moved_from: dict[str, str] = {}  # The life that last left each path.
        self._plan_rows: dict[str, list[Row]] = defaultdict(list)  # By life.
        for row in history.rows_about_plans:
            self._take_in(row)

    def _take_in(self, row: Row) -> None:
        if row.task is None:
            self._plan_rows[row.life].append(row)
        if row.lineage is None:
            return
        self._joined_to.pop(row.life, None)
        self._replaced.discard(row.life)
        self._joined_to.update(dict.fromkeys(row.lineage.joins, row.life))
        self._replaced.update(row.lineage.replaces)
        self._moved_from.update(dict.fromkeys(row.lineage.moved_from, row.life))

    # From a plan to its records.

    def of(self, plan: Plan) -> list[Life]:
        """The lives that are this plan's. There is more than one if branches each began one."""
        return self._by_plan.get(plan, [])

    def restricting(self, plan: Plan) -> list[Life]:
        """Its own lives, and those that may be its own. The latter only keep restrictions."""
        return self.of(plan) + self._by_candidate.get(plan, [])

    def earlier_paths(self, plan: Plan) -> list[str]:
        own_ids = {life.id for life in self.of(plan)}
        paths = [life.path for life in self.of(plan)]
        paths += [path for path, life_id in self._moved_from.items() if life_id in own_ids]
        return [path for path in paths if path != plan.path]

    def is_closed(self, plan: Plan) -> bool:
        """A new plan at a closed one's path is live, and so is one that may be new."""
        closings = self._latest_rows(plan, _CLOSINGS)
        if not closings or closings[-1].status is not Action.CLOSE:
            return False
        return self.is_same_plan(closings[-1], plan)

    def last_restart(self, plan: Plan) -> Row | None:
        restarts = self._latest_rows(plan, (Action.RESTART,))
        return restarts[-1] if restarts else None

    def is_same_plan(self, row: Row, plan: Plan) -> bool:
        """Whether a record is surely about this plan as it is now.

        A life can outlast a doubt, or a slow change of all its tasks, so each record is judged by
        its own sketch.
        """
        is_its_own = row.life in [life.id for life in self.of(plan)]
        return is_its_own and compare(self.seen_by(row), plan) is Relation.SAME

    def seen_by(self, row: Row) -> Sketch:
        return row.seen or self.past.sketch_when_recorded(row) or self._history.recorded_titles(row)

    def was_seen_without(self, row: Row) -> bool:
        """Whether a later record has seen the plan without this record's task."""
        assert row.task
        if row.life not in self._sketches:
            self._sketches[row.life] = self._history.sketches_of_life(row.life)
        key = short_key(row.task.key)
        return any(
            sequence > row.sequence and seen.lacks(key)
            for seen, sequence in self._sketches[row.life].items()
        )

    def _latest_rows(self, plan: Plan, actions: tuple[Action, ...]) -> list[Row]:
        if not self._plan_rows:
            return []
        rows = [row for life in self.of(plan) for row in self._plan_rows.get(life.id, ())]
        wanted = [row for row in rows if row.status in actions]
        return sorted(wanted, key=lambda row: row.sequence)

    # From records and addresses to their plans.

    def plan_of(self, life_id: str) -> Plan | None:
        return self._placements.get(life_id, Placement()).plan

    def plans_for(self, address: TaskAddress) -> list[Plan]:
        """The plan that holds an address's task now, or the few that may."""
        if address.seen is None:
            plan = self._plans.get(address.plan) or self._formerly_at(address.plan)
            return [plan] if plan else []
        sought = Sought(address.plan, address.seen, restricted=[address.task])
        if plan := self._finder.unmoved(sought):
            return [plan]
        moved = self._formerly_at(address.plan)
        if moved and compare(address.seen, moved, [address.task]) is not Relation.DIFFERENT:
            return [moved]
        return self._finder.place(sought, is_available=self._is_newcomer).possible_plans

    def plans_for_shared(self, row: Row) -> list[Plan]:
        """For a record that this checkout's history lacks. Its life may be known here, or not."""
        if row.life in self._placements and row.lineage:
            return self._placements[row.life].possible_plans
        if row.address is None:
            return []
        return self.plans_for(row.address)

    def _formerly_at(self, path: str) -> Plan | None:
        last_there = [life.id for life in self._history.lives_last_at(path)]
        if path in self._moved_from:
            last_there.insert(0, self._moved_from[path])
        for life_id in reversed(last_there):
            plan = self.plan_of(life_id)
            if plan and plan.path != path:
                return plan
        return self._finder.archived_from(path)

    def _is_newcomer(self, plan: Plan) -> bool:
        return not any(life.path == plan.path for life in self.of(plan))

    @property
    def without_a_plan(self) -> list[Life]:
        return [life for life in self._history.lives if not self.plan_of(life.id)]

    def left_behind_at(self, path: str, plan: Plan) -> list[Life]:
        """The lives that were last seen at a path, and may be those of `plan`."""
        last_there = self._history.lives_last_at(path)
        recognised = [life for life in last_there if life in self.restricting(plan)]
        unplaced = [life for life in last_there if not self.plan_of(life.id)]
        unjoined = [life for life in unplaced if life.id not in self._joined_to]
        return recognised or unjoined[-1:]

    @property
    def possible_moves(self) -> list[PossibleMove]:
        """Those that still matter: the plan has no records of its own, or is held up by these."""
        return [
            PossibleMove(life, plan)
            for plan, lives in self._by_candidate.items()
            for life in lives
            if not self.of(plan) or life.id in self._history.troubled_lives
        ]

    # What the next record says.

    def lineage_for(self, plan: Plan, also: Sequence[Life] = ()) -> Lineage:
        """`also` are lives that a person has declared to be this plan's."""
        seen = sketch_of(plan)
        lives = [life for life in (*self.of(plan), *also) if life.id not in self._joined_to]
        own_ids = {life.id for life in lives}
        last_there = self._history.lives_last_at(plan.path)
        earlier_plans = [life.id for life in last_there if life.id not in own_ids]
        still_unreplaced = set(earlier_plans) - self._replaced - self._joined_to.keys()
        lineage = Lineage(
            # Two branches that begin the same plan then choose the same id.
            life=digest(repr([plan.path, seen.heading, sorted(seen.keys), earlier_plans])),
            seen=seen,
            replaces=tuple(sorted(still_unreplaced)),
        )
        if not lives:
            return lineage
        first, *others = sorted(own_ids)
        return lineage._replace(
            life=first,
            joins=tuple(others),
            moved_from=tuple(sorted({life.path for life in lives} - {plan.path})),
        )

    # Placing every life.

    @cached_property
    def _placements(self) -> dict[str, Placement]:
        """Lives of which there is no trace are left out."""
        sought = {
            life: self._sought(life)
            for life in self._history.lives
            if life.id not in self._joined_to and self._finder.has_any_trace(life.path, life.seen)
        }
        unmoved = {life: plan for life in sought if (plan := self._finder.unmoved(sought[life]))}
        began_at: dict[Plan, int] = {}
        for life, plan in unmoved.items():
            began_at[plan] = min(began_at.get(plan, life.first_sequence), life.first_sequence)

        placements = {life.id: Placement(plan) for life, plan in unmoved.items()}
        for life in sought.keys() - unmoved.keys():
            placements[life.id] = self._place_moved(life, sought[life], began_at)
        for life_id in self._joined_to:
            placements[life_id] = placements.get(self._root_of(life_id), Placement())
        return placements

    def _place_moved(self, life: Life, sought: Sought, began_at: dict[Plan, int]) -> Placement:
        def is_available(plan: Plan) -> bool:
            """A plan that had records of its own while this one did may be a copy of it."""
            return plan not in began_at or began_at[plan] > life.last_sequence

        return self._finder.place(sought, is_available)

    def _root_of(self, life_id: str) -> str:
        for _ in self._joined_to:  # Bounded, since merged branches could join in a circle.
            life_id = self._joined_to.get(life_id, life_id)
        return life_id

    def _sought(self, life: Life) -> Sought:
        """What to look for. Git and the failures are read only if the plan is hard to find."""
        sought = Sought(life.path, life.seen, is_replaced=life.id in self._replaced)
        is_restricting = life.id in self._history.troubled_lives
        needs_a_full_sketch = life.seen.is_partial and (
            is_restricting or life.id in self._plan_rows
        )
        if not needs_a_full_sketch and self._finder.unmoved(sought):
            return sought
        if sought.is_replaced and not self._finder.has_any_title(life.seen):
            return sought
        if life.seen.is_partial and (latest := self._history.latest_of_life(life.id)):
            sought = sought._replace(seen=self.seen_by(latest))
        troubles = self._history.last_troubles(life.id)
        restricted = [row.task for row in troubles if row.task and row.is_result]
        return sought._replace(restricted=restricted)

    @cached_property
    def _placed_lives(self) -> list[Life]:
        placements = self._placements
        return [life for life in self._history.lives if life.id in placements]

    @cached_property
    def _by_plan(self) -> dict[Plan, list[Life]]:
        by_plan = defaultdict(list)
        for life in self._placed_lives:
            if plan := self.plan_of(life.id):
                by_plan[plan].append(life)
        return by_plan

    @cached_property
    def _by_candidate(self) -> dict[Plan, list[Life]]:
        by_plan = defaultdict(list)
        for life in self._placed_lives:
            for plan in self._placements[life.id].candidates:
                by_plan[plan].append(life)
        return by_plan
