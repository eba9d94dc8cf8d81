"""The limit on a plan's size. What plansync adds does not count, so no tick can break it."""

import re

from plansync.errors import InvalidInput
from plansync.plans.task_list import MARKERS
from plansync.text import decode, pattern

MAX_PLAN = 10 * 1024 * 1024
# The most that is read of a file, whatever it holds.
MAX_PLAN_WITH_TICKS = 3 * MAX_PLAN

_ADDED_BY_PLANSYNC = pattern(
    r"""
      [ ] \( completed [ ] \d{4}-\d\d-\d\d \)
    | (?<= \[ ) x (?= \] )  # An open box may have been `[]`.
    """,
    re.VERBOSE,
)


def require_within_limit(path: str, data: bytes) -> None:
    if len(data) <= MAX_PLAN:
        return
    if len(data) > MAX_PLAN_WITH_TICKS or _size_as_written(path, data) > MAX_PLAN:
        message = f"{path} is over the limit of 10 MiB for a plan. Split it."
        raise InvalidInput(message, code="too-large")


def _size_as_written(path: str, data: bytes) -> int:
    text, encoding = decode(data, path)
    above_list, _, rest = text.partition(MARKERS.begin)
    _, has_list, below_list = rest.partition(MARKERS.end)
    if has_list:
        text = above_list.rstrip() + below_list.rstrip()
    return len(encoding.encode(_ADDED_BY_PLANSYNC().sub("", text)))
