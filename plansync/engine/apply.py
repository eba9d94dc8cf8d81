"""A result's way through plansync: text, verdict, task, transaction, receipt."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, cast

from plansync.engine import decide, derive, intake, queue, recording, rejects, session
from plansync.engine.intake import Submission, Target
from plansync.engine.journal import Unfinished
from plansync.engine.receipts import Receipt, verdict
from plansync.engine.workspace import Workspace
from plansync.errors import (
    Busy,
    InvalidInput,
    NoMatch,
    Note,
    PlansyncError,
    StorageError,
    UsageError,
    explain,
)
from plansync.results.checked import Checked
from plansync.results.document import Document
from plansync.results.result import check_result
from plansync.schedule.views import TaskView, Viewer

NOT_KEPT = "Nothing was recorded or kept; send it again."


class Options(NamedTuple):
    plan: str | None = None
    strict: bool = False
    verify: bool = False
    delivery: str | None = None  # Names the event that brought the result, which may fire twice.


class _Strict(InvalidInput):
    def __init__(self, warnings: list[Note]) -> None:
        super().__init__("Warnings are errors in strict mode.")
        self.warnings = warnings


def apply(
    space: Workspace, batches: Iterable[list[Document]], options: Options
) -> Iterator[Receipt]:
    """Answer each result as soon as it is complete. A bad one does not stop the rest."""
    settings = space.config
    options = options._replace(
        strict=options.strict or settings.strict, verify=options.verify or settings.verify.always
    )
    if options.verify and not settings.verify.command:
        raise UsageError('Verifying needs a command in plansync.toml: [verify] command = "…".')
    for number, batch in enumerate(filter(None, batches)):
        if number:
            space.ledger.save_interval = 1
        waiting = [_Application(space, document, options) for document in batch]
        if (
            len(batch) > 1
            and os.path.isdir(space.layout.private)
            and not (options.verify or space.dry_run)
        ):
            yield from _together(space, waiting)
        yield from (application.answer() for application in waiting)


def _together(space: Workspace, waiting: list["_Application"]) -> list[Receipt]:
    """Answer results under one lock, and write the derived files once, before any receipt goes out.

    After any trouble, those left in `waiting` go one by one, which reports it.
    """
    receipts: list[Receipt] = []
    changed: list[str] = []
    notes: list[Note] = []
    with suppress(OSError, PlansyncError), session.writing(space) as chores:
        notes = chores
        space.is_in_batch = True
        try:
            while waiting:
                receipts.append(waiting[0].answer())
                del waiting[0]
                if receipts[-1].exit_code in (StorageError.exit_code, Busy.exit_code):
                    raise StorageError("What is in the journal or the queue must go first.")
        finally:
            space.is_in_batch = False
            if any(receipt.record for receipt in receipts):
                changed, warnings = derive.refresh(space, space.look().board.catalog)
                notes += warnings
    return [
        receipt._replace(
            changed=receipt.changed + changed * (receipt.outcome == "recorded"),
            warnings=receipt.warnings + notes * (receipt is receipts[-1]),
        )
        for receipt in receipts
    ]


class _Application:
    def __init__(self, space: Workspace, document: Document, options: Options) -> None:
        self.space, self.document, self.options = space, document, options
        self.checked: Checked = check_result(document, space.scrubber)

    def answer(self) -> Receipt:
        try:
            return self._run()
        except UsageError as error:
            raise UsageError(f"{error} {NOT_KEPT}", code=error.note.code) from error
        except Unfinished as error:
            return Receipt("queued", "VALID", errors=[error.note], exit_code=error.exit_code)
        except (OSError, StorageError) as error:
            note = Note(StorageError.code, f"{explain(error)} {NOT_KEPT}")
            return Receipt("rejected", "INVALID", errors=[note], exit_code=StorageError.exit_code)

    def _run(self) -> Receipt:
        space, checked = self.space, self.checked
        if checked.errors or not os.path.isdir(space.layout.private):
            self._require_plan(
                space.look()
            )  # Before anything is created in what may be the wrong folder.
        if checked.errors:
            return self._reject(checked.errors, self._match_error())
        submission = intake.submission_of(space, checked, self.document.text, self.options.delivery)
        submission = submission._replace(keeps_to_plan=bool(self.options.plan))
        try:
            if self.options.strict and submission.warnings:
                return self._reject(submission.warnings, self._match_error())
            if space.dry_run:
                return recording.record(space, submission, self._aim)
            return self._record(self._verified(submission))
        except _Strict as refusal:
            return self._reject(refusal.warnings, None)
        except (InvalidInput, NoMatch) as error:
            return self._reject([], error)

    def _require_plan(self, viewer: Viewer) -> None:
        with suppress(
            InvalidInput, NoMatch
        ):  # These are the result's own errors, and are reported with it.
            if self.options.plan or not self.checked.data.get("plan"):
                self.space.plan_named(viewer, self.options.plan)
            elif not viewer.board.catalog.plans:
                viewer.board.catalog.named(self.checked.data["plan"], self.space.start)

    def _aim(self, viewer: Viewer) -> Target:
        target = intake.target_of(self.space, viewer, self.checked, self.options.plan)
        if self.options.strict and target.warnings:
            raise _Strict(target.warnings)
        return target

    def _match_error(self) -> PlansyncError | None:
        """So that one refusal reports every problem."""
        try:
            if (self.checked.data.get("task_name") or "").strip():
                intake.target_of(self.space, self.space.look(), self.checked, self.options.plan)
        except (InvalidInput, NoMatch) as error:
            return error
        return None

    def _verified(self, submission: Submission) -> Submission:
        if not self.options.verify or submission.data["status"] != "success":
            return submission
        from plansync.engine.verify import verified

        viewer = self.space.look()
        found = recording.duplicate_of(viewer, submission, self._aim)
        if not isinstance(found, Target):
            return submission
        return verified(self.space, submission, viewer, found)

    def _record(self, submission: Submission) -> Receipt:
        try:
            with session.writing(self.space) as notes:
                receipt = recording.record(self.space, submission, self._aim)
        except Busy as busy:
            return self._queue(submission, busy)
        return receipt._replace(warnings=receipt.warnings + notes)

    def _queue(self, submission: Submission, busy: Busy) -> Receipt:
        viewer = self.space.look()
        target = self._aim(viewer)
        warnings, task = (
            submission.warnings + target.warnings,
            viewer.task(*decide.locate(viewer, target)),
        )
        kept = queue.put(self.space, submission.id, (submission, target))
        note = Note(
            busy.code,
            f"{busy} The result is queued, and the next writing command applies it. Do not send it again.",
        )
        status = submission.data["status"]
        return Receipt(
            "queued",
            verdict(warnings),
            status,
            None,
            task.plan,
            task,
            warnings=[*warnings, note],
            kept=kept,
            exit_code=busy.exit_code,
        )

    def _reject(self, errors: list[Note], cause: PlansyncError | None) -> Receipt:
        space, checked = self.space, self.checked
        exit_code = (
            NoMatch.exit_code
            if isinstance(cause, NoMatch) and not errors
            else InvalidInput.exit_code
        )
        candidates = cast(list[TaskView], list(getattr(cause, "candidates", ())))
        if cause:
            line = cause.note.line or (
                checked.line_of(cause.note.field) if cause.note.field else None
            )
            fix = (
                "Send it again with the ref of the task you mean as task_name."
                if candidates
                else None
            )
            fix = fix or (
                "`plansync tasks` lists the tasks." if cause.note.field == "task_name" else None
            )
            errors = [*errors, cause.note._replace(line=line, fix=fix)]
        errors = intake.scrubbed(space, errors)
        warnings = [note for note in intake.scrubbed(space, checked.warnings) if note not in errors]
        kept = (
            None if space.dry_run else rejects.keep(space, self.document.text, errors, checked.data)
        )
        warnings += [] if space.dry_run else session.catch_up(space)
        receipt = Receipt(
            "rejected", "INVALID", checked.data.get("status"), "fix_result", exit_code=exit_code
        )
        return receipt._replace(warnings=warnings, errors=errors, candidates=candidates, kept=kept)
