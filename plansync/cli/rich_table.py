"""A table in colour. Importing rich is slow, so only output to a terminal loads this module."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from plansync.cli.cells import METER_WIDTH, Cell, Column, Meter, Row, plain_text
from plansync.commands.receipts import Outcome
from plansync.results.model import ResponseStatus, ResultStatus
from plansync.state.progress import State
from plansync.workflow.runs import FinalStatus

# A cell that holds nothing but one of these words gets its colour.
_COLOUR_BY_WORD: dict[Cell, str] = {
    State.DONE: "green",
    State.READY: "cyan",
    State.CLAIMED: "cyan",
    State.BLOCKED: "yellow",
    State.REVIEW: "yellow",
    State.NEEDS_PERSON: "yellow",
    State.FAILING: "red",
    State.ESCALATED: "red",
    ResultStatus.SUCCESS: "green",
    ResultStatus.FAILURE: "red",
    Outcome.REJECTED: "red",
    ResponseStatus.WARNING: "yellow",
    ResponseStatus.PENDING_INPUT: "yellow",
    FinalStatus.COMPLETED: "green",
    FinalStatus.COMPLETED_WITH_WARNINGS: "yellow",
    FinalStatus.PAUSED: "yellow",
    FinalStatus.FAILED: "red",
}
_NARROWEST_WRAPPED_COLUMN = 12


def render(columns: Sequence[Column], rows: Sequence[Row]) -> str:
    console = Console()
    table = Table(
        box=None,
        pad_edge=False,
        show_header=any(column.title for column in columns),
        header_style="" if console.no_color else "bold",
    )
    for column in columns:
        _add_column(table, column)
    for row in rows:
        cells = [_drawn(cell, console) for cell in row]
        table.add_row(*cells)

    with console.capture() as capture:
        console.print(table, crop=False)
    return capture.get()


def _add_column(table: Table, column: Column) -> None:
    if column.wraps:
        table.add_column(column.title, overflow="fold", min_width=_NARROWEST_WRAPPED_COLUMN)
    elif column.aligns_right:
        table.add_column(column.title, overflow="fold", no_wrap=True, justify="right")
    else:
        table.add_column(column.title, overflow="fold", no_wrap=True)


def _drawn(cell: Cell, console: Console) -> ProgressBar | Text:
    if isinstance(cell, Meter) and not console.no_color:
        return ProgressBar(
            total=cell.total or 1,
            completed=cell.done,
            width=METER_WIDTH,
            complete_style="cyan",
            finished_style="green",
        )
    # Text, not str: rich would read the brackets in a title as markup.
    return Text(plain_text(cell), style=_COLOUR_BY_WORD.get(cell, ""))
