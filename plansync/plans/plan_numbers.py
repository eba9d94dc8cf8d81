"""Finding a plan by its number alone: `04-02` or `4-2` for `04-02-cart`, `2.3` for `story-2-3`."""

import re
from collections.abc import Iterable

from plansync import frameworks
from plansync.plans.model import Plan
from plansync.plans.names import unpadded
from plansync.text import pattern

_NUMBERS = r"(?: (?: story | plan ) [ -]? )? (?P<numbers> \d+ [a-z]? (?: [.-] \d+ [a-z]? )* )"
_ONLY_NUMBERS = pattern(rf"{_NUMBERS} (?: -plan )? (?: \.md )?", re.VERBOSE)
_LEADING_NUMBERS = pattern(rf"{_NUMBERS} (?! \w )", re.VERBOSE)


def with_number(name: str, plans: Iterable[Plan]) -> list[Plan]:
    """The plans whose names begin with the numbers that `name` consists of."""
    wanted = _ONLY_NUMBERS().fullmatch(name.lower())
    if wanted is None:
        return []
    numbers = _split(wanted["numbers"])
    numbered = {plan: _split(_numbers_of(plan)) for plan in plans}
    same = [plan for plan, own in numbered.items() if own == numbers]
    if same or len(numbers) == 1:
        return same
    # The rest of a name may begin with a number too, as in `04-02-404-page`.
    return [plan for plan, own in numbered.items() if own[: len(numbers)] == numbers]


def with_number_in_its_phase(name: str, plans: Iterable[Plan]) -> list[Plan]:
    """To its neighbours, plan 03-01 is also just 01."""
    return [plan for plan in plans if _numbers_of(plan).split("-")[1:2] == [unpadded(name)]]


def _numbers_of(plan: Plan) -> str:
    """Those of the file's name, or else of its folder's, without leading zeros."""
    if number := frameworks.owner_of(plan.path).plan_number(plan.path):
        return number
    for name in reversed(plan.path.lower().split("/")[-2:]):
        if match := _LEADING_NUMBERS().match(name):
            return unpadded(match["numbers"])
    return ""


def _split(numbers: str) -> list[str]:
    return re.split(r"[.-]", unpadded(numbers))
