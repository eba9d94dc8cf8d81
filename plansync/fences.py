"""Markdown code fences. Everything that must tell a fence from text asks here."""

import re
from typing import NamedTuple

_FENCE_LINE = re.compile(
    r"""
    (?P<indent> \s*+ )
    (?P<marker>
        `{3,}+ (?! .*` )  # With another backtick on the line, this is a code span.
      | ~{3,}+
    )
    (?P<info> .* )
    """,
    re.VERBOSE,
)


class Fence(NamedTuple):
    """A line that opens or closes a code block, such as `~~~yaml`."""

    indent: str
    marker: str  # The backticks or tildes.
    info: str  # What follows the marker, without white space around it.

    def is_long_enough_to_close(self, opening: "Fence") -> bool:
        """Whether this has the opening's kind of marker, and at least as many of them."""
        return self.marker.startswith(opening.marker)

    def closes(self, opening: "Fence") -> bool:
        return self.is_long_enough_to_close(opening) and not self.info


def fence_on(line: str) -> Fence | None:
    match = _FENCE_LINE.match(line)
    if not match:
        return None
    return Fence(match["indent"], match["marker"], match["info"].strip())


def fenced_lines(lines: list[str]) -> set[int]:
    """The indexes of the lines in code blocks, fences included.

    A fence that never closes opens no block, so one stray fence cannot hide the rest of a file.
    """
    fenced: set[int] = set()
    opening = None
    first = 0
    for index, line in enumerate(lines):
        fence = fence_on(line)
        if fence is None:
            continue
        if opening is None:
            opening = fence
            first = index
        elif fence.closes(opening):
            fenced.update(range(first, index + 1))
            opening = None
    return fenced
