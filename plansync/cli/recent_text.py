"""`status --since` in words: one outline, printed as plain text or as markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from plansync.report.needs import Need
from plansync.report.recent import Cause, Recent, RecentTask
from plansync.report.since import is_age
from plansync.report.status import FOR_A_PERSON, Status
from plansync.schedule.states import State
from plansync.text import count, dollars, duration, markdown, one_line

_MOST_TASKS = 6
_MOST_WITH_DETAILS = 3
_MOST_REFS = 4
_LONGEST_LINE = 160


class Item(NamedTuple):
    text: str
    detail: str = ""
    command: str = ""


class Section(NamedTuple):
    title: str
    items: Sequence[Item]
    most_shown: int


def as_text(status: Status, *, show_all: bool) -> Iterator[str]:
    yield from _headlines(status)
    for title, items, hidden in _shown(status, show_all):
        yield f"\n{title}"
        for item in items:
            yield f"  {one_line(item.text, _LONGEST_LINE)}"
            details = filter(None, (one_line(item.detail, _LONGEST_LINE), item.command))
            yield from (f"    {line}" for line in details)
        if hidden:
            yield f"  and {hidden} more; --all lists them"
    yield f"\n{_what_comes_next(status)}"


def as_markdown(status: Status, *, show_all: bool) -> Iterator[str]:
    yield " ".join(map(_literal, _headlines(status)))
    for title, items, hidden in _shown(status, show_all):
        yield f"\n**{title}**\n"
        for item in items:
            yield f"- {_literal(item.text)}"
            if item.detail:
                yield f"  - {_literal(item.detail)}"
            if item.command:
                yield f"  - {_as_code(item.command)}"
        if hidden:
            yield f"- and {hidden} more"
    yield f"\n{_literal(_what_comes_next(status))}"


def _literal(text: str) -> str:
    """An invisible word joiner keeps a host from making `@name` a mention, or `#3` a link."""
    return re.sub(r"(?<!&)([@#])(?=\w)", r"\1&#8288;", markdown(text, 2 * _LONGEST_LINE))


def _as_code(text: str) -> str:
    quote = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    gap = " " if len(quote) > 1 else ""
    return f"{quote}{gap}{one_line(text, 1000)}{gap}{quote}"


def _headlines(status: Status) -> Iterator[str]:
    recent = _recent_of(status)
    opening = f"In the last {recent.since}" if is_age(recent.since) else f"Since {recent.since}"
    failures = sum(cause.failures for cause in recent.failed)
    landed = count(len(recent.landed), "task")
    yield f"{opening}: {landed} landed, {count(failures, 'attempt')} failed."
    figures = [f"Done: {status.tasks_done}/{status.tasks_total}."]
    if recent.total_cost_usd is not None:
        figures.append(f"Cost: {dollars(recent.total_cost_usd)}.")
    if recent.total_duration_ms:
        figures.append(f"Agents' time: {duration(recent.total_duration_ms)}.")
    yield " ".join(figures)


def _shown(status: Status, show_all: bool) -> Iterator[tuple[str, Sequence[Item], int]]:
    for section in _sections(status):
        items = section.items if show_all else section.items[: section.most_shown]
        if items:
            yield section.title, items, len(section.items) - len(items)


def _sections(status: Status) -> list[Section]:
    recent = _recent_of(status)
    claimed = [item for item in status.attention if item.task.state == State.CLAIMED]
    in_progress = [Item(f"{item.task.ref} {item.task.title} ({item.reason})") for item in claimed]
    newest_first = recent.landed[::-1]
    doubtful_first = sorted(newest_first, key=lambda task: not task.remark)
    runs = [Item(note.message, command=note.command or "") for note in recent.runs]
    return [
        Section("Unattended runs", runs, _MOST_WITH_DETAILS),
        Section("Needs a person", list(map(_need, recent.needs_person)), _MOST_WITH_DETAILS),
        Section("Failed", list(map(_cause, recent.failed)), _MOST_WITH_DETAILS),
        Section("Landed", list(map(_landed, doubtful_first)), _MOST_TASKS),
        Section("In progress", in_progress, _MOST_WITH_DETAILS),
    ]


def _recent_of(status: Status) -> Recent:
    assert status.recent
    return status.recent


def _need(need: Need) -> Item:
    if need.state == State.NEEDS_PERSON:
        return Item(f"{need.task} {need.title}", _unless_obvious(need.reason), command=need.command)
    return Item(f"{need.task} {need.title} ({need.state})", need.reason, need.command)


def _unless_obvious(reason: str) -> str:
    return "" if FOR_A_PERSON in reason else reason


def _cause(cause: Cause) -> Item:
    refs = [f"{task.task} (done since)" if task.is_done else task.task for task in cause.tasks]
    named = ", ".join(refs[:_MOST_REFS])
    if len(refs) > _MOST_REFS:
        named += f" and {len(refs) - _MOST_REFS} more"
    return Item(cause.reason, f"{count(cause.failures, 'attempt')} at {named}", cause.command)


def _landed(task: RecentTask) -> Item:
    return Item(f"{task.task} {task.title}", task.remark)


def _what_comes_next(status: Status) -> str:
    if status.next:
        return f"Next: {status.next.ref} {one_line(status.next.title, _LONGEST_LINE)}"
    return status.message or ""
