"""What a run keeps of each attempt, so that paid work outlives whatever ends it."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from plansync.agents.agent import Usage
from plansync.core import files
from plansync.core.data import JsonObject, from_fields, write_json
from plansync.core.errors import Note, StorageError
from plansync.plans.model import Identity
from plansync.records.rows import TaskAddress
from plansync.records.upgrade import upgraded
from plansync.results.model import Result
from plansync.storage.layout import KEPT_BY_WORK
from plansync.work.run import NO_HOOKS, Run

_REFS = "refs/plansync/attempts/"


class Stage(StrEnum):
    WORKING = "working"  # Its files are only in its worktree.
    CUT_SHORT = "cut short"  # It has no result, and will have no record.
    FINISHED = "finished"  # It has yet to be judged and to land.
    HELD = "held"  # For `approve`.
    OUTDATED = "outdated"  # It conflicts with what has landed, or its task was reworded.
    RECORDED = "recorded"  # As a failure or a block.


class AddedTask(Struct, frozen=True):
    plan: str
    name: str
    title: str
    after: Identity | None
    under: Identity | None


class Attempt(Struct, frozen=True):
    """What an agent has reported and changed. It holds no secrets."""

    id: str  # Its record gets this id.
    address: TaskAddress
    wording: str  # Of the task, as the agent was given it.
    stage: Stage = Stage.FINISHED
    worktree: str = ""
    usage: Usage = Usage()  # With that of earlier runs at its task that left no record.
    reported: JsonObject = field(default_factory=dict, name="result")
    warnings: Sequence[Note] = ()
    received: str | None = None
    pull_request: str | None = None  # The commit of its pull request that it went on from.
    is_unfinished: bool = False  # It has a question, or ran out of time.

    commit: str | None = None  # Its difference from its parent is the change.
    files: Sequence[str] = ()  # From the top of the repository.
    undeclared: Sequence[str] = ()
    added_tasks: Sequence[AddedTask] = ()
    messages: Sequence[str] = ()  # Of the commits that the agent made.

    # What the gate has found.
    is_judged: bool = False
    doubt: str = ""  # While this is set, it cannot land.
    review: str = ""
    is_proved: bool = False
    only_adds_tests: bool = False
    protected: Sequence[str] = ()  # Those of its files that judge a change.
    edits_tests: bool = False  # No reviewer has seen that, so it must pass without those edits.
    lands_with: Sequence[str] = ()  # While it is held: the ids of the attempts that it carries.

    @property
    def result(self) -> Result:
        return Result(self.reported)

    @property
    def ref(self) -> str:
        return _REFS + self.id

    @property
    def output_file(self) -> str:
        return output_file(self.id)

    @property
    def can_be_resumed(self) -> bool:
        return self.stage is Stage.CUT_SHORT or self.is_unfinished

    @property
    def unrecorded_usage(self) -> Usage:
        return Usage() if self.stage in (Stage.RECORDED, Stage.HELD) else self.usage

    def failing(self, error: str) -> "Attempt":
        return replace(self, reported=self.result.as_failure(error).fields)

    def warning(self, code: str, message: str) -> "Attempt":
        return replace(self, warnings=[*self.warnings, Note(code, message)])


class Store:
    """It has the latest attempt at each open task. Earlier ones have only their refs."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._folder = os.path.join(run.folder, "pending")

    def keep(self, attempt: Attempt) -> Attempt:
        files.write(self._path_of(attempt), write_json(attempt), self._run.folder)
        return attempt

    def keep_with_its_change(self, attempt: Attempt) -> Attempt:
        if attempt.commit:
            self._run.git.run(*NO_HOOKS, "update-ref", attempt.ref, attempt.commit)
        return self.keep(attempt)

    def all(self) -> Iterator[Attempt]:
        for name in files.names(self._folder):
            with suppress(ValueError, TypeError, KeyError):
                yield _attempt_from(json.loads(files.read(f"{self._folder}/{name}") or b""))

    def worktrees_in_use(self) -> list[str]:
        return [attempt.worktree for attempt in self.all() if attempt.stage is Stage.WORKING]

    def forget(self, attempt: Attempt) -> None:
        files.discard(self._path_of(attempt))

    def note_landing(self, attempt: Attempt) -> None:
        self.forget(attempt)
        if attempt.commit:
            with suppress(StorageError):  # Then it goes when it is old.
                self._run.git.run(*NO_HOOKS, "update-ref", "-d", attempt.ref)

    def prune(self) -> None:
        """A change that waits to land is kept for as long as that takes."""
        git = self._run.git
        oldest = time.time() - self._run.config.retention_days * 24 * 3600
        in_use = set()
        for attempt in self.all():
            waits = attempt.stage in (Stage.FINISHED, Stage.HELD)
            is_recent = os.path.getmtime(self._path_of(attempt)) >= oldest
            if (waits or is_recent) and (attempt.commit is None or git.commit(attempt.commit)):
                in_use.add(attempt.ref)
            else:
                self.forget(attempt)
        listing = git.text("for-each-ref", "--format=%(refname) %(committerdate:unix)", _REFS)
        for ref, made in map(str.split, listing.splitlines()):
            if int(made) < oldest and ref not in in_use:
                git.run(*NO_HOOKS, "update-ref", "-d", ref)
        files.discard_older(self._run.layout.absolute(KEPT_BY_WORK), than=oldest)

    def _path_of(self, attempt: Attempt) -> str:
        return os.path.join(self._folder, f"{attempt.id}.json")


def output_file(attempt_id: str) -> str:
    return f"{KEPT_BY_WORK}/{attempt_id}.log"


def _attempt_from(fields: JsonObject) -> Attempt:
    fields["address"] = upgraded(fields["address"])
    fields["warnings"] = [_named(note, Note) for note in fields["warnings"]]
    fields["added_tasks"] = [_named(task, AddedTask) for task in fields["added_tasks"]]
    return from_fields(fields, Attempt)


def _named(stored: Any, shape: type[Struct]) -> Any:
    """0.2.0 wrote these as lists."""
    if isinstance(stored, list):
        return dict(zip(shape.__struct_fields__, stored, strict=False))
    return stored
