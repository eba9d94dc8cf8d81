"""Tasks that are list items with a box: `- [ ] Task 2: Add login`."""

import re
from typing import TYPE_CHECKING

from plansync.core.text import pattern
from plansync.plans.loose_boxes import is_a_bare_symbol, loose_box_on, other_symbol
from plansync.plans.marks import (
    BOX,
    DONE_MARK,
    OPEN_MARK,
    Box,
    final_date,
    is_done_mark,
    without_date,
    without_obsidian_ending,
)
from plansync.plans.shapes.shape import (
    Candidate,
    Kind,
    Shape,
    Span,
    TaskLine,
    Tick,
    completed_on,
)

if TYPE_CHECKING:
    from plansync.plans.document import PlanText
    from plansync.plans.markdown import ListItem

_BEFORE_A_BOX = pattern(
    r"""
    [ \t>]*+  # Indentation and quote marks.
    (?:
        (?: [-*+] | \d{1,9} [.)] | \#{1,6} )  # A bullet, a number or a heading's marks.
        [ \t]++
    )++
    """,
    re.VERBOSE,
)
# A date just as plansync writes it. To a merge, any other is part of a person's words.
_WRITTEN_DATE = pattern(r" \(completed (?P<date>\d{4}-\d\d-\d\d)\)$")

# In any other tag, such as <verification>, boxes tend to be criteria and not work.
_TAGS_AROUND_TASKS = ("tasks", "details")


class BoxShape(Shape):
    """An item's text may wrap. Its mark is then on the first line, and its date on the last."""

    kind = Kind.BOX

    def find(self, document: "PlanText") -> list[Candidate]:
        return [_candidate(item) for item in document.items]

    def read_line(self, line: str) -> TaskLine | None:
        box = _box_on(line)
        if box is None:
            return None
        name = line[box.end() :]
        tick = Tick(box["mark"], date_on(line))
        return TaskLine(name, tick)

    def write_line(self, line: str, tick: Tick) -> str:
        box = _box_on(line)
        if box and tick.mark is not None:
            start, end = box.span("mark")
            is_bare = is_a_bare_symbol(box) and tick.mark in (OPEN_MARK, DONE_MARK)
            mark = other_symbol("⬜", done=tick.is_done) if is_bare else tick.mark
            line = line[:start] + mark + line[end:]
        dated = without_obsidian_ending(line.rstrip())
        line = _WRITTEN_DATE().sub("", dated) + line.removeprefix(dated)
        text = without_obsidian_ending(line.rstrip())
        return text + _spaced(tick.date) + line.removeprefix(text)

    def write_box(self, lines: list[str], box: Box, date: str | None, usual: list[str]) -> None:
        line = lines[box.line]
        old = _box_at(line, box)
        assert old, "`read_box` has found it."
        closing = line[old.end("mark") : end_of_box(line, box)]
        up_to_text = line[: old.start("mark")] + _new_mark(old, box.ticked, usual, date) + closing
        lines[box.line] = up_to_text + line[end_of_box(line, box) :]

        before, old_date, after = _split_at_date(lines[box.last])
        if box.wraps:
            is_date_alone = _is_blank(before)
        else:
            is_date_alone = _is_blank(before.removeprefix(up_to_text))
        if date and is_date_alone and box.wraps:
            indent, _, _ = old_date.partition("(")
            lines[box.last] = before + indent + completed_on(date) + after
        elif is_date_alone:
            # Removing it would leave a blank line, which ends the item, or a box with no text.
            lines[box.last] = before + old_date + _spaced(date) + after
        else:
            lines[box.last] = before + _spaced(date) + after

    def read_box(self, lines: list[str], box: Box) -> str | None:
        text = "".join(lines[box.line : box.last + 1])
        match = _box_at(text, box)
        if match is None:
            return None
        if is_done_mark(match["mark"]) != box.ticked:
            return None
        words = without_date(text[match.end() :]).split()
        return "".join(words)

    def box_span(self, lines: list[str], box: Box) -> Span | None:
        first_line = lines[box.line]
        match = _box_at(first_line, box)
        if match is None:
            return None
        column = len(first_line) - len(first_line[match.end() :].lstrip())
        return Span(box.line, column, box.last, _end_of_text(lines[box.last]))


def date_on(line: str) -> str | None:
    """The date that plansync wrote at the end of a line, which need not have a box."""
    match = _WRITTEN_DATE().search(without_obsidian_ending(line.rstrip()))
    if match is None:
        return None
    return match["date"]


def end_of_box(line: str, box: Box) -> int:
    """The column after the closing bracket."""
    if not BOX().match(line, box.column) and (loose := loose_box_on(line)):
        return loose.end("box")
    return line.index("]", box.column) + 1


def _candidate(item: "ListItem") -> Candidate:
    return Candidate(
        name=item.text,
        line=item.box.line,
        end=item.end,
        box=item.box,
        parent_line=item.parent_line,
        nests_by_id=item.parent_line is None,
        is_optional=item.is_optional,
        mark=item.mark,
        caption=item.caption,
        may_be_an_example=item.looks_like_code,
        may_be_a_criterion=item.tag is not None and item.tag not in _TAGS_AROUND_TASKS,
    )


def _box_on(line: str) -> re.Match[str] | None:
    opening = _BEFORE_A_BOX().match(line)
    return (opening and BOX().match(line, opening.end())) or loose_box_on(line)


def _box_at(text: str, box: Box) -> re.Match[str] | None:
    return BOX().match(text, box.column) or loose_box_on(text)


def _new_mark(old: re.Match[str], ticked: bool, usual: list[str], date: str | None) -> str:
    """The plan's own, if all of its boxes agree on one."""
    own = usual[0] if len(set(usual)) == 1 else ""
    if is_a_bare_symbol(old) and ticked and not date:
        return "☑"  # Undated, a ✅ would no longer read as a box.
    if is_a_bare_symbol(old):
        return own if own and loose_box_on(f"{own} x") else other_symbol(old["mark"], done=ticked)
    if not ticked:
        return OPEN_MARK
    is_usual = "optional" in old.re.groupindex
    return own if own and is_usual and own == own.strip() else DONE_MARK


def _split_at_date(line: str) -> tuple[str, str, str]:
    """Like `str.partition`, at the place for a date. The middle is empty if no date is there.

    A `(completed …)` anywhere else is part of the author's words.
    """
    end = _end_of_text(line)
    start = end
    if date := final_date(line[:end]):
        start = date.start()
    return line[:start], line[start:end], line[end:]


def _spaced(date: str | None) -> str:
    if not date:
        return ""
    return f" {completed_on(date)}"


def _is_blank(text: str) -> bool:
    return not text.strip(" \t\r\n>")


def _end_of_text(line: str) -> int:
    """Where a date belongs: before trailing space, Obsidian's ending, or a comment left open."""
    comment_start = line.rfind("<!--")
    is_unclosed = comment_start > line.rfind("-->")
    if is_unclosed and "`" not in line[comment_start:]:
        line = line[:comment_start]
    return len(without_obsidian_ending(line.rstrip()))
