"""Finding where a success admits to failure."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from plansync.results.fields import snake_case
from plansync.results.model import ResultStatus, status_meant_by
from plansync.text import JsonObject, pattern, vocabulary
from plansync.yamlio import Path

_EXIT_CODES = vocabulary("exit_code exitcode exit exit_status return_code returncode rc")
_VERDICTS = vocabulary("success succeeded ok passed pass tests_passed done completed verified")
_OUTCOMES = vocabulary("status outcome result state")
_FAILURE_COUNTS = vocabulary(
    "failed fail failures failing tests_failed failed_tests failing_tests blocked"
)
_UNFINISHED = vocabulary("partial incomplete in_progress skipped")

_FAILURE_IN_TEXT = pattern(
    r"""
      (?<! [\w.\#] ) [1-9] \d* [ ] (?: tests? [ ] )? (?: failed | failing | failures? )
      (?= [ ]* (?: $ | [^\w ] | in [ ] \d | and \b | tests? \b ) )       # Not "3 failed logins".
    | \b (?: failed | failures ) [ ]? [:=] [ ]? [1-9]
    | \b exit (?: ed )? (?: [ ] with )? (?: [ _] (?: code | status ) )? :? [ ] [1-9] \d* \b
    | \A \W* (?: tests? [ ] )? (?: fail (?: ed | ing | ure )? ) \W* \Z
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_ABOUT_THE_PAST = pattern(
    r"\b(?:before|previously|initially|at first|fixed|as expected)\b", re.IGNORECASE
)


class Contradiction(NamedTuple):
    path: Path
    what: str  # To follow "A success has".


def contradictions_in(fields: JsonObject) -> Iterator[Contradiction]:
    """Below the top, only `verification` counts. Another field may describe any program's state."""
    for key, value in fields.items():
        if key == "verification":
            yield from _at_any_depth(value, (key,))
        elif key == "done_criteria_met" and value is False:
            yield Contradiction((key,), "done_criteria_met: false")
        elif _admits_failure(key, value):
            yield _of_field((key,), value)


def _at_any_depth(value: Any, path: Path) -> Iterator[Contradiction]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _at_any_depth(item, (*path, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            if _admits_failure(key, item):
                yield _of_field((*path, key), item)
            elif key != "command":
                yield from _at_any_depth(item, (*path, key))
    elif isinstance(value, str) and (failure := _failure_in(value)):
        yield Contradiction(path, f'"{failure}" in its verification')


def _admits_failure(key: str, value: Any) -> bool:
    key = snake_case(key)
    if key in _EXIT_CODES or key in _FAILURE_COUNTS:
        return _is_more_than_none(value)
    if key in _VERDICTS:
        return str(value).lower() in ("false", "no")
    if key in _OUTCOMES and isinstance(value, str):
        is_unfinished = key != "status" and snake_case(value) in _UNFINISHED
        return is_unfinished or status_meant_by(value) not in (None, ResultStatus.SUCCESS)
    return False


def _is_more_than_none(value: Any) -> bool:
    if isinstance(value, str):
        return bool(re.match(r"-?0*[1-9]|true$|yes$", value.strip().lower()))
    return bool(value)


def _failure_in(text: str) -> str | None:
    for line in text.splitlines():
        failure = _FAILURE_IN_TEXT().search(line)
        if failure and not _ABOUT_THE_PAST().search(line):
            return failure.group().strip()
    return None


def _of_field(path: Path, value: Any) -> Contradiction:
    *_, key = path
    if key == "exit_code" and isinstance(value, int):
        return Contradiction(path, f"exit_code {value}")
    return Contradiction(path, "{field}, which says otherwise")
