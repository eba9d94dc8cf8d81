"""The live table of a run. Importing rich is slow, so only a terminal loads this module."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from plansync.core.text import bar, dollars, one_line, printable
from plansync.work.events import Event, EventKind, Moment

Parts = Callable[[Event], tuple[str, str, str]]

_COLOURS: dict[str, str] = {
    EventKind.LANDED: "green",
    EventKind.FAILED: "red",
    EventKind.BLOCKED: "yellow",
    EventKind.NEEDS_PERSON: "yellow",
    EventKind.WAITING: "yellow",
}


class LiveTable:
    """A terminal that has gone away never stops a run."""

    def __init__(self, live: Live, parts_of: Parts) -> None:
        self._live = live
        self._parts_of = parts_of

    def on_event(self, event: Event) -> None:
        time, kind, rest = self._parts_of(event)
        line = Table.grid(padding=(0, 1))
        line.add_column(no_wrap=True)
        line.add_column(no_wrap=True)
        line.add_column(overflow="fold")
        colour = _COLOURS.get(event.event, "")
        line.add_row(Text(time, "dim"), Text(kind, colour), Text(printable(rest)))
        with suppress(OSError):
            self._live.console.print(line)

    def on_moment(self, moment: Moment) -> None:
        with suppress(OSError):
            self._live.update(Group("", _workers(moment), _totals(moment)), refresh=True)


@contextmanager
def live_table(parts_of: Parts) -> Iterator[LiveTable]:
    live = Live(console=Console(), auto_refresh=False, transient=True)
    live.start()
    try:
        yield LiveTable(live, parts_of)
    finally:
        with suppress(OSError):
            live.stop()


def _workers(moment: Moment) -> Table:
    table = Table(box=None, pad_edge=False, expand=True)
    table.add_column("worker", no_wrap=True)
    table.add_column("task", no_wrap=True, ratio=1)
    table.add_column("attempt", justify="right")
    table.add_column("stage", min_width=8)
    table.add_column("time", justify="right", no_wrap=True)
    for at_work in moment.workers:
        name = Text(printable(one_line(at_work.title, 200)))
        so_far = _clock(time.time() - at_work.started)
        table.add_row(str(at_work.worker), name, str(at_work.attempt), at_work.stage, so_far)
    return table


def _totals(moment: Moment) -> Text:
    done, total = moment.progress.done, moment.progress.total
    figures = f" {done}/{total} done   {_clock(moment.seconds)}"
    if moment.cost_usd is not None:
        figures += f"   {dollars(moment.cost_usd)}"
    return Text.assemble((bar(done, total), "cyan"), figures)


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
