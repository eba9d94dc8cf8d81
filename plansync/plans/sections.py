"""What the name of a section says about the boxes in it."""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache

from plansync.text import pattern, vocabulary
from plansync.words import Words

_PARENTHESIS = pattern(r"\([^()]*\)|\[[^\[\]]*\]")
_WORD = pattern(r"(?<![\w.])[^\W\d_]+(?![^\W_])")  # Neither "v2" nor the letter in "3b".
_BETWEEN_TWO_NAMES = pattern(r"[/&,]|\band\b")
_PHASE = pattern(r"\W*+(?P<name>phase\b.*)", re.IGNORECASE)
_NUMBERED = pattern(
    r"""
    [^\w#]*+
    (?P<name>
        \d{1,3} (?: (?: \. \d{1,3} )+ \.? | [.):] | [ ] [-—–] )  # "1.", "1.2", not "3 things"
        [ ] \S .*
    )
    """,
    re.VERBOSE,
)

# These may stand beside a section's name, and do not change it.
_GENERAL_NOUNS = vocabulary(
    """
    phase work task tasks item items idea ideas feature features enhancement enhancements
    improvement improvements
    """
)
_NOUNS_FOR_CHECKS = vocabulary("checklist")
_NOUNS_FOR_MARKS = vocabulary("status task progress checkbox symbol symbols marks markers to the")

_NAMES_OF_A_LEGEND = ("legend", "key")


class Role(Enum):
    WORK = auto()
    LATER = auto()
    SKIPPED = auto()
    CLOSING = auto()
    LEGEND = auto()


def role_of(name: str, words: Words) -> Role:
    """The whole name must fit: "🔮 7. Future work (v2)" does, and "Optional parameters" not."""
    name = _PARENTHESIS().sub(" ", name)
    if _is_called(name, words.later, _GENERAL_NOUNS):
        return Role.LATER
    if _is_called(name, words.closing, _NOUNS_FOR_CHECKS):
        return Role.CLOSING
    if _is_called(name, _NAMES_OF_A_LEGEND, _NOUNS_FOR_MARKS):
        return Role.LEGEND
    return Role.WORK


def phase_named(heading: str) -> str | None:
    match = _PHASE().match(heading)
    return match["name"] if match else None


def numbered_stage_named(heading: str) -> str | None:
    match = _NUMBERED().match(heading)
    return match["name"] if match else None


def _is_called(name: str, known_names: Sequence[str], nouns: frozenset[str]) -> bool:
    """Also if it joins several of them, as "Ideas / Later" does."""
    if _is_one_of(name, known_names, nouns):
        return True
    parts = _BETWEEN_TWO_NAMES().split(name)
    return len(parts) > 1 and all(_is_one_of(part, known_names, nouns) for part in parts)


def _is_one_of(name: str, known_names: Sequence[str], nouns: frozenset[str]) -> bool:
    given = _words_in(name)
    for known in map(_words_in_known_name, known_names):
        telling = [word for word in given if word in known or word not in nouns]
        if known and telling == known:
            return True
    return False


def _words_in(name: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    return _WORD().findall(plain)


_words_in_known_name = cache(_words_in)
