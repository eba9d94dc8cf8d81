"""What git remembers of a plan. It is asked only where the records leave a question open."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from plansync.errors import InvalidInput, PlansyncError
from plansync.git.locate import checkout_of
from plansync.history.rows import Row
from plansync.plans.follow import follow, is_done_in
from plansync.plans.model import Plan
from plansync.plans.sketch import Relation, Sketch, compare, sketch_of
from plansync.storage.cache import Cache
from plansync.storage.layout import Layout
from plansync.text import digest

if TYPE_CHECKING:
    from plansync.git.repository import Repository

_MAX_COMMITS_READ = 50
# The user's settings must not change what this prints.
_PLAIN_LOG = ("-c", "log.follow=false", "log", "--format=%H", "--no-renames", "--no-show-signature")
_NO_COMMIT_YET = 128


class Past:
    """Without git, or if git fails, it knows nothing."""

    def __init__(self, layout: Layout, cache: Cache) -> None:
        self._layout = layout
        self._cache = cache
        # An old buffer may have lost many ticks, and each asks about the same versions.
        self._commits: dict[tuple[str, ...], list[str]] = {}
        self._versions: dict[str, Plan | None] = {}

    def sketch_when_recorded(self, row: Row) -> Sketch | None:
        """For a record of version 0.1.0, which holds no sketch of its own."""
        checkout = checkout_of(self._layout.root)
        if checkout is None:
            return None
        # Asking git at every command would be slow. The answer can change only with a commit.
        name = f"sketches/{digest(row.id)}"
        git_state = _time_of(os.path.join(checkout.git_dir, "index"))
        entry = json.loads(self._cache.get(name) or b"{}")
        if entry.get("git_state") != git_state:
            entry = {"git_state": git_state, "sketch": None}
            with suppress(PlansyncError):
                if plan := self._plan_when_recorded(row):
                    entry["sketch"] = sketch_of(plan)._asdict()
            self._cache.put(name, json.dumps(entry).encode())
        return Sketch.from_fields(entry["sketch"])

    def has_left_since(self, row: Row, seen: Sketch, path: str, earlier: list[Row]) -> bool:
        """Whether any commit since a record lacks its task. If so, a task of that title is new.

        `path` is where the plan is now, and `earlier` are the task's successes before this one.
        """
        with suppress(PlansyncError):
            return self._has_left_since(row, seen, path, earlier)
        return False

    def _has_left_since(self, row: Row, seen: Sketch, path: str, earlier: list[Row]) -> bool:
        """Goes back through the plan's versions, as far as the one that still has the tick."""
        assert row.task
        paths = list(dict.fromkeys([path, row.plan]))
        was_missing = False
        last_commit_of_version = "HEAD"
        for commit in self._commits_that_changed(*paths):
            versions = [plan for plan in self.plans_in(commit, paths) if _has(plan, row, seen)]
            if any(is_done_in(plan, row.task) for plan in versions):
                return was_missing and not self._is_an_older_tick(commit, row, earlier)
            if not versions:
                # The tick may never have been committed. Then the record shows what came first.
                if self._holds(last_commit_of_version, self._record_path(row)):
                    return True
                was_missing = True
            last_commit_of_version = f"{commit}^"
        return False

    def _is_an_older_tick(self, commit: str, row: Row, earlier: list[Row]) -> bool:
        if self._holds(commit, self._record_path(row)):
            return False
        return any(self._holds(commit, self._record_path(other)) for other in earlier)

    def _plan_when_recorded(self, row: Row) -> Plan | None:
        """The version that was committed with the record, or else the one before that.

        One commit may hold both a plan's last record and the next plan at its path.
        """
        added_in = self._log([self._record_path(row)], "--diff-filter=A")
        if not added_in:
            return self._first_with_task(row, "HEAD")
        commit = added_in[0]
        if row.task is None:
            return self._first_with_task(row, f"{commit}^", commit)
        if not row.is_tick:
            return self._first_with_task(row, commit, f"{commit}^")
        for plan in self.plans_in(commit, [row.plan]):
            if is_done_in(plan, row.task):
                return plan
        return self._first_with_task(row, f"{commit}^")

    def _first_with_task(self, row: Row, *commits: str) -> Plan | None:
        for commit in commits:
            for plan in self.plans_in(commit, [row.plan]):
                if row.task is None or follow(plan, row.task):
                    return plan
        return None

    def _record_path(self, row: Row) -> str:
        return f"{self._layout.executions}/{row.file}"

    @cached_property
    def _repository(self) -> "Repository | None":
        from plansync.git.repository import Repository

        return Repository.around(self._layout.root)

    def _commits_that_changed(self, *paths: str) -> list[str]:
        """Newest first. A merged branch counts as one change."""
        if paths not in self._commits:
            self._commits[paths] = self._log(paths, "--first-parent")
        return self._commits[paths]

    def _log(self, paths: Iterable[str], *options: str) -> list[str]:
        repository = self._repository
        if repository is None:
            return []
        return repository.text(
            *_PLAIN_LOG,
            f"--max-count={_MAX_COMMITS_READ}",
            *options,
            "--",
            *map(repository.pathspec, paths),
            allow=[_NO_COMMIT_YET],
        ).split()

    def _blob(self, commit: str, path: str) -> bytes | None:
        repository = self._repository
        if repository is None:
            return None
        (data,) = repository.blobs([f"{commit}:{repository.prefix}{path}"])
        return data

    def _holds(self, commit: str, path: str) -> bool:
        return self._blob(commit, path) is not None

    def plans_in(self, commit: str, paths: list[str]) -> Iterator[Plan]:
        for path in paths:
            name = f"{commit}:{path}"
            if name not in self._versions:
                self._versions[name] = self._read_plan(commit, path)
            if plan := self._versions[name]:
                yield plan

    def _read_plan(self, commit: str, path: str) -> Plan | None:
        from plansync.plans.parse import parse

        data = self._blob(commit, path)
        if data is None:
            return None
        try:
            return parse(path, data)
        except InvalidInput:
            return None


def _has(plan: Plan, row: Row, seen: Sketch) -> bool:
    assert row.task
    return compare(seen, plan) is not Relation.DIFFERENT and follow(plan, row.task) is not None


def _time_of(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns
    return 0
