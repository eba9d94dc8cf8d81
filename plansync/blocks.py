"""Blocks that plansync owns inside a user's file, between two marker lines."""

import re
from typing import NamedTuple

from plansync.errors import InvalidInput
from plansync.text import newline_of, split_lines

_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,}+)(.*)")


class Markers(NamedTuple):
    begin: str
    end: str

    def spans(self, lines: list[str]) -> list[tuple[int, int]]:
        """The first and last line of each block. Markers quoted as code do not count."""
        found: list[tuple[int, int]] = []
        fence, start = "", None
        before_fence: tuple[int | None, int] = (None, 0)
        for number, line in enumerate(lines):
            mark = _FENCE.match(line)
            if mark and not fence:
                fence, before_fence = mark[1], (start, len(found))
            elif mark and mark[1].startswith(fence) and not mark[2].strip():
                fence, start = "", before_fence[0]
                del found[before_fence[1] :]
            elif line.startswith(("    ", "\t")):
                continue
            elif line.strip() == self.begin:
                # A begin marker that lost its end must not claim the user's text below it.
                start = number
            elif line.strip() == self.end and start is not None:
                found.append((start, number))
                start = None
        return found

    def read(self, text: str) -> str | None:
        """The body of the first block, with LF endings."""
        lines = split_lines(text)
        for first, last in self.spans(lines):
            return "".join(line.rstrip("\r\n") + "\n" for line in lines[first + 1 : last])
        return None

    def write(self, text: str, body: str, *, despite_conflicts: bool = False) -> str:
        """`text` with exactly one block holding `body`: in the old one's place, or at the end."""
        lines, newline = split_lines(text), newline_of(text)
        block = f"{self.begin}\n{body}{self.end}".replace("\n", newline)
        spans = self.spans(lines)
        if not spans:
            return text + gap(text) + block + newline
        if not despite_conflicts and _is_conflicted(lines, spans):
            raise InvalidInput(
                "it has conflict markers. Run `plansync sync`, then resolve any that are left."
            )
        for first, last in reversed(spans[1:]):
            del lines[first : last + 1]
        first, last = spans[0]
        lines[first : last + 1] = [block + lines[last][len(lines[last].rstrip("\r\n")) :]]
        return "".join(lines)

    def remove(self, text: str) -> str:
        """`text` without its blocks, and without the blank line that `write` put before one."""
        lines = split_lines(text)
        for first, last in reversed(self.spans(lines)):
            spaced = first > 0 and not lines[first - 1].strip() and last == len(lines) - 1
            del lines[first - spaced : last + 1]
        return "".join(lines)


def gap(text: str) -> str:
    """What must follow `text` so that a new block starts after a blank line."""
    newline = newline_of(text)
    if not text:
        return ""
    return newline if text.endswith(("\n", "\r")) else newline * 2


def _is_conflicted(lines: list[str], spans: list[tuple[int, int]]) -> bool:
    """Whether rewriting the block could take a conflict marker, or one side's text, with it."""
    marks = [line[0] for line in lines[: spans[-1][1]] if line.startswith(("<<<<<<< ", ">>>>>>> "))]
    before = sum(line.startswith(("<<<<<<< ", ">>>>>>> ")) for line in lines[: spans[0][0]])
    return len(marks) > before or marks[-1:] == ["<"]
