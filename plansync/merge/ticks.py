"""Separating a line's words from its tick and date, and merging those on their own."""

import re
from typing import NamedTuple

from plansync.plans.names import BOX

_ITEM = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})[ \t]++)++")
_DATE = re.compile(r" \(completed (\d{4}-\d\d-\d\d)\)(?=\s*$)")


class Tick(NamedTuple):
    mark: str | None  # What stands between the brackets; None on a line with no box.
    date: str | None

    @property
    def is_done(self) -> bool:
        return "x" in (self.mark or "").lower()


def _box(line: str) -> re.Match[str] | None:
    item = _ITEM.match(line)
    return BOX().match(line, item.end()) if item else None


def tick_of(line: str) -> Tick:
    box, date = _box(line), _DATE.search(line)
    return Tick(box["mark"] if box else None, date[1] if date else None)


def with_tick(line: str, tick: Tick) -> str:
    line = _DATE.sub("", line)
    if tick.mark is not None and (box := _box(line)):
        line = line[: box.start("mark")] + tick.mark + line[box.end("mark") :]
    end = len(line.rstrip())
    return f"{line[:end]} (completed {tick.date}){line[end:]}" if tick.date else line


def words_of(line: str) -> str:
    """The line with its box open and undated."""
    return with_tick(line, Tick(" ", None))


def box_text(line: str) -> str | None:
    box = _box(line)
    return line[box.end() :] if box else None


def merged_tick(base: Tick | None, ours: Tick, theirs: Tick) -> Tick:
    """The side that changed wins. If both did, done beats open, and the earlier date the later."""
    if base in (ours, theirs):
        return theirs if base == ours else ours
    return min(
        ours, theirs, key=lambda t: (not t.is_done, t.date or "9", t.mark == " ", t.mark or "")
    )
