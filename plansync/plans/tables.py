"""The tables of a plan that have a column of statuses or boxes."""

import re
from collections.abc import Iterator

from msgspec import Struct

from plansync.core.text import pattern, vocabulary
from plansync.plans.statuses import Status, status_in

_RULE = pattern(r"\s*\|?(?:\s*:?-+:?\s*\|)+(?:\s*:?-+:?\s*)?\s*$")
_CELL = pattern(r"(?:\\.|[^|\\\r\n])*+")
_ID = pattern(r"[*`]*(?:[^\W\d_]+[ -]?)?#?[A-Za-z0-9]{0,8}?-?\d+(?:[.-]\d+)*[a-z]?[.*`]*")
_FOR_STATUSES = vocabulary(
    "status state done progress complete completed estado statut 状态 状態 상태 статус"
)
_FOR_TASKS = vocabulary(
    "task tasks step story ticket todo action work subtask tarea tarefa 任务 タスク 작업 задача"
)
_FOR_TITLES = vocabulary(
    "title name feature item summary description deliverable milestone what goal"
)
_NO_WORK = vocabulary(
    """
    risk risks mitigation decision question dependency requirement metric meaning criterion
    criteria assumption version date endpoint method symbol legend
    """
)


class Cell(Struct, frozen=True):
    start: int
    end: int
    text: str


class Row(Struct, frozen=True):
    line: int
    id: str
    title: Cell
    status: Cell

    @property
    def name(self) -> str:
        return f"{self.id}: {self.title.text}".strip(": ") if self.id else self.title.text


class Table(Struct, frozen=True):
    rows: list[Row]
    says_tasks: bool  # By its header, or by having boxes.


def cells_of(line: str) -> list[Cell]:
    cells = []
    column = line.index("|") + 1 if line.lstrip().startswith("|") else 0
    while column < len(line.rstrip()):
        cell = _CELL().match(line, column)
        assert cell
        cells.append(Cell(cell.start(), cell.end(), cell.group().strip()))
        column = cell.end() + 1
    return cells


def tables_in(lines: list[str]) -> Iterator[Table]:
    for place in _places_of_tables(lines):
        rows = {row: cells_of(lines[row]) for row in place[2:]}
        if table := _table(cells_of(lines[place[0]]), rows):
            yield table


def tables_of_tasks_without_a_status(lines: list[str]) -> Iterator[range]:
    """The lines of each, from its header on."""
    for place in _places_of_tables(lines):
        names = {word for cell in cells_of(lines[place[0]])[:3] for word in _words_in(cell)}
        rows = {row: cells_of(lines[row]) for row in place[2:]}
        has_a_status = _table(cells_of(lines[place[0]]), rows)
        is_ruled = all(lines[line].lstrip().startswith("|") for line in place)
        if rows and is_ruled and not has_a_status and names & (_FOR_TASKS | {"phase", "milestone"}):
            yield place


def _places_of_tables(lines: list[str]) -> Iterator[range]:
    for number, line in enumerate(lines[1:], start=1):
        if "|" in line and "|" in lines[number - 1] and _RULE().match(line):
            end = number + 1
            while end < len(lines) and "|" in lines[end]:
                end += 1
            yield range(number - 1, end)


def _words_in(cell: Cell) -> set[str]:
    return set(re.findall(r"\w+", cell.text.lower()))


def _table(header: list[Cell], rows: dict[int, list[Cell]]) -> Table | None:
    names = list(map(_words_in, header))
    rows = {line: cells for line, cells in rows.items() if len(cells) >= len(header)}
    columns = [[cells[column].text for cells in rows.values()] for column in range(len(header))]
    places = range(len(header))
    with_boxes = [place for place in places if _are_boxes(columns[place])]
    named = [
        place for place in places if names[place] and names[place] <= _FOR_STATUSES | {"current"}
    ]
    status = next((place for place in named + with_boxes if _are_statuses(columns[place])), None)
    if status is None or len(with_boxes) > 1:  # Several make a matrix.
        return None

    others = [place for place in places if place != status]
    ids = next(
        (
            place
            for place in others[:1]
            if all(_ID().fullmatch(text) for text in columns[place] if text)
        ),
        None,
    )
    texts = [place for place in others if place != ids]
    for_titles = [
        place for words in (_FOR_TASKS, _FOR_TITLES) for place in texts if names[place] & words
    ]
    title = next(iter(for_titles + texts), ids)
    if title is None:
        return None
    says_tasks = any(names[place] & _FOR_TASKS for place in (title, others[0]))
    if not says_tasks and any(names[place] & _NO_WORK for place in (title, others[0])):
        return None
    found = [
        Row(
            line,
            "" if ids is None or ids == title else cells[ids].text.strip("*`."),
            cells[title],
            cells[status],
        )
        for line, cells in rows.items()
        if cells[title].text and not _is_a_subheading(cells)
    ]
    return Table(found, says_tasks or status in with_boxes)


def _are_boxes(texts: list[str]) -> bool:
    return bool(texts) and all(text in ("[ ]", "[x]", "[X]", "☐", "☑") for text in texts)


def _are_statuses(texts: list[str]) -> bool:
    """A column of HTTP statuses is not."""
    given = [text for text in texts if text.strip("-—–")]
    known = [text for text in given if status_in(text) not in (None, Status.SKIPPED)]
    return bool(texts) and 2 * len(known) >= len(
        [text for text in given if status_in(text) is not Status.SKIPPED]
    )


def _is_a_subheading(cells: list[Cell]) -> bool:
    texts = [cell.text for cell in cells if cell.text]
    return len(texts) == 1 and texts[0].startswith("**")
