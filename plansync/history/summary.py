"""The daily summary: a day's counters, and one short row for each of its records."""

import json
import zlib
from collections import defaultdict
from functools import lru_cache, reduce
from typing import Any

from plansync.history.rows import Counters, Row, in_order
from plansync.text import compact_json, json_with_records, utf8

FORMAT = 1


@lru_cache(maxsize=8192)
def _line(row: Row) -> str:
    return compact_json(row.compact())


def _checksum(head: dict[str, Any], rows: str) -> str:
    return f"{zlib.crc32(utf8(compact_json(head) + rows)):08x}"


def render(day: str, rows: list[Row]) -> bytes:
    rows, by_plan = in_order(rows), defaultdict(list)
    for row in rows:
        by_plan[row.plan_id].append(row)
    counts = {plan: Counters.of(by_plan[plan]) for plan in sorted(by_plan)}
    head = {
        "format": FORMAT,
        "date": day,
        **reduce(Counters.plus, counts.values(), Counters()).published(),
        "by_plan": {plan: own.published() for plan, own in counts.items()},
    }
    lines = [_line(row) for row in rows]
    head["checksum"] = _checksum(head, f"[{','.join(lines)}]")
    return json_with_records(head, lines)


def parse(data: bytes | None) -> list[Row] | None:
    """The rows of a summary that is as plansync wrote it, but for white space; else None."""
    try:
        head = json.loads(data or b"")
        rows, checksum = head.pop("records"), head.pop("checksum")
        if head["format"] == FORMAT and checksum == _checksum(head, compact_json(rows)):
            return [Row.expand(row) for row in rows]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    return None
