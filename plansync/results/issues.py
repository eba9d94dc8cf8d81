"""Normalising warnings, errors, messages and suggested fixes, for results and step responses alike."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from plansync.results import keywords
from plansync.results.fields import Fields, Reader
from plansync.yamlio import Path


def readers(fields: Fields) -> dict[str, Reader]:
    def item(main: str, others: Mapping[str, Reader], *, classify: bool = False) -> Reader:
        def read(value: Any, path: Path) -> dict[str, Any] | None:
            value = {main: value} if isinstance(value, str) else value
            found = fields.mapping(value, path, {main: fields.text, **others}, {"message": main})
            if found is not None and not (found.get(main) or "").strip():
                fields.error(
                    "missing-field", path, f"{{field}} has no {main}.", f"Give it a {main}."
                )
                return None
            if found and classify:
                found["severity"] = found.get("severity") or severity_of(found[main])
                found["category"] = (found.get("category") or "").strip().lower() or category_of(
                    found[main]
                )
            return found

        return fields.list_of(read)

    def severity(value: Any, path: Path) -> Any:
        usual = {"critical": "high", "fatal": "high", "info": "low"}.get(str(value).strip().lower())
        return usual or fields.choice(*reversed(keywords.SEVERITY))(value, path)

    issue = item(
        "text",
        {"severity": severity, "category": fields.text, "suggested_fix": fields.text},
        classify=True,
    )
    return {
        "warnings": issue,
        "errors": issue,
        "messages": item("text", {"category": fields.text}),
        "suggested_fixes": item("description", {"command": fields.text, "file": fields.text}),
        "warning_analysis": fields.prose,
        "error_analysis": fields.prose,
    }


def severity_of(text: str) -> str:
    return _detect(text, keywords.SEVERITY) or "medium"


def category_of(text: str) -> str:
    return _detect(text, keywords.CATEGORY) or "other"


def _detect(text: str, table: Mapping[str, tuple[str, str]]) -> str | None:
    lower = text.lower()
    return next(
        (
            name
            for tier in (0, 1)
            for name, rules in table.items()
            if _compiled(rules[tier]).search(lower)
        ),
        None,
    )


@cache
def _compiled(rules: str) -> re.Pattern[str]:
    phrases = [" ".join(f"(?:{part})" for part in rule.split(" > ")) for rule in rules.split(", ")]
    return re.compile(
        r"\b(?:" + "|".join(phrases).replace("*", r"\w*").replace(" ", r"\s++") + r")\b"
    )
