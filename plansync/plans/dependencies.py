"""Reading the ids that a task says it depends on."""

import re

from plansync.plans.names import parse_name
from plansync.text import pattern

_CLAUSE = pattern(
    r"""
    \( \s*
    (?: [^()]{0,80} [,;] [ ] )?     # Another remark may come first: "(optional, depends on 2)".
    depends (?: [ ] on )? :? [ ]
    (?P<ids> [^()]{1,300} )
    \)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FILLER = pattern(r"\btasks\b|[`*]", re.IGNORECASE)
_SEPARATOR = pattern(r"\s* (?: [,;&+] | \band\b ) \s*", re.VERBOSE)
_RANGE = pattern(
    r"""
    (?P<prefix> T? ) (?P<first> \d{1,4} )
    [ ]? (?: [-–] | \.\. | to | through ) [ ]?
    T? (?P<last> \d{1,4} )
    """,
    re.VERBOSE | re.IGNORECASE,
)


def dependencies(text: str) -> tuple[str, ...]:
    """The ids in `(depends on T007, T009-T011)`, with ranges spelled out."""
    if "epends" not in text:  # Most text has none, and so needs no pattern compiled.
        return ()
    ids = []
    for clause in _CLAUSE().finditer(text):
        listing = _FILLER().sub("", clause["ids"]).strip()
        for item in _SEPARATOR().split(listing):
            ids += _ids_in(item)
    return tuple(ids)


def _ids_in(item: str) -> list[str]:
    id_range = _RANGE().fullmatch(item)
    if not id_range:
        task_id = parse_name(item).id
        return [task_id] if task_id else []
    if id_range["prefix"]:
        return _spelled_out(id_range)
    return [item, *_spelled_out(id_range)]  # "1-3" may also be one task's id.


def _spelled_out(id_range: re.Match[str]) -> list[str]:
    """T009, T010 and T011, for "T009-T011"."""
    prefix = id_range["prefix"]
    width = len(id_range["first"])
    first = int(id_range["first"])
    last = int(id_range["last"])
    return [f"{prefix}{number:0{width}}" for number in range(first, last + 1)]
