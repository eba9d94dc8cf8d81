"""What the rules of `check` look at: plans before and after, and the records beside them."""

import os
import zlib
from contextlib import suppress
from functools import cached_property

from plansync.checks.versions import Versions
from plansync.engine import journal
from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, PlansyncError
from plansync.history import records
from plansync.history.rows import Row
from plansync.plans import discover
from plansync.plans.follow import is_done_in
from plansync.plans.model import Plan
from plansync.schedule.catalog import Catalog


class Scene:
    """`viewer` joins the plans under check with the records on disk; `is_held` says which of those count."""

    def __init__(self, space: Workspace, versions: Versions) -> None:
        self.space, self.versions, self.layout = space, versions, space.layout
        before = journal.pending(space.layout)
        self.on_disk = space.look().board.catalog
        # A writer changes the plan before it writes the record, so that one task may be out of step.
        self._edits = [
            found.edit for found in (before, journal.pending(space.layout)) if found and found.edit
        ]
        self.is_mid_write = bool(before or self._edits)
        paths = {*self.on_disk.plans, *(path for path in versions.changed if self._is_plan(path))}
        versions.fetch([*paths, space.layout.state_file, *versions.changed_logs])
        self.viewer = space.view(
            self._staged(paths) if versions.staged else self.on_disk, worktrees=False
        )
        self.board = self.viewer.board

    def _is_plan(self, path: str) -> bool:
        return path.lower().endswith(discover.MARKDOWN) and discover.is_plan(
            path, self.space.config
        )

    def _staged(self, paths: set[str]) -> Catalog:
        plans = []
        for path in (*self.on_disk.plans, *sorted(paths - self.on_disk.plans.keys())):
            # Git keeps only the name of a link's target.
            data = None if os.path.islink(self.layout.absolute(path)) else self.versions.new(path)
            with suppress(PlansyncError):
                plans += [] if data is None else [self.space.parser.plan(path, data, "-staged")]
        return self.on_disk.holding(plans)

    def before(self, plan: Plan) -> Plan | None:
        """A plan's version in the base, also from before it moved to an archive. None if it is new to git."""
        for path in (
            () if os.path.islink(self.layout.absolute(plan.path)) else self.board.paths(plan)
        ):
            if (data := self.versions.old(path)) is not None:
                with suppress(PlansyncError):
                    return (
                        plan if data == plan.data else self.space.parser.plan(path, data, "-base")
                    )
        return None

    def is_being_written(self, plan: Plan, index: int) -> bool:
        hits = filter(None, (self.board.locate(edit.plan, edit.task) for edit in self._edits))
        return any(
            other is plan and index in (at, *[t.index for t in plan.tasks[at].steps])
            for other, at in hits
        )

    def path_of(self, row: Row) -> str:
        return self.space.ledger.days.whereabouts(row.file)

    def is_held(self, row: Row) -> bool:
        """Whether a record is part of what is being checked."""
        if not self.versions.staged:
            return True
        data = self.versions.new(path := f"{self.layout.executions}/{row.file}")
        if data is None:
            is_archived = self.path_of(row) == (packed := self.layout.archive(row.day))
            return self.versions.is_ignored(path) or (
                is_archived and self.versions.new(packed) is not None
            )
        return any(records.id_of(part) == row.id for part in records.documents(data))

    def ticked_elsewhere(self, plan: Plan, success: Row) -> str | None:
        """The branch or stash with a record's tick. An untracked record stays behind at a switch."""
        if success.task and self.versions.old(self.path_of(success)) is None:
            for name, data in self.versions.on_other_branches(plan.path):
                with suppress(PlansyncError):
                    if is_done_in(self.space.parser.plan(plan.path, data, "-base"), success.task):
                        return name
        return None

    def record_files(self) -> list[str]:
        folder = self.layout.executions + "/"
        return [
            path
            for path in self.versions.changed_logs
            if path.startswith(folder) and path.endswith(".yaml")
        ]

    def row(self, path: str, document: bytes) -> Row:
        """Raises InvalidInput. A record that the ledger has read already is not parsed again."""
        file, checksum = path.removeprefix(self.layout.executions + "/"), zlib.crc32(document)
        known = (
            row
            for row in self.space.ledger.rows(file[:10])
            if row.sum == checksum and row.file == file
        )
        return next(known, None) or records.row_of(records.decode(document), file, document)

    @cached_property
    def new_rows(self) -> list[Row]:
        """The task records that the base does not have."""
        rows = []
        for path in self.record_files():
            if records.is_task_record(path.rpartition("/")[2]) and (
                data := self.versions.new(path)
            ):
                for document in set(records.documents(data)) - set(
                    records.documents(self.versions.old(path) or b"")
                ):
                    with suppress(InvalidInput):
                        rows.append(self.row(path, document))
        return rows

    @cached_property
    def _new_by_task(self) -> dict[tuple[Plan, int] | None, list[Row]]:
        found: dict[tuple[Plan, int] | None, list[Row]] = {}
        for row in self.new_rows:
            found.setdefault(self.board.locate(row.plan, row.task), []).append(row)
        return found

    def rows(self, plan: Plan, index: int) -> list[Row]:
        """A task's records, those that are only in the index included."""
        return self.board.own_rows(plan, index) + self._new_by_task.get((plan, index), [])
