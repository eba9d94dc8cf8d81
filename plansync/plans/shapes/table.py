"""Tasks that are a table's rows: `| K-2 | Plot the curve | Pending |`."""

import re
from typing import TYPE_CHECKING

from plansync.plans.marks import Box
from plansync.plans.shapes.shape import Candidate, Kind, Span
from plansync.plans.shapes.status import StatusShape
from plansync.plans.statuses import Status, mark_at, status_in
from plansync.plans.tables import Row, cells_of, tables_in

if TYPE_CHECKING:
    from plansync.plans.document import PlanText


class TableShape(StatusShape):
    kind = Kind.ROW

    def find(self, document: "PlanText") -> list[Candidate]:
        return [
            _candidate(row, table.says_tasks) for table in document.tables for row in table.rows
        ]

    def mark_on(self, line: str) -> re.Match[str] | None:
        """Without its header, only a row with one cell that reads as a status tells which it is."""
        if not line.lstrip().startswith("|"):
            return None
        marks = list(filter(None, (mark_at(line, cell.start) for cell in cells_of(line))))
        return marks[0] if len(marks) == 1 else None

    def name_span(self, lines: list[str], task_lines: range) -> Span | None:
        rows = (row for table in tables_in(lines) for row in table.rows)
        row = next((row for row in rows if row.line == task_lines.start), None)
        if row is None:
            return None
        start = lines[row.line].index(row.title.text, row.title.start)
        return Span(row.line, start, row.line, start + len(row.title.text))


def _candidate(row: Row, says_tasks: bool) -> Candidate:
    status = status_in(row.status.text)
    if status is None:  # Words that plansync does not know are not its to replace.
        status = Status.FOR_A_PERSON if row.status.text.strip("-—–") else Status.OPEN
    return Candidate(
        name=row.name,
        line=row.line,
        end=row.line + 1,
        box=Box(row.line, row.status.start, row.line, status is Status.DONE, Kind.ROW.value),
        default_id=row.id or None,
        status=status,
        may_be_no_task=not says_tasks,
    )
