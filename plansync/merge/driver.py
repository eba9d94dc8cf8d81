"""The git merge driver. Git passes one file's three versions, and takes the outcome from ours."""

import os

from plansync import config
from plansync.errors import InvalidInput
from plansync.merge import conflicts, logs, plans, state
from plansync.storage import files
from plansync.storage.layout import Layout
from plansync.text import decode

# Not 1: Python exits with that when it cannot start plansync, and git's own merge must then take over.
CONFLICT_EXIT_CODE = 9


def merge_files(base: str, ours: str, theirs: str, marker_size: int, path: str) -> bool:
    """Leave the outcome in the file `ours`, and say whether it is clean. `path` names the merged file."""
    folder = os.path.dirname(absolute := os.path.join(os.path.realpath("."), path))
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    root = config.find_root(folder)
    versions = [files.read(name) or b"" for name in (base, ours, theirs)]
    relative = os.path.relpath(absolute, root).replace(os.sep, "/")
    merged, is_clean = merge(Layout(root, config.load(root)), relative, versions, marker_size)
    files.write_output(ours, merged)
    return is_clean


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
        merged, is_clean = conflicts.merge_lines((base, ours, theirs), marker_size)
    else:
        merged, is_clean = plans.merge(base, ours, theirs, marker_size)
    return encoding.encode(merged), is_clean
