"""The records of a run's attempts.

A success's is written in the commit that lands it. Any other counts at once, from the folder that
all worktrees share, and goes into the next commit that lands.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from plansync.claims.worktrees import Worktrees
from plansync.commands import recording
from plansync.commands.add import NewTask, add_within
from plansync.commands.decide import decide
from plansync.commands.matching import match
from plansync.commands.submission import Options, Submission
from plansync.commands.transaction import Transaction
from plansync.core import files
from plansync.core.data import read_json, write_json
from plansync.core.errors import InvalidInput, NoMatch
from plansync.records.record import Record, RecordType, Verification
from plansync.records.rows import Evidence, PlanVersion, TaskAddress
from plansync.results.model import Checked, ResultStatus
from plansync.state.peers import SharedRecord
from plansync.state.snapshot import Snapshot
from plansync.storage.layout import Layout
from plansync.work.job import Job, require_open
from plansync.work.run import NeedsAPerson, Run
from plansync.work.store import AddedTask, Attempt

_WHOLE_TEXT = 100_000


def record_of(run: Run, attempt: Attempt, job: Job, verification: Verification | None) -> Record:
    # An earlier run's attempt may land under another worker's claim.
    result = attempt.result.with_metadata({"executor_id": job.executor})
    is_a_success = result.status is ResultStatus.SUCCESS
    kept = {"output": attempt.output_file}
    if attempt.commit and not is_a_success:
        kept["change"] = attempt.ref
    return replace(
        Record.new(RecordType.RESULT, run.clock.now()),
        id=attempt.id,
        reported=result.fields,
        digest=result.content_digest(),
        received=attempt.received,
        verification=verification,
        evidence_source=Evidence.PROVED.value if is_a_success and attempt.is_proved else None,
        kept=kept,
        files=tuple(attempt.files),
        undeclared=tuple(attempt.undeclared),
        review=attempt.review,
    ).with_warnings(attempt.warnings)


def write_success(
    transaction: Transaction, record: Record, attempt: Attempt, job: Job, *, may_edit_the_plan: bool
) -> list[str]:
    """With whatever follows from it. Returns the files that changed."""
    try:
        submission = _submission(record, job, transaction.snapshot())
        changed = list(recording.record_result(transaction, submission).changed)
    except (NoMatch, InvalidInput) as error:
        raise _cannot_be_recorded(job, error) from error
    for task in attempt.added_tasks if may_edit_the_plan else ():
        changed += _add(task, transaction)
    return changed


class Unlanded:
    """The records that the user's checkout lacks. A file has a `SharedRecord`, then the record."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._folder = Worktrees(run.layout).from_runs

    def add_setback(self, record: Record, job: Job, snapshot: Snapshot) -> SharedRecord:
        try:
            record, task = match(_submission(record, job, snapshot), snapshot)
            record, _ = decide(record, task, snapshot, whole=True)
        except (NoMatch, InvalidInput) as error:
            raise _cannot_be_recorded(job, error) from error
        record = replace(record, sequence=self._run.clock.sequence_after(snapshot.last_sequence))
        file = f"{record.day}/{record.file_name.removesuffix('.yaml')}-{record.id[:8]}.yaml"
        document = record.encode()
        row = record.row(file, document)
        self._write(SharedRecord.of(record, row, _WHOLE_TEXT), document)
        return SharedRecord.of(record, row)

    def setbacks(self) -> list[tuple[SharedRecord, bytes]]:
        """Those that wait for a commit."""
        ours = (each for each in self._all() if each[0].branch == self._run.branch)
        return [(shared, document) for shared, document in ours if document]

    def write_setbacks(self, layout: Layout) -> tuple[list[str], list[SharedRecord]]:
        """Into a worktree. Returns their paths, and themselves."""
        setbacks = self.setbacks()
        paths = [f"{layout.executions}/{shared.row.file}" for shared, _ in setbacks]
        for path, (_, document) in zip(paths, setbacks, strict=True):
            layout.write(path, document)
        return paths, [shared for shared, _ in setbacks]

    def note_landing(self, records: list[SharedRecord], place: str) -> None:
        """So that the checkout offers nothing that awaits a merge."""
        for shared in records:
            if self._has_arrived(shared):
                files.discard(self._path_of(shared))
            else:
                self._write(replace(shared, place=place), b"")

    def prune(self) -> None:
        oldest = time.time() - self._run.config.retention_days * 24 * 3600
        for shared, document in self._all():
            path = self._path_of(shared)
            will_be_committed = document and not self._run.settings.pull_requests
            if not will_be_committed and (
                self._has_arrived(shared) or os.path.getmtime(path) < oldest
            ):
                files.discard(path)

    def _has_arrived(self, shared: SharedRecord) -> bool:
        return self._run.layout.exists(f"{self._run.layout.executions}/{shared.row.file}")

    def _all(self) -> Iterator[tuple[SharedRecord, bytes]]:
        for name in files.names(self._folder):
            line, _, document = (files.read(f"{self._folder}/{name}") or b"").partition(b"\n")
            with suppress(ValueError):
                yield read_json(line, SharedRecord), document

    def _write(self, shared: SharedRecord, document: bytes) -> None:
        line = write_json(replace(shared, branch=self._run.branch))
        files.write(self._path_of(shared), line + b"\n" + document, self._run.folder)

    def _path_of(self, shared: SharedRecord) -> str:
        return f"{self._folder}/{shared.row.id}"


def _submission(record: Record, job: Job, snapshot: Snapshot) -> Submission:
    task = require_open(snapshot, job.address)
    fields = record.result.fields | {"task_name": snapshot.ref(task), "plan": task.plan.path}
    return Submission(record, Options(whole=True), Checked(fields, [], []))


def _cannot_be_recorded(job: Job, error: Exception) -> NeedsAPerson:
    return NeedsAPerson(f"{job.task.ref} cannot be recorded: {error}", code="stuck")


def _add(added: AddedTask, transaction: Transaction) -> list[str]:
    """Returns the files that changed. The task keeps its id, unless another has taken that."""
    snapshot = transaction.snapshot()
    if snapshot.plans.get(added.plan) is None:
        return []
    refs = []
    for neighbour in (added.after, added.under):
        task = (
            snapshot.records.locate(TaskAddress.of(added.plan, neighbour, PlanVersion()))
            if neighbour
            else None
        )
        refs.append(snapshot.ref(task) if task else None)
    after, under = refs
    for title in (added.name, added.title):
        with suppress(InvalidInput, NoMatch):
            return add_within(transaction, NewTask(title, after, under, added.plan)).changed
    return []
