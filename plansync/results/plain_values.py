"""How YAML would read the value on one line: as the text that was typed, or as something else."""

import re

from plansync.text import pattern

_QUOTES = ('"', "'")
_SPECIAL_INSIDE = (": ", ":\t", " #", "\t#")
_SPECIAL_AT_THE_START = (*"`[]{}*@%!&|>#,", "- ", "? ")

_HASH_IN_A_WORD = pattern(r" #\d")
_ANCHOR = pattern(r"(?<!\S)&(?P<name>[\w-]++)")
_ALIAS = pattern(r"\*(?P<name>[\w-]++)")
_BLOCK_HEADER = pattern(
    r"""
    (?: [&!] \S*+ [ ]++ )*+  # Anchors and tags.
    [|>] [-+0-9]{0,2}        # Such as | or >-
    (?: [ \t]++ \# .*+ )?    # A comment.
    $
    """,
    re.VERBOSE,
)
_QUOTED = pattern(
    r"""
    " (?: [^"\\] | \\. )*+ "
  | ' (?: [^'] | '' )*+ '
    """,
    re.VERBOSE | re.DOTALL,
)
_INTENDED_COMMENT = pattern(
    r"""
    \# (?!\S)  # Nothing but a comment.
  | (?: ~ | null | true | false | -? [\d.]++ )
    [ \t]++ \# (?!\d)  # `3  # the third`, but not `3 #12 fixed`
    """,
    re.VERBOSE | re.IGNORECASE,
)


def anchors_in_use(text: str) -> set[str]:
    """The names that appear both as `&name` and as `*name`. Either alone is just text."""
    if "&" not in text:
        return set()
    return set(_ANCHOR().findall(text)) & set(_ALIAS().findall(text))


def value_follows_below(value: str) -> bool:
    """Whether the rest of a key's line is empty, a comment or an anchor."""
    if not value or value.startswith("# "):
        return True
    return value.startswith("&") and bool(_ANCHOR().fullmatch(value))


def is_cut_by_a_comment(value: str) -> bool:
    """Whether YAML would drop the end of a text such as `Fix issue #12 today`."""
    if value.startswith(("#", "|", ">", *_QUOTES)):
        return False
    return " #" in value and not _INTENDED_COMMENT().match(value)


def is_misread(value: str) -> bool:
    """For a field that need not hold text, and so may have a comment or a list in brackets."""
    if value.startswith(("[", "{", "|", ">", "&", "*", "!", "#", *_QUOTES)):
        return False
    before_comment, _, _ = value.partition(" # ")
    return ": " in before_comment or bool(_HASH_IN_A_WORD().search(before_comment))


def needs_quotes(value: str, anchors: set[str]) -> bool:
    if value.startswith(_QUOTES):
        return _goes_on_after_its_quotes(value)
    looks_special = (
        value.startswith(_SPECIAL_AT_THE_START)
        or value.endswith(":")
        or any(mark in value for mark in _SPECIAL_INSIDE)
    )
    return looks_special and not _is_meant_as_yaml(value, anchors)


def _goes_on_after_its_quotes(value: str) -> bool:
    """As in `"Save" does nothing`."""
    quoted = _QUOTED().match(value)
    if not quoted:
        return False
    rest = value[quoted.end() :].strip()
    return rest != "" and not rest.startswith("#")


def _is_meant_as_yaml(value: str, anchors: set[str]) -> bool:
    if value in ("[]", "{}") or value.startswith("!!"):
        return True
    if _BLOCK_HEADER().match(value):
        return True
    if value.startswith(("&", "*")):
        name, _, _ = value[1:].partition(" ")
        return name in anchors
    return "#" in value and bool(_INTENDED_COMMENT().match(value))
