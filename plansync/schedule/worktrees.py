"""What all worktrees of a repository share: claims, and the gist of each recent record.

It lives in git's common folder. Without git, or where that folder is read-only, it is private.
Format 1 stores both as lists, so only the functions that read and write them know the order.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from plansync.git import locate
from plansync.history.records import Record
from plansync.history.rows import Row, TaskAddress
from plansync.plans.model import Identity
from plansync.results.model import ResultStatus
from plansync.storage import files
from plansync.storage.layout import Layout
from plansync.text import compact_json, digest, utf8

FORGET_AFTER_SECONDS = 30 * 24 * 3600

_LOG_SUFFIX = ".jsonl"
_MAX_LOG_BYTES = 2 * 1024 * 1024
_MAX_FEEDBACK = 2000
# Names a worktree. Unlike a path, it tells a new worktree from a removed one in the same place.
_TOKEN_FILE = "plansync-id"


class Claim(NamedTuple):
    address: TaskAddress
    executor: str
    expires: float
    after: int  # The sequence of the task's latest record. Any later record ends the claim.
    is_released: bool = False


class SharedRecord(NamedTuple):
    """A record that was written in another worktree."""

    row: Row
    worktree: str | None  # None once that worktree is removed.
    error: str
    output: str


class Worktrees:
    def __init__(self, layout: Layout) -> None:
        self._checkout = None
        self._folder = f"{layout.private}/shared"
        checkout = locate.checkout_of(layout.root)
        if checkout and os.access(checkout.common_dir, os.W_OK):
            project = digest(os.path.relpath(layout.root, checkout.top))
            self._checkout = checkout
            self._folder = os.path.join(checkout.common_dir, "plansync", project)
        self._claims_file = f"{self._folder}/claims.json"

    @contextmanager
    def claims_locked(self, timeout: float) -> Iterator[None]:
        from plansync.storage.lock import exclusive

        files.make_folder(self._folder)
        with exclusive(f"{self._folder}/lock", timeout):
            yield

    def claims(self) -> list[Claim]:
        with suppress(OSError, ValueError, TypeError):
            stored = json.loads(files.read(self._claims_file) or b"[]")
            return [
                Claim(TaskAddress(plan, Identity(*task)), executor, expires, after, is_released)
                for plan, task, executor, expires, after, is_released in stored
            ]
        return []

    def save_claims(self, claims: list[Claim]) -> None:
        stored = [
            [address.plan, address.task, executor, expires, after, is_released]
            for address, executor, expires, after, is_released in claims
        ]
        files.write(self._claims_file, utf8(compact_json(stored)), self._folder)

    def share(self, record: Record, row: Row) -> None:
        """Tell the other worktrees. Each writes only to its own log, under its own lock."""
        if not self._checkout:
            return
        output = ""
        if row.status is ResultStatus.FAILURE:
            output = record.output[-_MAX_FEEDBACK:]
        line = compact_json([row.to_fields(), record.reason[:_MAX_FEEDBACK], output])
        files.make_folder(self._folder)
        log = self._log_of(self._own_token(self._checkout.git_dir))
        files.append(log, utf8(f"\n{line}"), max_bytes=_MAX_LOG_BYTES, scratch=self._folder)

    def shared_records(self) -> list[SharedRecord]:
        if not self._checkout:
            return []
        own_token = _token(self._checkout.git_dir)
        tokens = [token for token in self._tokens_with_a_log() if token != own_token]
        if not tokens:
            return []
        worktrees = locate.worktrees(self._checkout.common_dir)
        folder_by_token = {_token(git_dir): folder for git_dir, folder in worktrees.items()}
        records: list[SharedRecord] = []
        for token in tokens:
            with suppress(OSError):
                records += _read_log(self._log_of(token), folder_by_token.get(token))
        return records

    def _log_of(self, token: str) -> str:
        return f"{self._folder}/{token}{_LOG_SUFFIX}"

    def _tokens_with_a_log(self) -> list[str]:
        logs = [name for name in files.names(self._folder) if name.endswith(_LOG_SUFFIX)]
        return [name.removesuffix(_LOG_SUFFIX) for name in logs]

    def _own_token(self, git_dir: str) -> str:
        token = _token(git_dir)
        if not token:
            token = files.unique()
            files.write(os.path.join(git_dir, _TOKEN_FILE), token.encode(), self._folder)
        return token


def _token(git_dir: str) -> str:
    with suppress(OSError):
        stored = files.read(os.path.join(git_dir, _TOKEN_FILE)) or b""
        return stored.decode("ascii", "ignore")
    return ""


def _read_log(log: str, worktree: str | None) -> list[SharedRecord]:
    if worktree is None and time.time() - os.path.getmtime(log) > FORGET_AFTER_SECONDS:
        return []
    records = []
    for line in (files.read(log) or b"").split(b"\n"):
        # A line may be cut short, or be of a type that only a newer version knows.
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            row, error, output = json.loads(line)
            records.append(SharedRecord(Row.from_fields(row), worktree, error, output))
    return records
