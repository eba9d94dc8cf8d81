"""The two versions that `check` compares: a base commit, and the index or the work tree."""

import os
from collections.abc import Iterable, KeysView
from functools import cached_property

from plansync.errors import UsageError
from plansync.git.repository import Repository
from plansync.storage.layout import Layout
from plansync.text import one_line


class Versions:
    """Without a repository, or before the first commit, there is no base and every file is new."""

    def __init__(self, layout: Layout, *, staged: bool, since: str | None) -> None:
        self._layout, self.staged = layout, staged
        self._repository = repository = Repository.around(layout.root)
        if not repository and (staged or since):
            raise UsageError(
                "--staged and --since need a git repository. Run `plansync check` without them."
            )
        self.base = repository.commit(since or "HEAD") if repository else None
        if since and not self.base:
            raise UsageError(
                f"git knows no commit {one_line(since, 80)}. In a shallow clone, fetch it first."
            )
        if repository and since and self.base:  # What only REV has is not missing from this branch.
            self.base = (
                repository.text("merge-base", self.base, "HEAD", allow=[1, 128]) or self.base
            )
        self._changes = repository.changes(self.base, staged=staged) if repository else {}
        self._blobs: dict[str, bytes | None] = {}

    @cached_property
    def _ignored(self) -> set[str]:
        layout, day = self._layout, "2000-01-01"
        probes = {
            f"{layout.day(day)}/a.yaml": layout.executions,
            layout.state_file: layout.state_file,
        }
        probes |= {
            layout.summary(day): f"{layout.logs}/summary",
            layout.archive(day): f"{layout.logs}/archive",
        }
        return (
            {probes[path] for path in self._repository.ignored(probes)}
            if self._repository
            else set()
        )

    def is_ignored(self, path: str) -> bool:
        """For STATE.md, and for files in the executions, summary and archive folders."""
        return any(f"{path}/".startswith(ignored + "/") for ignored in self._ignored)

    @property
    def changed(self) -> KeysView[str]:
        """The tracked files that differ from the base."""
        return self._changes.keys()

    @cached_property
    def changed_logs(self) -> list[str]:
        layout = self._layout
        found = [path for path in self._changes if path.startswith(layout.logs + "/")]
        if self._repository and not self.staged:
            found += self._repository.files("--others", "--exclude-standard", under=[layout.logs])
        elif not self._repository:
            for folder, _, names in os.walk(layout.absolute(layout.logs)):
                found += [
                    os.path.relpath(f"{folder}/{name}", layout.root).replace(os.sep, "/")
                    for name in names
                ]
        return sorted(set(found))

    def fetch(self, paths: Iterable[str]) -> None:
        """Ask git for both versions of many files at once."""
        names = {
            name
            for path in paths
            for name in (self._old_name(path), self._staged_name(path))
            if name
        }
        if self._repository and (missing := sorted(names - self._blobs.keys())):
            self._blobs.update(zip(missing, self._repository.blobs(missing), strict=True))

    def old(self, path: str) -> bytes | None:
        self.fetch([path])
        return self._blobs.get(self._old_name(path))

    def new(self, path: str) -> bytes | None:
        """The file as it would be committed, or as it is on disk where git ignores it."""
        if not self.staged:
            return self._layout.read(path) if os.path.isfile(self._layout.absolute(path)) else None
        self.fetch([path])
        data = self._blobs.get(self._staged_name(path))
        return self._layout.read(path) if data is None and self.is_ignored(path) else data

    def on_other_branches(self, path: str) -> list[tuple[str, bytes]]:
        """A file's versions in the stash and on the latest branches that are not merged here."""
        if not (self._repository and self.base):
            return []
        options = (
            "--count=20",
            "--sort=-committerdate",
            "--no-merged=HEAD",
            "--format=%(refname:short)",
        )
        names = self._repository.text("for-each-ref", *options, "refs/heads", "refs/stash").split()
        found = self._repository.blobs(
            [f"{name}:{self._repository.prefix}{path}" for name in names]
        )
        return [(name, data) for name, data in zip(names, found, strict=True) if data]

    def _old_name(self, path: str) -> str:
        if path in self._changes:
            return self._changes[path][0] or ""
        return (
            f"{self.base}:{self._repository.prefix}{path}" if self.base and self._repository else ""
        )

    def _staged_name(self, path: str) -> str:
        # What has not changed is read from the base, which spares git from loading a large index again.
        if not self.staged:
            return ""
        return (self._changes[path][1] or "") if path in self._changes else self._old_name(path)
