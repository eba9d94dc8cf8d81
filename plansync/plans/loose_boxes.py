"""Boxes as people type or paste them: `-[ ]`, `\\[ \\]`, `• [ ]`, `- ☐`, `- ⬜`, `- **[ ]**`."""

import re

from plansync.core.text import pattern

_OPEN_SYMBOLS = "☐⬜🔲□"
_DONE_SYMBOLS = "☑☒✅✔"
_SYMBOL = rf"[{_OPEN_SYMBOLS}{_DONE_SYMBOLS}] \ufe0f?"
_BULLET = r"(?: [-*+•◦▪–—] | \d{1,9} [.)] | [a-z] [.)] )"

# The group `box` is all that stands between the bullet and the text.
_LOOSE_BOX = pattern(
    rf"""
    (?P<margin> [ \t>]*+ ) (?: {_BULLET} [ \t]* )??
    (?P<box>
        (?P<bold> \*\* )? (?P<bracket> \\? \[ )?
        (?P<mark> (?(bracket) [ xX] | {_SYMBOL} ) )
        (?(bracket) \\? \] ) (?(bold) \*\* )
    )
    [ \t]++ (?= \S )
    """,
    re.VERBOSE,
)
# Most plans have none, and so need no line tried.
_SIGN_OF_ONE = pattern(
    rf"""
    (?: ^ | (?<= \r ) ) [ \t>]*+
    (?: [-*+]? \[ [ xX] \] | (?: [•◦▪–—] | [a-z] [.)] ) [ \t]* \[
      | {_BULLET}? [ \t]* (?: \\ \[ | \*\* \[ | {_SYMBOL} ) )
    """,
    re.VERBOSE | re.MULTILINE,
)
_USUAL_BULLET = pattern(r"(?:[-*+]|\d{1,9}[.)])[ \t]+")


def loose_box_on(line: str) -> re.Match[str] | None:
    return _LOOSE_BOX().match(line)


def is_a_bare_symbol(box: re.Match[str]) -> bool:
    return "bracket" in box.re.groupindex and not box["bracket"]


def other_symbol(symbol: str, *, done: bool) -> str:
    if symbol[0] in "☐☑☒□":
        return "☑" if done else "☐"
    return "✅" if done else "⬜"


def as_markdown(lines: list[str]) -> dict[int, str]:
    """By their numbers, the lines that have a loose box, each as it would usually be written."""
    if not _SIGN_OF_ONE().search("".join(lines)):
        return {}
    found = (
        (number, loose_box_on(line))
        for number, line in enumerate(lines)
        if _SIGN_OF_ONE().match(line)
    )
    boxes = {number: box for number, box in found if box and not _is_a_caption(box)}
    # "- ✅ Fast" is praise, unless the plan also has such a box open, or one that plansync ticked.
    symbols = [box for box in boxes.values() if is_a_bare_symbol(box)]
    if not any(
        box["mark"][0] in _OPEN_SYMBOLS + "☑☒" or "(completed " in box.string for box in symbols
    ):
        boxes = {number: box for number, box in boxes.items() if not is_a_bare_symbol(box)}
    return {number: _usual_form_of(box) for number, box in boxes.items()}


def _is_a_caption(box: re.Match[str]) -> bool:
    """Such as `[x] Completed:` above a list."""
    has_a_bullet = box.start("box") > box.end("margin")
    return not has_a_bullet and box["mark"] in "xX" and box.string.rstrip(" *\r\n").endswith(":")


def _usual_form_of(box: re.Match[str]) -> str:
    line = box.string
    bullet = _USUAL_BULLET().match(line, box.end("margin"))
    mark = " " if box["mark"][0] in f" {_OPEN_SYMBOLS}" else "x"
    return f"{box['margin']}{bullet.group() if bullet else '- '}[{mark}] {line[box.end() :]}"
