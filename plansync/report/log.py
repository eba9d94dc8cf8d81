"""Searching the history, newest first, archives included."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, NoMatch, UsageError
from plansync.history import links, records
from plansync.history.days import day_in
from plansync.history.records import Record
from plansync.history.rows import CLOSE, REOPEN, RESULTS, UNCLOSE, Row
from plansync.plans.match import Query
from plansync.schedule.views import Viewer, output_of

STATUSES = (*RESULTS, REOPEN, CLOSE, UNCLOSE)


class Filter(NamedTuple):
    task: str | None = None
    plan: str | None = None
    status: str | None = None
    executor: str | None = None
    since: str | None = None
    grep: str | None = None


def history(space: Workspace, viewer: Viewer, wanted: Filter) -> Iterator[Record]:
    """Whole records, each with its `status`, `path`, current `ref` and `feedback_reports`."""
    board, days = viewer.board, space.ledger.days
    tests, is_recent = _row_tests(space, viewer, wanted), _since(wanted.since, space.now())
    reports = [
        (board.locate(link.plan, link.task), link.report)
        for link in links.read_all(space.layout)
        if link.plan
    ]
    # A record is slow to parse, and a plain word shows in its raw text if it is there at all.
    needles = (
        wanted.grep.lower().encode().split()
        if re.fullmatch(r"[\w ]+", wanted.grep or "", re.A) and wanted.grep
        else []
    )
    for day in reversed(days.all()):
        if not is_recent(f"{day}T23:59:59-12:00"):
            return
        rows = [
            row
            for row in space.ledger.rows(day)
            if is_recent(row.at) and all(test(row) for test in tests)
        ]
        for row in sorted(rows, key=lambda row: row.instant, reverse=True):
            raw = (days.document(row.file, row.id) or b"").lower() if needles else b""
            record = days.record(row) if all(needle in raw for needle in needles) else None
            if record and _mentions(wanted.grep, _searched(record)):
                hit = board.locate(row.plan, row.task)
                yield {
                    **record,
                    "status": row.status,
                    "path": days.whereabouts(row.file),
                    "ref": viewer.ref(*hit) if hit else None,
                    "feedback_reports": [report for task, report in reports if hit and task == hit],
                }


def rejected(space: Workspace, wanted: Filter) -> Iterator[Record]:
    if wanted.task or wanted.plan or wanted.status or wanted.executor:
        raise UsageError(
            "Refused input has no task, plan, status or executor. Use --grep or --since."
        )
    layout, names, is_recent = (
        space.layout,
        space.ledger.days.names,
        _since(wanted.since, space.now()),
    )
    folders = (f"{layout.logs}/rejected", layout.fallback(f"{layout.logs}/rejected"))
    found = [
        (day, name, folder)
        for folder in folders
        for day in filter(day_in, names(folder))
        for name in names(f"{folder}/{day}")
    ]
    for day, name, folder in sorted(found, reverse=True):
        with suppress(InvalidInput, OSError, KeyError, TypeError, ValueError):
            record = records.decode(layout.read(path := f"{folder}/{day}/{name}") or b"")
            texts = [record["received"], *(error["message"] for error in record["errors"])]
            if is_recent(record["logged_at"]) and _mentions(wanted.grep, texts):
                yield {**record, "status": "rejected", "path": path}


def _row_tests(space: Workspace, viewer: Viewer, wanted: Filter) -> list[Callable[[Row], bool]]:
    tests: list[Callable[[Row], bool]] = []
    board, only = viewer.board, None
    if wanted.status:
        if (status := wanted.status.lower()) not in STATUSES:
            raise UsageError(f"--status must be one of: {', '.join(STATUSES)}.")
        tests.append(lambda row: row.status == status)
    if wanted.executor:
        tests.append(lambda row: row.executor == wanted.executor)
    if wanted.plan:
        try:
            paths = board.paths(only := board.catalog.named(wanted.plan, space.start))
        except UsageError:
            if not (
                paths := [
                    gone.path
                    for gone in space.ledger.plans()
                    if wanted.plan in (gone.path, gone.plan_id)
                ]
            ):
                raise
        tests.append(lambda row: row.plan in paths)
    if wanted.task:
        try:
            hit = viewer.find(wanted.task, only)[:2]
            tests.append(lambda row: board.locate(row.plan, row.task) == hit)
        except NoMatch as error:
            # A task that has left its plan is still known to the history by its title.
            query = Query(wanted.task)
            keys = {query.key, query.whole_key} & {
                trail.identity.key for trail in space.ledger.all_trails()
            }
            if error.note.code == "ambiguous" or not keys:
                raise
            tests.append(lambda row: bool(row.task and row.task.key in keys))
    return tests


def _since(text: str | None, now: datetime) -> Callable[[str], bool]:
    if not text:
        return lambda at: True
    try:
        if span := re.fullmatch(r"([0-9]{1,4})([mhdw])", text):
            unit = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[span[2]]
            start = now - timedelta(**{unit: int(span[1])})
        else:
            start = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(
            "--since takes a date (2026-03-04), an ISO 8601 time, or an age (12h, 7d)."
        ) from None
    if start.tzinfo:
        return lambda at: datetime.fromisoformat(at) >= start
    return lambda at: datetime.fromisoformat(at).replace(tzinfo=None) >= start


def _searched(record: Record) -> list[Any]:
    result = record.get("result") or {}
    issues = [issue["text"] for kind in ("errors", "warnings") for issue in result.get(kind) or ()]
    return [result.get("evidence"), result.get("error"), output_of(record), *issues]


def _mentions(grep: str | None, texts: list[Any]) -> bool:
    """As plain text, or else as a regular expression."""
    if not grep:
        return True
    text = "\n".join(str(part) for part in texts if part)
    with suppress(re.error, OverflowError):
        return grep.casefold() in text.casefold() or bool(re.search(grep, text, re.I | re.M))
    return False
