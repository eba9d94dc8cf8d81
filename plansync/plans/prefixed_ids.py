"""Ids that could be the first word of a title: `B2X-04`, `AC1`, `#2`, `Tarea 2`.

Such an id stays part of its task's key and ref. So a task is still the same one when a new sibling
shows that its first word is an id, and records and refs of version 0.1.0 still find it.
"""

import re
from typing import NamedTuple

from plansync.plans.names import Name
from plansync.text import pattern

# Unlike the other labels, this one does not mean "task": "Iteration 1" may hold a "Task 1".
ITERATION = "iteration"

_LABELS = f"""
    {ITERATION} | tarea | tarefa | t[aâ]che | aufgabe | compito | attività | taak | uppgift | opgave
  | oppgave | tehtävä | zadanie | úkol | görev | tugas | nhiệm[ ]vụ | задача | задание | завдання
  | 任務 | 작업 | 태스크
"""
_ID = pattern(
    rf"""
    (?P<emphasis> [*_`]*+ )
    (?:
        (?P<label> (?i: {_LABELS} ) ) [ ]? \#?
      | (?P<prefix> \# | [A-Z] [A-Z0-9]{{0,7}}+ - (?: [A-Z]{{1,8}}+ - )? | [A-Z]{{1,8}}+ )
    )
    (?P<number> \d{{1,9}}+ (?: \. \d{{1,9}}+ ){{0,9}}+ [a-z]? )
    (?P<closing_emphasis> [*_`]*+ )
    (?: [ ]? (?P<colon> [:：] ) | [.)]? (?: [ ] [-—–] )? (?: [ ] | $ ) )
    """,
    re.VERBOSE,
)
_MAX_ID_POSITION = 30  # No id has its first digit further in.


class Prefixed(NamedTuple):
    name: Name  # With the id split off.
    prefix: str  # "AC" for "AC1". Empty after a label.
    has_a_colon: bool

    @property
    def has_a_label(self) -> bool:
        return not self.prefix


def split_off(name: Name) -> Prefixed | None:
    """The name as it reads if its first word is an id. "MP4 plays" gives one too."""
    if name.id or not any(map(str.isdigit, name.title[:_MAX_ID_POSITION])):
        return None
    match = _ID().match(name.title)
    if match is None:
        return None
    title = name.title[match.end() :]
    if not match["closing_emphasis"]:
        title = title.replace(match["emphasis"][::-1], "", 1)
    prefix = match["prefix"] or ""
    label = (match["label"] or "").lower()
    split = name._replace(
        label=label if label == ITERATION else "",
        id=prefix.removeprefix("#") + match["number"],
        title=title.strip(),
    )
    return Prefixed(split, prefix, has_a_colon=bool(match["colon"]))


def with_any_id(name: Name) -> Name:
    """For a name that will be compared with known ids, where a wrong guess does no harm."""
    prefixed = split_off(name)
    if prefixed is None:
        return name
    return prefixed.name
