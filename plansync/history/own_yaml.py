"""Reading records that are exactly as plansync wrote them, some twenty times faster than a YAML parser.

`log`, the HTML page and `sync` may read thousands. Anything else is left to the parser.
"""

import json
import re
from typing import Any

from plansync.yamlio import Bare, typed

_PLAIN = r"-?[A-Za-z0-9][A-Za-z0-9_./+-]*+(?: [A-Za-z0-9_./-]++)*+"
_QUOTED = r'"(?:[^"\\\t]|\\["\\nrt])*+"'
_SCALAR = re.compile(rf"{_PLAIN}|{_QUOTED}|\[\]|\{{\}}")
_KEY = re.compile(r'(?:([A-Za-z][A-Za-z0-9_]{0,99}+)|"([a-z0-9_]{1,99}+)"):(?: (.+))?')


def read(text: str) -> Any:
    """None unless `text` is in the form that `yamlio.write` gives to ordinary data."""
    lines = text.split("\n")
    if lines[0] != "---" or lines[-1] or not "".join(lines).replace("\t", "").isprintable():
        return None
    lines = lines[
        :0:-1
    ]  # Reversed, so that reading a line is a pop; the empty last one ends every block.
    try:
        value = _block(lines, 0)
    except (ValueError, IndexError, RecursionError):
        return None
    return value if len(lines) == 1 else None


def _block(lines: list[str], indent: int) -> Any:
    margin = " " * indent
    if lines[-1].startswith(margin + "- "):
        items = []
        while lines[-1].startswith(margin + "- "):
            rest = lines.pop()[indent + 2 :]
            if _KEY.fullmatch(rest):
                lines.append(f"{margin}  {rest}")
                items.append(_block(lines, indent + 2))
            else:
                items.append(_scalar(rest, lines, indent))
        return items
    fields: dict[str, Any] = {}
    while lines[-1].startswith(margin) and (found := _KEY.fullmatch(lines[-1], indent)):
        lines.pop()
        if (key := found[1] or found[2]) in fields:
            raise ValueError(key)
        below = indent if lines[-1].startswith(margin + "- ") else indent + 2
        fields[key] = _scalar(found[3], lines, indent) if found[3] else _block(lines, below)
    if not fields:
        raise ValueError(lines[-1])
    return fields


def _scalar(text: str, lines: list[str], indent: int) -> Any:
    if _SCALAR.fullmatch(text):
        return json.loads(text) if text[0] in '"[{' else typed(Bare(text))
    margin, body = " " * (indent + 2), []
    while lines[-1].startswith(margin) or (not lines[-1] and len(lines) > 1):
        body.append(lines.pop()[len(margin) :])
    if text not in ("|", "|-") or not body[0][:1].strip() or not body[-1].strip():
        raise ValueError(text)
    return "\n".join(body) + "\n" * (text == "|")
