"""From one document's text to a tree of values, within the limits."""

import json
import re
from typing import Any

from plansync import yamlio
from plansync.errors import InvalidInput, Note
from plansync.results.document import MAX_BYTES, Document
from plansync.results.repair import repair
from plansync.yamlio import Bare, Tree


def load(document: Document) -> tuple[Tree, list[Note]]:
    """The tree, and a warning for each repair that it needed."""
    warnings = [document.warning] if document.warning else []
    if document.text.lstrip().startswith(("{", "[")) and (tree := _json(document)):
        return tree, warnings
    text, repairs = repair(document.text, document.line)
    try:
        return yamlio.read(text, max_size=MAX_BYTES, first_line=document.line), warnings + repairs
    except InvalidInput as error:
        if error.note.code == "syntax" and re.search(r"^[A-Za-z][\w',]*+[ .!]++\w", text, re.M):
            error.note = error.note._replace(
                fix="If there is prose around the result, put it in a ``` fence."
            )
        raise


def _json(document: Document) -> Tree | None:
    """JSON is almost YAML, but YAML misreads its surrogate pairs and tabs, and is a hundred times slower."""
    duplicates: list[Note] = []

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        items: dict[str, Any] = {}
        for key, value in pairs:
            if key in items:
                duplicates.append(yamlio.duplicate_key(key, document.line))
            items[key] = value
        return items

    try:
        value = json.loads(
            document.text,
            object_pairs_hook=mapping,
            parse_int=Bare,
            parse_float=Bare,
            parse_constant=Bare,
            strict=False,
        )
    except RecursionError:
        raise yamlio.too_deep() from None
    except ValueError:
        return None
    _check_limits(value)
    lines: dict[yamlio.Path, int] = {}
    for key in list(value)[:100] if isinstance(value, dict) else ():
        lines[key,] = document.line + document.text.count(
            "\n", 0, max(0, document.text.find(f'"{key}"'))
        )
    return Tree(value, lines, duplicates)


def _check_limits(value: Any) -> None:
    level, values = [value], 1
    for _ in range(yamlio.MAX_DEPTH):
        level = [
            item
            for parent in level
            if isinstance(parent, dict | list)
            for item in ([*parent, *parent.values()] if isinstance(parent, dict) else parent)
        ]
        if (values := values + len(level)) > yamlio.MAX_VALUES:
            raise yamlio.too_many()
    if any(isinstance(item, dict | list) for item in level):
        raise yamlio.too_deep()


def mapping_of(tree: Tree, line: int) -> dict[str, Any]:
    if not isinstance(tree.value, dict):
        found = "a list" if isinstance(tree.value, list) else "plain text"
        raise InvalidInput(
            f"Expected fields such as `status: success`, but found {found}. "
            "Send YAML or JSON; separate several results with `---` lines.",
            code="not-a-result",
            line=line,
        )
    return tree.value
