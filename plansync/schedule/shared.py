"""What all worktrees of a repository share: claims, and a short note of each recent record.

It lives in git's common folder. Without git, or where that folder is read-only, it is private.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from plansync.git import locate
from plansync.history.rows import Row
from plansync.plans.model import Identity
from plansync.storage import files
from plansync.storage.layout import Layout
from plansync.text import compact_json, digest, utf8

_MAX_NOTES_BYTES = 2 * 1024 * 1024
_FORGET_AFTER = 30 * 86400


class Claim(NamedTuple):
    plan: str
    task: Identity
    executor: str
    expires: float
    after: int  # The sequence of the task's latest record. Any later record ends the claim.
    released: bool = False


class Remote(NamedTuple):
    """A record that was written in another worktree."""

    row: Row
    worktree: str | None  # None once that worktree is removed.
    error: str
    output: str


class Shared:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._checkout = layout, locate.checkout_of(layout.root)
        if self._checkout and not os.access(self._checkout.common_dir, os.W_OK):
            self._checkout = None
        self.folder = f"{layout.private}/shared"
        if self._checkout:
            project = digest(os.path.relpath(layout.root, self._checkout.top))
            self.folder = os.path.join(self._checkout.common_dir, "plansync", project)

    def claims(self) -> list[Claim]:
        with suppress(OSError, ValueError, TypeError):
            stored = json.loads(files.read(f"{self.folder}/claims.json") or b"[]")
            return [Claim(plan, Identity(*task), *rest) for plan, task, *rest in stored]
        return []

    @contextmanager
    def locked(self, timeout: float) -> Iterator[None]:
        from plansync.storage.lock import exclusive

        files.make_folder(self.folder)
        with exclusive(f"{self.folder}/lock", timeout):
            yield

    def save_claims(self, claims: list[Claim]) -> None:
        files.write(f"{self.folder}/claims.json", utf8(compact_json(claims)), self.folder)

    def publish(self, row: Row, error: str, output: str) -> None:
        """Tell the other worktrees. Each writes only its own file, under its own lock."""
        if not self._checkout:
            return
        mark = os.path.join(self._checkout.git_dir, "plansync-id")
        if not (name := _token(self._checkout.git_dir)):
            # A token, not a path: a new worktree in a removed one's place is another worktree.
            files.write(mark, (name := files.unique()).encode(), self.folder)
        files.make_folder(self.folder)
        path = f"{self.folder}/{name}.jsonl"
        files.append(path, utf8("\n" + compact_json([row.compact(), error[:2000], output[-2000:]])))
        if os.path.getsize(path) > _MAX_NOTES_BYTES:
            files.write(path, (files.read(path) or b"")[-_MAX_NOTES_BYTES // 2 :], self.folder)

    def remote(self) -> list[Remote]:
        if not self._checkout:
            return []
        own = _token(self._checkout.git_dir)
        names = [
            name[:-6]
            for name in files.names(self.folder)
            if name.endswith(".jsonl") and name[:-6] != own
        ]
        live = (
            {_token(git): work for git, work in locate.worktrees(self._checkout.common_dir).items()}
            if names
            else {}
        )
        found = []
        for name in names:
            path = f"{self.folder}/{name}.jsonl"
            with suppress(OSError):
                if name in live or os.path.getmtime(path) > time.time() - _FORGET_AFTER:
                    found += [
                        Remote(row, live.get(name), error, output)
                        for row, error, output in _notes(path)
                    ]
        return found


def _token(git_dir: str) -> str:
    with suppress(OSError):
        return (files.read(os.path.join(git_dir, "plansync-id")) or b"").decode("ascii", "ignore")
    return ""


def _notes(path: str) -> Iterator[tuple[Row, Any, Any]]:
    for line in (files.read(path) or b"").split(b"\n"):
        with suppress(ValueError, TypeError, AttributeError):  # A line may be cut short.
            row, error, output = json.loads(line)
            yield Row.expand(row), error, output
