"""Showing a run: a line for each event, and on a terminal a live table below them."""

from collections.abc import Iterator
from contextlib import contextmanager

from plansync.cli.output import Output
from plansync.text import count, dollars, duration, one_line
from plansync.work.events import Ending, Event, Kind, Moment, Watcher

_MOST_LANDED_SHOWN = 20
_TIME_OF_DAY = slice(11, 19)


class Lines:
    def __init__(self, out: Output) -> None:
        self._out = out

    def on_event(self, event: Event) -> None:
        self._out.result(event, " ".join(filter(None, parts_of(event))))

    def on_moment(self, moment: Moment) -> None:
        pass


@contextmanager
def watching(out: Output) -> Iterator[Watcher]:
    if out.as_json or not out.is_terminal:
        yield Lines(out)
        return
    from plansync.cli.work_table import live_table

    with live_table(parts_of) as table:
        yield table


def parts_of(event: Event) -> tuple[str, str, str]:
    """The time, the kind, and the rest."""
    words = []
    if event.task:
        words.append(f"{event.task} {one_line(event.title or '', 60)}")
    if event.event == Kind.LANDED and event.commit:
        words.append(f"({event.commit[:7]})")
    detail = event.command or event.message
    if detail:
        words.append(f"- {detail}" if words else detail)
    kind = "person" if event.event == Kind.NEEDS_PERSON else event.event
    return event.at[_TIME_OF_DAY], kind.ljust(7), " ".join(words)


def ending_lines(ending: Ending) -> Iterator[str]:
    yield ""
    if ending.landed:
        yield f"Landed on {ending.branch}: {count(len(ending.landed), 'task')}"
    else:
        yield "Nothing landed."
    for task in ending.landed[-_MOST_LANDED_SHOWN:]:
        yield f"  {task.commit[:7]}  {task.task}  {one_line(task.title, 100)}"
    if len(ending.landed) > _MOST_LANDED_SHOWN:
        yield f"  and {len(ending.landed) - _MOST_LANDED_SHOWN} before those"
    if ending.unmerged:
        yield f"{ending.unmerged.message} Review it, and then:"
        yield f"  {ending.unmerged.command}"
    if ending.needs_person:
        yield "Needs a person:"
    for need in ending.needs_person:
        yield f"  {need.task}  {one_line(need.title, 100)} ({need.state})"
        yield f"    {one_line(need.reason, 200)}"
        yield f"    {need.command}"
    cost = "not reported" if ending.cost_usd is None else dollars(ending.cost_usd)
    progress = f"{ending.tasks_done}/{ending.tasks_total}"
    yield f"Tasks done: {progress}. Time: {duration(ending.duration_ms)}. Cost: {cost}."
    if ending.exit_code == 3:
        yield f"Stopped ({ending.reason}). {ending.message}"
    elif ending.exit_code == 0:
        yield ending.message
