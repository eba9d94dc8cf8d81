"""Keeping track, in the history's cache, of what the next settlement has to do."""

import json
from collections.abc import Collection
from typing import NamedTuple

from plansync.history.rows import Fate, Row, Settled, in_order
from plansync.history.schema import row_from, storable, within_range
from plansync.storage.database import Database
from plansync.text import compact_json


class LooseEnds(NamedTuple):
    due: list[Row]  # Records whose edits are not made yet, in order.
    departed: list[Settled]  # Settled records that have left the history, as in a revert.

    def __bool__(self) -> bool:
        return bool(self.due or self.departed)

    def is_due(self, row: Row) -> bool:
        return bool(row.due) and any(due.id == row.id for due in self.due)


def read(database: Database) -> LooseEnds:
    due = []
    departed = []
    for columns in database.query("SELECT has_left, json FROM loose_ends ORDER BY record"):
        if columns["has_left"]:
            departed.append(Settled.from_fields(json.loads(columns["json"])))
        else:
            due.append(row_from(columns))
    return LooseEnds(in_order(due), departed)


def after_inserting(database: Database, rows: Collection[Row]) -> None:
    for row in rows:
        for entry in row.settles:
            as_json = storable(compact_json(entry.to_fields()))
            values = [storable(entry.record), storable(row.id), within_range(row.sequence)]
            database.query(
                "INSERT INTO settled VALUES (?, ?, ?, ?, ?)", [*values, entry.fate.value, as_json]
            )
    _review_all(database, rows)


def after_deleting(database: Database, rows: Collection[Row]) -> None:
    for row in rows:
        for entry in row.settles:
            # A settlement may lie in two days' folders for a moment, and then is listed twice.
            database.query(
                """
                DELETE FROM settled WHERE rowid = (
                    SELECT min(rowid) FROM settled WHERE record = ? AND settlement = ?
                )
                """,
                [storable(entry.record), storable(row.id)],
            )
    _review_all(database, rows)


def _review_all(database: Database, rows: Collection[Row]) -> None:
    record_ids = {row.id for row in rows if row.due}
    record_ids.update(entry.record for row in rows for entry in row.settles)
    for record_id in record_ids:
        _review(database, storable(record_id))


def _review(database: Database, record_id: str) -> None:
    query = database.query
    present = query("SELECT json FROM rows WHERE due_id = ? AND due_id != ''", [record_id])
    row = next(iter(present.fetchall()), None)
    entries = query(
        "SELECT fate, json FROM settled WHERE record = ? ORDER BY sequence", [record_id]
    )
    latest = next(reversed(entries.fetchall()), None)
    fate = Fate(latest["fate"]) if latest else None

    query("DELETE FROM loose_ends WHERE record = ?", [record_id])
    if row and fate in (None, Fate.UNDONE):
        query("INSERT INTO loose_ends VALUES (?, 0, ?)", [record_id, row["json"]])
    elif latest and not row and fate is Fate.MADE:
        query("INSERT INTO loose_ends VALUES (?, 1, ?)", [record_id, latest["json"]])
