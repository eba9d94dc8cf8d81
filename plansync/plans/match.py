"""Finding the one task that a name means. A near miss is suggested, never matched."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from plansync.plans.model import Plan, Task
from plansync.plans.names import (
    final_mark,
    one_within_other,
    parse_name,
    plain_title,
    title_key,
    words,
)
from plansync.text import COLOUR_CODES

_REF = re.compile(r"([a-z0-9.-]+)#([a-z0-9.-]+-([0-9a-f]{4,12}))")


class Matches(NamedTuple):
    tasks: list[Task]
    is_loose: bool = False


class Query:
    def __init__(self, text: str) -> None:
        text = COLOUR_CODES().sub("", text) if "\x1b" in text else text
        text = re.sub(r"^(?:[-*+] )?\[[ xX]\]\*? |^#{1,6} ", "", text.strip())
        first, _, self.after_ref = text.partition(" ")
        self.ref = _REF.fullmatch(first.strip("`:").lower())
        self.name = parse_name(text)
        self.id = (self.name.id or "").lower()
        self.key = title_key(self.name.title) if self.name.title else ""
        # What reads as an id may be the start of a title: "2.5 GB upload limit".
        self.whole_key = title_key(self.name.text)


def find(query: Query, groups: Sequence[Sequence[Plan]], plan_ids: dict[str, str]) -> Matches:
    """The best matches in the first group of plans that has any. Done and open tasks count alike."""
    everywhere = [plan for plans in groups for plan in plans]
    if query.ref:
        named = [plan for plan in everywhere if plan_ids[plan.path] == query.ref[1]]
        hits = [task for p in named for task in p.tasks if task.ref_tail == query.ref[2]]
        # plansync prints a ref with the task's name, and models copy both. They must agree.
        if hits and (not query.after_ref or hits[0] in _exact(Query(query.after_ref), named)):
            return Matches(hits)
    for plans in groups:
        if hits := _exact(query, plans):
            return Matches(hits)
        if (
            query.key
            and not _titled(query, query.key, everywhere)
            and (hits := _loose(query, plans))
        ):
            return Matches(hits, is_loose=True)
    return Matches([])


def _where(hits: Iterable[Task], test: Callable[[Task], object]) -> list[Task]:
    return [task for task in hits if test(task)]


def _titled(query: Query, key: str, plans: Sequence[Plan]) -> list[Task]:
    hits = [task for plan in plans if key in plan.outline.keys for task in plan.by_key.get(key, ())]
    if not hits or not (own := final_mark(query.name.text)):
        return hits
    return _where(hits, lambda task: final_mark(task.name) == own) or _where(
        hits, lambda t: not final_mark(t.name)
    )


def _numbered(query: Query, plans: Sequence[Plan]) -> list[Task]:
    hits = [
        task
        for p in plans
        if f" {query.id} " in p.outline.ids
        for task in p.by_id.get(query.id, ())
    ]
    return _where(hits, lambda task: task.label == query.name.label)


def _exact(query: Query, plans: Sequence[Plan]) -> list[Task]:
    if not query.id:
        return _titled(query, query.key, plans)
    if not query.key:
        hits = _numbered(query, plans)
        return (
            _where(hits, lambda task: task.kind != "step")
            or hits
            or _titled(query, query.whole_key, plans)
        )
    titled = _titled(query, query.key, plans)
    same_id = _where(titled, lambda task: (task.id or "").lower() == query.id)
    return (
        _where(same_id, lambda task: task.label == query.name.label)
        or same_id
        or _titled(query, query.whole_key, plans)
        or [hit for hit in titled if _fits_without_id(query, hit)]
    )


def _fits_without_id(query: Query, task: Task) -> bool:
    """A task with no id goes by its title, unless the id given is that of another task than one around it."""
    owners = _numbered(query, [task.plan])
    return not task.id and (not owners or any(task in owner.descendants for owner in owners))


def _loose(query: Query, plans: Sequence[Plan]) -> list[Task]:
    if query.id:
        own, mark = words(query.name.title), final_mark(query.name.text)
        return _where(
            _numbered(query, plans),
            lambda task: (
                (one_within_other(own, words(task.title)) or task.title == task.name)
                and (not mark or final_mark(task.name) in (None, mark))
            ),
        )
    wrapped = [task for p in plans if query.key in p.outline.keys for task in p.tasks]
    return _where(wrapped, lambda task: task.first_line_key == query.key)


def suggest(query: Query, plans: Sequence[Plan], most: int = 5) -> list[Task]:
    """The tasks that a name which matched nothing may have meant, best first."""
    wanted = _trigrams(plain_title(query.name.title[:300]))
    code = query.ref[3] if query.ref else None
    scored: list[tuple[float, int, Task]] = []
    for plan in plans:
        for task in plan.tasks:
            title = task.title[:300].casefold()
            shared = sum(gram in title for gram in wanted)
            score = 2 * shared / (len(wanted) + len(title)) + shared / (2 * len(wanted) or 1)
            score += 0.5 * (bool(query.id) and (task.id or "").lower() == query.id)
            score += 2 * (
                task.key == query.key or (code is not None and task.ref_tail.endswith(f"-{code}"))
            )
            if score >= 0.4:
                scored.append((-score, len(scored), task))
    return [task for _, _, task in sorted(scored)[:most]]


def _trigrams(text: str) -> list[str]:
    size = 3 if text.isascii() else 2
    return list({text[start : start + size] for start in range(len(text) - size + 1)})[:80]
