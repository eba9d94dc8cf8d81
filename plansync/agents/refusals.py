"""Errors of an agent's service: which of them waiting can mend, and for how long to wait.

The agents word these freely, so this goes by the words. Give it only the text of an error.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_PASSING = re.compile(
    r"""
    (?: usage | rate ) [ _-]? limit (?: ed | _error | [ _] (?: reached | exceeded ) | : )
    | hit [ ] your [ \w-]{0,30} limit | too [ ] many [ ] requests
    | (?: API [ ] error | status ) :? [ ] [45]29 \b
    | quota [ ] exceeded | (?: exceeded | exhausted ) [ ] your [ \w]{0,20} (?: quota | capacity )
    | resource_exhausted
    | API [ ] error :? [ ] (?: 5\d\d \b | connection | unable | request [ ] timed )
    | overloaded_error
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NO_LOGIN = re.compile(
    r"""
    not [ ] logged [ ] in | run [ ] /login | invalid [ ] api [ ] key | api [ ] key [ ] not [ ] valid
    | (?: API [ ] error | status ) :? [ ] 401 \b | ^ authentication :
    | set [ ] an [ ] auth [ ] method | no [ ] authentication [ ] information
    | (?: must | please ) [ ] (?: log | sign ) [ ]? in | specify [ ] the [ ] \w+_API_KEY
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CANNOT_PAY = re.compile(
    r"""
    credit [ ] balance | insufficient [ _] (?: quota | credits? | balance | funds )
    | specified [ ] API [ ] usage [ ] limits | ^ quota [ ] exceeded \. | payment [ ] required
    | (?: API [ ] error | status ) :? [ ] 402 \b
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BAD_REQUEST = re.compile(r"(?:API error|status):? 4(?!08|09|29)\d\d\b", re.IGNORECASE)
_RAN_OUT_OF_ROOM = re.compile(
    r"error_max_|prompt is too long|context[ _](?:window|length)|max(?:imum)? .{0,20}turns",
    re.IGNORECASE,
)
_AS_A_DATE = re.compile(r"again at (\w{3}) (\d\d?)\w\w, (\d{4}) (\d\d?:\d\d)\s?([AP]M)")
_AS_A_TIMESTAMP = re.compile(r"\|(\d{10})\b")
_AS_A_SPAN = re.compile(r"(?:again|retry|resets?) (?:in|after) (.{1,60})", re.IGNORECASE)
_PART_OF_A_SPAN = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(ms|[dhms])", re.IGNORECASE)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AS_A_TIME_OF_DAY = re.compile(
    r"""
    (?: again | resets? ) [ ] (?: at [ ] )?
    (?P<hour> 1[0-2] | 0?[1-9] ) (?: : (?P<minute> [0-5]\d ) )? \s? (?P<half> [ap] ) m
    (?: [ ] \( (?P<zone> [\w/+-]+ ) \) )?
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_a_limit_or_an_outage(error: str) -> bool:
    return bool(_PASSING.search(error))


def is_a_lack_of_credit(error: str, now: datetime) -> bool:
    return bool(_CANNOT_PAY.search(error)) and reset_in(error, now) is None


def is_a_bad_request(error: str) -> bool:
    """Such as one for a model that does not exist."""
    return bool(_BAD_REQUEST.search(error))


def is_a_lack_of_room(error: str) -> bool:
    """The task has taken more turns or tokens than one run has."""
    return bool(_RAN_OUT_OF_ROOM.search(error))


def is_a_missing_login(error: str) -> bool:
    return bool(_NO_LOGIN.search(error))


def reset_in(error: str, now: datetime) -> float | None:
    """When the limit ends, if the error says."""
    if timestamp := _AS_A_TIMESTAMP.search(error):
        return float(timestamp[1])
    if date := _AS_A_DATE.search(error):
        with suppress(ValueError):
            return datetime.strptime(" ".join(date.groups()), "%b %d %Y %I:%M %p").timestamp() + 59
    span = _AS_A_SPAN.search(error)
    if span and (parts := _PART_OF_A_SPAN.findall(span[1])):
        return now.timestamp() + sum(
            float(size) * _SECONDS_IN[unit.lower()] for size, unit in parts
        )
    if time_of_day := _AS_A_TIME_OF_DAY.search(error):
        return _next(time_of_day, now).timestamp()
    return None


def _next(time_of_day: re.Match[str], now: datetime) -> datetime:
    with suppress(KeyError, ValueError, OSError):
        now = now.astimezone(ZoneInfo(time_of_day["zone"] or ""))
    hour = int(time_of_day["hour"]) % 12 + (12 if time_of_day["half"].lower() == "p" else 0)
    moment = now.replace(hour=hour, minute=int(time_of_day["minute"] or 0), second=59)
    has_only_just_passed = now - moment < timedelta(minutes=10)
    return moment if has_only_just_passed else moment + timedelta(days=1)
