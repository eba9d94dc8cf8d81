"""Message content, which every transcript gives as a string or as a list of blocks."""

from typing import Any

from plansync.results.fields import MAX_NUMBER
from plansync.text import compact_json


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict):
        if isinstance(content.get("text"), str):
            return str(content["text"])
        kind = str(content.get("type"))
        return f"[{kind}]" if "image" in kind or kind == "document" else compact_json(content)
    return "" if content is None else str(content)


def number(value: Any) -> float:
    return value if type(value) in (int, float) and 0 <= value < MAX_NUMBER else 0
