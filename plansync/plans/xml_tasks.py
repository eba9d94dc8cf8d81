"""Finding `<task>` elements. They are rarely well-formed XML, so no XML parser can read them."""

import re
from typing import NamedTuple

_OPENING = re.compile(r"(?:^|(?<=>))[ \t]*+<task(\s[^<>]*+)?>", re.M | re.I)
_TAG_LINE = re.compile(r"[ \t]{0,200}+<")


class Element(NamedTuple):
    line: int
    end: int
    name: str
    id: str | None
    for_person: bool


def find(text: str) -> list[Element]:
    """The tasks of a plan whose hidden lines are blank and whose lines end in LF."""
    openings = _openings(text)
    found, line, counted = [], 0, 0
    for number, opening in enumerate(openings, 1):
        line += text.count("\n", counted, opening.start())
        counted = opening.start()
        stop = openings[number].start() if number < len(openings) else len(text)
        body = text[counted:stop].partition("</task>")[0]
        attributes = dict(
            re.findall(r"""(?<![\w-])(\w++)=["']((?<=")[^"]*+|[^']*+)""", opening[1] or "")
        )
        before, _, rest = body.partition("<action>")
        own = before + (rest.partition("</action>")[2] if "</action>" in rest else rest)
        name = (
            content(own, "name")
            or content(own, "title")
            or attributes.get("name")
            or attributes.get("title")
        )
        for_person = attributes.get("type", "").startswith("checkpoint")
        end = line + body.count("\n") + 1
        found.append(
            Element(
                line,
                end,
                (name or "").strip() or f"Task {number}",
                attributes.get("id"),
                for_person,
            )
        )
    return found


def _openings(text: str) -> list[re.Match[str]]:
    """Those on lines that start with a tag, outside code spans. Prose and boxes only talk about tasks."""
    found, line_start, seen, ticks = [], 0, 0, 0
    for opening in _OPENING.finditer(text):
        at = opening.start()
        if (newline := text.rfind("\n", seen, at)) >= 0:
            line_start, seen, ticks = newline + 1, newline + 1, 0
        ticks, seen = ticks + text.count("`", seen, at), at
        if _TAG_LINE.match(text, line_start) and not ticks % 2:
            found.append(opening)
    return found


def content(text: str, tag: str) -> str:
    """What the first `<tag>` holds; up to the end of its line if it is never closed."""
    inside, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    inside = (inside if closed else inside.partition("\n")[0]).strip()
    return (
        inside[9:-3].strip()
        if inside.startswith("<![CDATA[") and inside.endswith("]]>")
        else inside
    )
