"""Tables and progress bars: rich on a terminal, plain text elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from plansync.cli.output import Output
from plansync.text import one_line, printable

_COLOURS = {
    "green": ("done", "success", "completed"),
    "red": ("failing", "failure", "failed", "escalated", "rejected"),
    "yellow": (
        "blocked",
        "needs_person",
        "warning",
        "pending_input",
        "paused",
        "completed_with_warnings",
    ),
    "cyan": ("ready", "claimed"),
}
_WIDEST_PADDING = 48
_QUIET_SECONDS = 0.3


class Meter(NamedTuple):
    done: int
    total: int


Cell = str | int | Meter


def table(
    out: Output, head: Sequence[str], rows: Sequence[Sequence[Cell]], *, wraps: int = -1
) -> None:
    """Only the column `wraps` gives way on a narrow terminal. An empty `head` prints no header."""
    if not rows:
        return
    is_number = [
        all(isinstance(row[n], int) or str(row[n])[:1] in "-0123456789" for row in rows)
        for n in range(len(rows[0]))
    ]
    is_number[wraps] = is_number[0] = False
    if out.is_terminal:
        out.raw(_rich_table(head, rows, is_number, wraps % len(is_number)))
        return
    lines = [[_plain(cell) for cell in row] for row in ([head, *rows] if head else rows)]
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*lines, strict=True)]
    out.say(
        "  ".join(
            cell.rjust(widths[n]) if is_number[n] else cell.ljust(widths[n])
            for n, cell in enumerate(line)
        ).rstrip()
        for line in lines
    )


def _plain(cell: Cell) -> str:
    if isinstance(cell, Meter):
        return "[" + ("#" * (20 * cell.done // (cell.total or 1))).ljust(20, ".") + "]"
    return printable(one_line(str(cell), 400))


def _rich_table(
    head: Sequence[str], rows: Sequence[Sequence[Cell]], is_number: list[bool], wraps: int
) -> str:
    from rich.console import Console
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    console = Console()

    def shown(cell: Cell) -> Any:
        if isinstance(cell, Meter) and not console.no_color:
            return ProgressBar(
                cell.total or 1, cell.done, 20, complete_style="cyan", finished_style="green"
            )
        # Text, not str: rich would read brackets in a title as markup.
        return Text(
            _plain(cell), next((colour for colour, words in _COLOURS.items() if cell in words), "")
        )

    grid = Table(
        box=None,
        show_header=bool(head),
        pad_edge=False,
        header_style="" if console.no_color else "bold",
    )
    for number, right in enumerate(is_number):
        title = head[number] if head else ""
        grid.add_column(
            title,
            justify="right" if right else "left",
            no_wrap=number != wraps,
            overflow="fold",
            min_width=12 if number == wraps else None,
        )
    for row in rows:
        grid.add_row(*map(shown, row))
    with console.capture() as captured:
        console.print(grid, crop=False)
    return captured.get()


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error that appears only on a terminal, and only once the work proves long."""
    started, bars = time.monotonic(), list[Any]()
    with ExitStack() as stack:

        def update(done: int, total: int) -> None:
            if (
                not bars
                and time.monotonic() - started > _QUIET_SECONDS
                and sys.stderr
                and sys.stderr.isatty()
            ):
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bars.append((bar, bar.add_task(label, total=None)))
            for bar, task in bars:
                bar.update(task, completed=done, total=total or None)

        yield update
