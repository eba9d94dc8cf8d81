"""Finding the conflict markers that a merge has left in a file."""

from plansync.fences import fenced_lines
from plansync.text import split_lines


def unresolved_conflicts(new: bytes | None, old: bytes | None) -> list[int]:
    """The line on which each conflict begins, counting from 1."""
    if not new or b"<<<<<<<" not in new:
        return []
    from plansync.merge.conflicts import hunks

    text = new.decode("utf-8", "replace")
    fenced = fenced_lines(split_lines(text))
    lines = []
    for hunk in hunks(text):
        is_an_example = hunk.line in fenced and _was_there_before("".join(hunk.raw), old)
        if not is_an_example:
            lines.append(hunk.line + 1)
    return lines


def _was_there_before(conflict: str, old: bytes | None) -> bool:
    """A real merge can leave its markers inside a code block too, but then they are new."""
    if old is None:
        return True
    return conflict.replace("\r", "") in old.decode("utf-8", "replace").replace("\r", "")
