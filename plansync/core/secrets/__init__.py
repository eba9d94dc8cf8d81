"""Replacing secrets with `[REDACTED]`. Every pattern takes time linear in the text."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from plansync.core.data import JsonObject
from plansync.core.errors import UsageError
from plansync.core.secrets.assignments import (
    SECRET_FLAGS,
    Secrecy,
    looks_random,
    scrub_assignments,
    secrecy_of,
)
from plansync.core.secrets.known import known_secrets
from plansync.core.secrets.shapes import REDACTED, scrub_in_context, scrub_key_shapes
from plansync.core.text import COLOUR_CODES

_MAX_SECRET_WORDS = 200  # Each one costs a pass over the source.
_SHORTEST_SECRET_WORD = 4


class Scrubber:
    """The built-in patterns plus the owner's own."""

    def __init__(self, patterns: Sequence[str] = (), folders: Sequence[str] = ()) -> None:
        """The `.env` files of `folders` hold secrets too."""
        self._folders = folders
        self._owners_patterns = [_compile(source) for source in patterns]

    def shapes(self, text: str) -> str:
        """Remove only what is a secret by its shape, such as `ghp_…`."""
        return scrub_key_shapes(text)

    def keys(self, text: str) -> str:
        """Remove key shapes and the owner's patterns. For text that comes from a plan."""
        text = scrub_key_shapes(text)
        for owners_pattern in self._owners_patterns:
            text = _scrub_matches(owners_pattern, text)
        return text

    def text(self, text: str) -> str:
        """Remove every kind of secret."""
        if "\x1b" in text:
            # Colour codes can split a name from its value. They go only where they hide a secret.
            uncoloured = COLOUR_CODES().sub("", text)
            clean = self._scrub(uncoloured)
            if clean != uncoloured:
                return clean
        return self._scrub(text)

    def data(self, value: Any, secret: bool = False) -> Any:
        """A copy of JSON-like data with every string scrubbed, keys included.

        Whatever stands under a name such as `password` is `secret`, and goes whole.
        """
        if isinstance(value, dict):
            clean: JsonObject = {}
            for key, item in value.items():
                clean_key = self.text(key)
                if clean_key in clean:  # Two secret keys must not become one.
                    clean_key += f" {len(clean)}"
                clean[clean_key] = self.data(item, secret or _holds_a_secret(value, key))
            return clean
        if isinstance(value, list | tuple):
            return self._items(value, secret)
        if secret and _could_be_a_secret(value):
            return REDACTED
        if isinstance(value, str):
            return self.text(value)
        return value

    def source(self, text: str, data: Any) -> str:
        """The text that `data` was read from, less the data's secrets in any layout."""
        clean_data = self.data(data)
        words = {word for secret in _removed(data, clean_data) for word in secret.split()}
        words = set(filter(_is_worth_replacing, words))
        if len(words) > _MAX_SECRET_WORDS or not all(word in text for word in words):
            return json.dumps(clean_data, indent=2)  # Escapes may hide a secret in the text.
        text = self.text(text)
        for word in sorted(words, key=len, reverse=True):
            text = text.replace(word, REDACTED)
        return text

    def found_in(self, code: str, *, is_an_env_file: bool) -> set[str]:
        """In other code, a name proves nothing: tests are full of `password="test"`."""
        found = {secret for secret in self._known if secret in code}
        found.update(_removed(code, self.keys(code)))
        if is_an_env_file:
            found.update(filter(looks_random, _removed(code, self.text(code))))
        return set(filter(None, found))

    @cached_property
    def _known(self) -> list[str]:
        return known_secrets(self._folders)

    def _scrub(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, REDACTED)
        text = self.keys(text)
        text = scrub_in_context(text)
        return scrub_assignments(text)

    def _items(self, items: Sequence[Any], secret: bool) -> list[Any]:
        """A list may be a command line, such as ["--password", "hunter2"]."""
        clean = []
        follows_flag = False
        for item in items:
            clean.append(self.data(item, secret or follows_flag))
            follows_flag = item in SECRET_FLAGS
        return clean


def _compile(source: str) -> re.Pattern[str]:
    try:
        return re.compile(source)
    except (re.error, OverflowError, RecursionError) as error:
        message = f"{source!r} in scrub_patterns or --scrub is not a regular expression: {error}."
        raise UsageError(message) from error


def _scrub_matches(owners_pattern: re.Pattern[str], text: str) -> str:
    parts = text.split(REDACTED)  # So that scrubbing twice equals scrubbing once.
    return REDACTED.join(owners_pattern.sub(_redact_unless_empty, part) for part in parts)


def _redact_unless_empty(match: re.Match[str]) -> str:
    return REDACTED if match.group() else ""


def _could_be_a_secret(value: Any) -> bool:
    return value not in (None, "") and not isinstance(value, bool)


def _holds_a_secret(mapping: JsonObject, key: str) -> bool:
    if secrecy_of(key) is Secrecy.BY_VALUE:
        value = mapping[key]
        return isinstance(value, str) and looks_random(value)
    name = mapping.get("name")
    if key == "value" and isinstance(name, str):  # As in {name: DB_PASSWORD, value: hunter2}.
        return secrecy_of(name) is Secrecy.SURE
    return secrecy_of(key) is not None


def _is_worth_replacing(word: str) -> bool:
    return len(word) >= _SHORTEST_SECRET_WORD and word not in REDACTED


def _removed(value: Any, clean: Any) -> Iterator[str]:
    """What scrubbing took out of `value` to leave `clean`."""
    if isinstance(value, dict):
        yield from _removed(list(value.items()), list(clean.items()))
    elif isinstance(value, list | tuple):
        for item, clean_item in zip(value, clean, strict=True):
            yield from _removed(item, clean_item)
    elif value != clean:
        yield from _gaps_between(clean.split(REDACTED), COLOUR_CODES().sub("", str(value)))


def _gaps_between(kept: list[str], text: str) -> Iterator[str]:
    first, *middle, last = kept if len(kept) > 1 else ("", "")
    rest = text.removeprefix(first).removesuffix(last)
    for piece in filter(None, middle):
        gap, _, rest = rest.partition(piece)
        yield gap
    yield rest
