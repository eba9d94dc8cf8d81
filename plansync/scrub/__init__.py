"""Replacing secrets with `[REDACTED]`. Every pattern takes time linear in the text."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from plansync.errors import UsageError
from plansync.scrub.assignments import scrub_assignments
from plansync.scrub.names import FLAGS, SECRET_WORDS, looks_random, secrecy_of
from plansync.scrub.shapes import IN_CONTEXT, KEY_SHAPES, REDACTED
from plansync.text import COLOUR_CODES


class Scrubber:
    """The built-in patterns plus the owner's own."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._own = []
        for source in patterns:
            try:
                self._own.append(re.compile(source))
            except (re.error, OverflowError, RecursionError) as error:
                raise UsageError(
                    f"{source!r} in scrub_patterns or --scrub is not a regular expression: {error}."
                ) from error

    def shapes(self, text: str) -> str:
        """Remove only what is a secret by its shape."""
        lower = text.lower()
        for hints, shape in KEY_SHAPES:
            if any(hint in lower for hint in hints):
                text = shape().sub(REDACTED, text)
        return text

    def keys(self, text: str) -> str:
        """Remove key shapes and the owner's patterns. For text that comes from a plan."""
        text = self.shapes(text)
        for own in self._own:
            parts = text.split(REDACTED)  # So that scrubbing twice equals scrubbing once.
            text = REDACTED.join(
                own.sub(lambda m: REDACTED if m[0] else "", part) for part in parts
            )
        return text

    def text(self, text: str) -> str:
        if "\x1b" in text:
            # Colour codes can split a name from its value. They go only where they hide a secret.
            plain = COLOUR_CODES().sub("", text)
            if (clean := self._plain_text(plain)) != plain:
                return clean
        return self._plain_text(text)

    def data(self, value: Any, secret: bool = False) -> Any:
        """A copy of JSON-like data with every string scrubbed, keys included."""
        if isinstance(value, dict):
            clean: dict[str, Any] = {}
            for key, item in value.items():
                name = self.text(key)
                name += f" {len(clean)}" if name in clean else ""
                clean[name] = self.data(item, secret or _holds_a_secret(value, key))
            return clean
        if isinstance(value, list | tuple):
            return [
                self.data(item, secret or flag in FLAGS)
                for flag, item in zip([None, *value], value, strict=False)
            ]
        if secret and value not in (None, "") and not isinstance(value, bool):
            return REDACTED
        return self.text(value) if isinstance(value, str) else value

    def source(self, text: str, data: Any) -> str:
        """The text that `data` was read from, less the data's secrets, however they were laid out."""
        text = self.text(text)
        for word in islice(_secrets_in(data), 200):
            text = text.replace(word, REDACTED)
        return text

    def _plain_text(self, text: str) -> str:
        text = self.keys(text)
        lower = text.lower()
        for hints, shape in IN_CONTEXT:
            if any(hint in lower for hint in hints):
                text = shape().sub(rf"\1{REDACTED}", text)
        return scrub_assignments(text) if any(word in lower for word in SECRET_WORDS) else text


def _holds_a_secret(fields: dict[str, Any], key: str) -> bool:
    if key.lower() == "key":
        return isinstance(fields[key], str) and looks_random(fields[key])
    if key == "value" and isinstance(fields.get("name"), str):
        return secrecy_of(fields["name"]) == "sure"
    return secrecy_of(key) is not None


def _secrets_in(value: Any, secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _secrets_in(item, secret or _holds_a_secret(value, key))
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, secret)
    elif secret and isinstance(value, str):
        yield from (word for word in value.split() if len(word) > 3 and word not in REDACTED)
