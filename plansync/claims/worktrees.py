"""What all worktrees of a repository share: claims, and the gist of each recent record.

It lives in git's common folder. Without git it is private. A sandbox may make git's folder
read-only; claims then go to the main checkout's private folder, which everyone else reads too."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from msgspec.structs import replace

from plansync.core import files
from plansync.core.checkout import branch_of, checkout_of, has_branch, worktrees_of
from plansync.core.data import JsonObject, from_fields, read_json, write_json
from plansync.core.errors import StorageError
from plansync.core.text import digest
from plansync.records.history import History
from plansync.records.rows import Row
from plansync.records.upgrade import upgraded
from plansync.state.peers import FORGET_AFTER_SECONDS, YOUR_CHECKOUT, Claim, Decision, SharedRecord
from plansync.storage.layout import PRIVATE, Layout

_CLAIMS_FILE = "claims.json"
_LOG_SUFFIX = ".jsonl"
_MAX_LOG_BYTES = 2 * 1024 * 1024
_MAX_FAILURES_BYTES = 256 * 1024
_LATEST = 200
# Names a worktree. Unlike a path, it tells a new worktree from a removed one in the same place.
_TOKEN_FILE = "plansync-id"


class Worktrees:
    """The `Peers` of a project that has no remote for its claims."""

    def __init__(self, layout: Layout, *, landing_on: str | None = None) -> None:
        """`landing_on` is the branch of a run of `work` that stands in for this checkout."""
        self._layout = layout
        self._landing_on = landing_on
        self._checkout = checkout_of(layout.root)
        self.folder = self._spare_folder = f"{layout.private}/shared"
        self._is_read_only = False
        if checkout := self._checkout:
            project = os.path.relpath(layout.root, checkout.top)
            self.folder = os.path.join(checkout.common_dir, "plansync", digest(project))
            self._is_read_only = not os.access(checkout.common_dir, os.W_OK)
            if checkout.git_dir != checkout.common_dir:
                main_checkout = os.path.dirname(checkout.common_dir)
                self._spare_folder = os.path.join(main_checkout, project, PRIVATE, "shared")

        self.from_runs = f"{self.folder}/runs"

    @property
    def _claims_folder(self) -> str:
        return self._spare_folder if self._is_read_only else self.folder

    @contextmanager
    def claims_locked(self, timeout: float) -> Iterator[None]:
        from plansync.core.lock import exclusive

        if self._is_read_only:
            yield  # The project's lock is enough for the one checkout that may then save claims.
            return
        files.make_folder(self.folder)
        with exclusive(f"{self.folder}/lock", timeout):
            yield

    def claims(self) -> list[Claim]:
        """Oldest first. The spare folder's are newer, since any other save empties it."""
        claims = _claims_in(self.folder)
        if self._spare_folder != self.folder:
            spare = _claims_in(self._spare_folder)
            claims = [claim for claim in claims if claim not in spare] + spare
        return claims

    def change_claims(self, decide: Decision, timeout: float) -> None:
        with self.claims_locked(timeout):
            claims = decide()
            if claims is not None:
                self.save_claims(claims)

    def save_claims(self, claims: list[Claim]) -> None:
        if self._is_read_only:
            self._require_no_other_worktree()
        folder = self._claims_folder
        files.write(f"{folder}/{_CLAIMS_FILE}", write_json(claims), folder)
        if folder != self._spare_folder:
            files.discard(f"{self._spare_folder}/{_CLAIMS_FILE}")

    def _require_no_other_worktree(self) -> None:
        assert self._checkout
        if len(worktrees_of(self._checkout.common_dir)) > 1:
            raise StorageError(
                f"{self._checkout.common_dir} is read-only here, so the other worktrees could not "
                "be told of a claim, and nothing was changed. Let the sandbox write there (Codex: "
                "--add-dir), or claim the task outside it."
            )

    def awaits_a_merge(self, row: Row) -> bool:
        return False

    def shared_records(self, history: History) -> list[SharedRecord]:
        """Those of other worktrees, and this one's failures that git has thrown away."""
        nearby = [*self._own_failures(), *self._records_of_runs(), *self._finished_by_a_person()]
        lacking = [shared for shared in nearby if not history.has_record(shared.row)]
        return self._records_of_others() + lacking

    def _records_of_runs(self) -> Iterator[SharedRecord]:
        for name in files.names(self.from_runs):
            with suppress(OSError):
                line, _, _ = (files.read(f"{self.from_runs}/{name}") or b"").partition(b"\n")
                shared = _record_on(line)
                if shared and not (shared.place and self._is_no_news(shared.branch)):
                    yield shared

    def _is_no_news(self, branch: str | None) -> bool:
        """Whether what has landed there is known first-hand, or was given up with its branch."""
        if not (branch and self._checkout):
            return False
        return branch == self._landing_on or not has_branch(self._checkout, branch)

    def _finished_by_a_person(self) -> Iterator[SharedRecord]:
        """A run must not redo what is done in the checkout, and not committed yet."""
        if self._landing_on is None or self._checkout is None:
            return
        log = files.read(self._log_of(_token(self._checkout.git_dir))) or b""
        for shared in filter(None, map(_record_on, log.split(b"\n")[-_LATEST:])):
            path = f"{self._layout.executions}/{shared.row.file}"
            if shared.row.ends_the_task and self._layout.exists(path):
                yield replace(shared, place=YOUR_CHECKOUT)

    def share(self, shared: SharedRecord) -> None:
        """Tell the other worktrees. Each writes only to its own logs, under its own lock."""
        if not self._checkout or self._is_read_only:
            return
        line = b"\n" + write_json(replace(shared, branch=branch_of(self._checkout.top)))
        files.make_folder(self.folder)
        token = self._own_token(self._checkout.git_dir)
        files.append(self._log_of(token), line, max_bytes=_MAX_LOG_BYTES, scratch=self.folder)
        if shared.row.keeps_task_open:
            failures = self._failures_of(token)
            files.append(failures, line, max_bytes=_MAX_FAILURES_BYTES, scratch=self.folder)

    def _own_failures(self) -> list[SharedRecord]:
        """The recent failures, blocks and reopenings of this worktree on its present branch.

        A retry loop often runs `git reset --hard` and `git clean`, which delete their records.
        """
        if not self._checkout:
            return []
        with suppress(OSError):
            if records := _records_in(self._failures_of(_token(self._checkout.git_dir))):
                branch = branch_of(self._checkout.top)
                return [shared for shared in records if shared.branch == branch]
        return []

    def _records_of_others(self) -> list[SharedRecord]:
        if not self._checkout:
            return []
        own_token = _token(self._checkout.git_dir)
        tokens = [token for token in self._tokens_with_a_log() if token != own_token]
        if not tokens:
            return []
        worktrees = worktrees_of(self._checkout.common_dir)
        folder_by_token = {_token(git_dir): folder for git_dir, folder in worktrees.items()}
        records: list[SharedRecord] = []
        for token in tokens:
            with suppress(OSError):
                records += _read_log(self._log_of(token), folder_by_token.get(token))
        return records

    def _log_of(self, token: str) -> str:
        return f"{self.folder}/{token}{_LOG_SUFFIX}"

    def _failures_of(self, token: str) -> str:
        """A short log of its own, because every command reads it."""
        return f"{self.folder}/{token}.setbacks"

    def _tokens_with_a_log(self) -> list[str]:
        logs = [name for name in files.names(self.folder) if name.endswith(_LOG_SUFFIX)]
        return [name.removesuffix(_LOG_SUFFIX) for name in logs]

    def _own_token(self, git_dir: str) -> str:
        token = _token(git_dir)
        if not token:
            token = files.unique()
            files.write(os.path.join(git_dir, _TOKEN_FILE), token.encode(), self.folder)
        return token


