"""The commit in which a record landed. A record cannot name it, being a part of it."""

from collections.abc import Sequence

from plansync.core.git import FATAL, Repository
from plansync.records.rows import Row
from plansync.storage.layout import Layout

_EVERYWHERE = ("--branches", "--remotes", "--glob=refs/plansync/work-*")


def commits_of(layout: Layout, rows: Sequence[Row]) -> dict[str, str]:
    """By the record's id. One that is not committed has none."""
    git = Repository.around(layout.root)
    wanted = {f"{layout.executions}/{row.file}": row.id for row in rows}
    found: dict[str, str] = {}
    for tips in (("HEAD",), _EVERYWHERE):
        if not (git and wanted):
            break
        days = {git.pathspec(path.rpartition("/")[0]) for path in wanted}
        log = ("log", *tips, "--diff-filter=A", "--no-renames", "--name-only", "-z")
        for commit in git.text(*log, "--format=%x01%H", "--", *days, allow=[FATAL]).split("\1"):
            commit, *paths = commit.split("\0")
            for path in paths:
                if record := wanted.pop(path.lstrip("\n").removeprefix(git.prefix), None):
                    found[record] = commit
    return found
