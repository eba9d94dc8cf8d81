"""Files as git stores them, and commits made from them without a worktree.

Paths are from the top of the repository.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct

from plansync.core import files
from plansync.core.git import Repository
from plansync.work.run import NO_HOOKS, nul_separated


class Entry(Struct, frozen=True):
    """For a file that is absent, both are zeros."""

    mode: str
    object_id: str

    @property
    def exists(self) -> bool:
        return self.mode != "000000"

    @property
    def is_a_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_a_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_a_repository(self) -> bool:
        return self.mode == "160000"


class Difference(Struct, frozen=True):
    old: Entry
    new: Entry


def differences(git: Repository, old: str, new: str) -> dict[str, Difference]:
    diff = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none")
    fields = git.text(*diff, old, new).split("\0")[:-1]
    found = {}
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _status = summary.lstrip(":").split()
        found[path] = Difference(Entry(old_mode, old_id), Entry(new_mode, new_id))
    return found


@contextmanager
def with_an_index(
    git: Repository, folder: str, base: str | None, entries: Mapping[str, Entry]
) -> Iterator[Repository]:
    """A git with a passing index, in `folder`, that holds `base` and then `entries`."""
    index = os.path.join(folder, f"index-{files.unique()}")
    apart = git.with_variables(GIT_INDEX_FILE=index)
    lines = (f"{entry.mode} {entry.object_id}\t{path}" for path, entry in entries.items())
    try:
        if base:
            apart.run(*NO_HOOKS, "read-tree", base)
        apart.run(*NO_HOOKS, "update-index", "-z", "--index-info", feed=nul_separated(lines))
        yield apart
    finally:
        files.discard(index)


def commit_on(
    git: Repository, folder: str, base: str, entries: Mapping[str, Entry], message: str = "Change"
) -> str:
    """A commit that changes just these. It is unsigned, so it is not for a branch."""
    with with_an_index(git, folder, base, entries) as apart:
        tree = apart.text("write-tree")
    return git.text("commit-tree", "--no-gpg-sign", "-p", base, "-m", message, tree)
