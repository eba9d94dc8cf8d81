"""Progress by phase, under names that stay distinct across plans."""

from plansync.plans.model import Plan
from plansync.schedule.board import Board


class Stages:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._plans = [plan for plan in board.live if plan.outline.tally]

    def name(self, plan: Plan, phase: str | None) -> str:
        """Among several plans, a heading's phase has its plan's id. Tasks in no phase go by their plan."""
        is_alone, plan_id = self._plans == [plan], self._board.catalog.places[plan.path].id
        if not phase:
            return plan.path if is_alone or plan_id == "plan" else plan_id
        return phase if plan.outline.phase or is_alone else f"{plan_id} / {phase}"

    def progress(self) -> dict[str, tuple[int, int]]:
        """Done and total for each phase of the live plans."""
        found: dict[str, tuple[int, int]] = {}
        for plan in self._plans:
            for phase, done, total in self._board.tally(plan):
                before = found.get(name := self.name(plan, phase), (0, 0))
                found[name] = before[0] + done, before[1] + total
        return found
