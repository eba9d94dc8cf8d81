"""The git merge driver. Git passes one file's three versions, and takes the outcome from ours."""

from plansync.errors import InvalidInput
from plansync.merge import conflicts, logs, plans, state
from plansync.storage.layout import Layout
from plansync.text import decode


def merge(layout: Layout, path: str, versions: list[bytes], marker_size: int) -> tuple[bytes, bool]:
    """`versions` are base, ours and theirs; `path` is relative to the project root."""
    if path.startswith(layout.logs + "/") and not path.endswith(".md"):
        joined = logs.union(path, *versions[1:])
        if joined is not None or path.endswith(".gz"):
            return joined or versions[1], joined is not None
    try:
        (base, _), (ours, encoding), (theirs, _) = (decode(data, path) for data in versions)
    except InvalidInput:
        return versions[1], False
    if path == layout.state_file:
        merged, is_clean = state.merge(base, ours, theirs, layout.logs, marker_size)
    elif path.startswith(layout.logs + "/"):
        merged, is_clean = conflicts.merge_lines(base, ours, theirs, marker_size)
    else:
        merged, is_clean = plans.merge(base, ours, theirs, marker_size)
    return encoding.encode(merged), is_clean