def _claims_in(folder: str) -> list[Claim]:
    with suppress(OSError, ValueError):
        stored = read_json(files.read(f"{folder}/{_CLAIMS_FILE}"), list[JsonObject])
        return from_fields(upgraded(stored), list[Claim])
    return []


def _token(git_dir: str) -> str:
    with suppress(OSError):
        stored = files.read(os.path.join(git_dir, _TOKEN_FILE)) or b""
        return stored.decode("ascii", "ignore")
    return ""


def _read_log(log: str, worktree: str | None) -> list[SharedRecord]:
    if worktree is None and time.time() - os.path.getmtime(log) > FORGET_AFTER_SECONDS:
        return []
    place = worktree and f"the worktree {worktree}"
    return [replace(shared, place=place) for shared in _records_in(log)]


def _records_in(log: str) -> list[SharedRecord]:
    lines = (files.read(log) or b"").split(b"\n")
    return list(filter(None, map(_record_on, lines)))


@lru_cache(maxsize=10_000)  # A stream of results reads the same lines for each.
def _record_on(line: bytes) -> SharedRecord | None:
    """A line may be cut short, or be of a type that only a newer version knows."""
    with suppress(ValueError):
        return from_fields(upgraded(read_json(line, JsonObject)), SharedRecord)
    return None
