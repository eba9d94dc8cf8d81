"""Guessing the severity and category of a reported warning or error from its words."""

import re
from collections.abc import Mapping
from functools import cache

from plansync.results.keywords import CATEGORIES, SEVERITIES, Keywords
from plansync.text import JsonObject


def classify(issue: JsonObject) -> None:
    """Give an issue the severity and category that its sender left out."""
    text = issue["text"]
    if not issue.get("severity"):
        issue["severity"] = severity_of(text)
    category = issue.get("category") or ""
    issue["category"] = category.strip().lower() or category_of(text)


def severity_of(text: str) -> str:
    return _first_label(text.lower(), SEVERITIES) or "medium"


def category_of(text: str) -> str:
    return _first_label(text.lower(), CATEGORIES) or "other"


def _first_label(text: str, table: Mapping[str, Keywords]) -> str | None:
    for label, keywords in table.items():
        if _any_of(keywords.narrow).search(text):
            return label
    for label, keywords in table.items():
        if _any_of(keywords.broad).search(text):
            return label
    return None


@cache
def _any_of(phrases: str) -> re.Pattern[str]:
    alternatives = "|".join(_phrase_pattern(phrase) for phrase in phrases.split(", "))
    return re.compile(rf"\b(?:{alternatives})\b")


def _phrase_pattern(phrase: str) -> str:
    """Translate the notation that `keywords` describes into a regular expression."""
    parts = [f"(?:{part})" for part in phrase.split(" > ")]
    return " ".join(parts).replace("*", r"\w*").replace(" ", r"\s++")
