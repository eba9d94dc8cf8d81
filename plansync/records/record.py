"""The record format: one record for each thing that happened, never edited."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from plansync.core import files
from plansync.core.data import JsonObject, from_fields, to_fields
from plansync.core.errors import InvalidInput, Note
from plansync.core.text import one_line, slug
from plansync.plans.model import Identity, TitleKey, Twin
from plansync.records import documents
from plansync.records.rows import Hash, PlanVersion, Row, RowStatus, Settled, TaskAddress
from plansync.records.upgrade import upgraded
from plansync.results.model import Result, ResultStatus, Validation

Titled = TypeVar("Titled", Identity, TaskAddress)

FORMAT = 1

# The code of the warning for a name in `blocked_by` that fits no task.
UNKNOWN_BLOCKER = "unknown-blocker"

# The codes of the warnings that are about the work, and not about how its result was written.
DOUBTS = (
    "missing-file",
    "file-outside-root",
    "success-with-errors",  # Up to 0.2.0.
    "open-children",
    "dependency-open",
    "claimed-by-another",
    "meant-for-a-person",
    "check-not-run",
    "no-change",
    "edits-dropped",
    "edited-tests",
    "undeclared-files",
    "flaky-check",
)

# A row is short, because a summary holds one for each record.
_MAX_TITLE = 400
MAX_REASON = 200
_MAX_EXECUTOR = 100


class RecordType(StrEnum):
    """A record's `log_type`."""

    RESULT = "task-execution"
    REOPEN = "task-reopen"
    DONE = "task-done"
    SKIP = "task-skip"
    ADD = "task-add"
    CLOSE = "plan-close"
    UNCLOSE = "plan-reopen"
    RESTART = "plan-restart"
    MOVE = "plan-move"
    SETTLE = "ticks-settled"
    STEP = "step-response"
    RUN = "workflow-execution"
    REJECTED = "rejected"


_STATUS_BY_TYPE = {
    RecordType.REOPEN: RowStatus.REOPEN,
    RecordType.DONE: RowStatus.DONE,
    RecordType.SKIP: RowStatus.SKIP,
    RecordType.ADD: RowStatus.ADD,
    RecordType.CLOSE: RowStatus.CLOSE,
    RecordType.UNCLOSE: RowStatus.UNCLOSE,
    RecordType.RESTART: RowStatus.RESTART,
    RecordType.MOVE: RowStatus.MOVE,
    RecordType.SETTLE: RowStatus.SETTLE,
}


class RecordedTask(Struct, frozen=True, kw_only=True):
    """A task as it was when the record was written."""

    ref: str = ""
    id: str | None
    title: str
    kind: str = ""
    line: int = 0
    key: TitleKey
    under: str = ""
    twin: Twin = ""

    @property
    def identity(self) -> Identity:
        return Identity(self.key, self.id, self.title, self.under, self.twin)


class Verification(Struct, frozen=True, omit_defaults=True):
    """What the owner's own check said of a claimed success."""

    command: str
    exit_code: int | None
    timed_out: bool
    duration_ms: int
    output: str
    claimed_status: str | None = None  # If the check has overruled it.

    @staticmethod
    def of(command: str, exit_code: int | None, duration_ms: int, output: str) -> "Verification":
        claimed = None if exit_code == 0 else ResultStatus.SUCCESS.value
        return Verification(command, exit_code, exit_code is None, duration_ms, output, claimed)

    @property
    def has_passed(self) -> bool:
        return self.exit_code == 0


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="format", tag=FORMAT):
    """A result, or a person's action on a task or a plan."""

    type: RecordType = field(name="log_type")
    id: str
    sequence: int  # Orders records by cause, whatever the clocks said.
    logged_at: str
    plan_id: str
    plan: str
    phase: str | None
    task: RecordedTask | None = None
    after_summary: bool = False  # Its framework had a verdict on it already, such as a summary.
    adopted: bool = False  # The plan was named, not found by a pattern.
    due: str = ""  # The verbs of the edits that its branch left to the default one.
    settles: tuple[Settled, ...] = ()  # Only for a settlement, which has no plan.

    # Only for a result.
    attempt: int = 0
    validation: str | None = None
    warnings: tuple[Note, ...] | None = None
    evidence_source: str | None = None
    reported: JsonObject | None = field(default=None, name="result")
    verification: Verification | None = field(default=None, name="verify")
    received: str | None = None  # The input as it came, if it needed a repair.
    waits_for: tuple[TaskAddress, ...] = ()
    result_key: str | None = None  # A hash of the result's id, or of the event that brought it.
    digest: str = ""  # A hash of the result's content.
    sender: str = ""  # See `sender_of`.

    # Only from `work`.
    kept: dict[str, str] = {}  # Where its change and output are.
    files: tuple[str, ...] = ()  # Those that really changed.
    undeclared: tuple[str, ...] = ()  # Those of them that the result does not list.
    review: str = ""  # The reviewer's words.
    awaits_review: bool = False  # This block holds a finished change for `approve`.
    undoes: str = ""  # For a reopening: the commit that was reverted with it.

    note: str = ""  # A person's.
    question: str = ""  # The block or failure that the note answers.
    steps: str = ""  # Short keys of the steps or sub-boxes that belong to the task's tick.

    # About its plan.
    plan_key: Hash = ""  # A plan's records share it, at any path.
    version: PlanVersion = PlanVersion()
    joins: tuple[str, ...] = ()  # Other keys whose records are this plan's too.
    replaces: tuple[str, ...] = ()  # The keys of earlier plans at this path. Only 0.2.0 wrote it.
    moved_from: tuple[str, ...] = ()  # The paths that the plan has left since its last record.
    task_keys: str = ""  # For a closing: the keys of the plan's titles.

    @staticmethod
    def new(record_type: RecordType, at: datetime) -> "Record":
        """With no plan and no sequence yet."""
        return Record(
            type=record_type,
            id=files.unique(),
            sequence=0,
            logged_at=at.isoformat(),
            plan_id="",
            plan="",
            phase=None,
        )

    @property
    def day(self) -> str:
        return self.logged_at[:10]

    @property
    def result(self) -> Result:
        """Empty for a person's action."""
        return Result(self.reported or {})

    @property
    def address(self) -> TaskAddress | None:
        if self.task is None:
            return None
        return TaskAddress.of(self.plan, self.task.identity, self.version)

    @property
    def status(self) -> RowStatus:
        if self.type is RecordType.RESULT:
            return RowStatus(self.result.status)
        return _STATUS_BY_TYPE[self.type]

    @property
    def reason(self) -> str:
        """Why this is a failure or a block, or why a person acted."""
        return self.result.reason or self.note

    @property
    def output(self) -> str:
        """What the owner's check printed, or else what the executor says that its own did."""
        if self.verification and self.verification.output:
            return self.verification.output
        return str(self.result.output_summary)

    @property
    def remarks(self) -> list[str]:
        """Where a success may not be all that it seems."""
        if self.status is not RowStatus.SUCCESS:
            return []
        doubts = [warning.message for warning in self.warnings or () if warning.code in DOUBTS]
        return doubts + self.result.warnings

    @property
    def has_unknown_blocker(self) -> bool:
        return any(warning.code == UNKNOWN_BLOCKER for warning in self.warnings or ())

    @property
    def file_name(self) -> str:
        """Such as `plan-task-02-success.yaml`."""
        if self.settles:
            return "settled.yaml"
        if not self.task:
            return f"{self.plan_id}-{self.status}.yaml"
        task = self.task.identity
        name = task.id or task.title
        if task.id and task.id.isdigit():
            name = task.id.zfill(2)
        return f"{self.plan_id}-task-{slug(name) or task.key[:6]}-{self.status}.yaml"

    def with_warnings(self, warnings: Iterable[Note]) -> "Record":
        """After those that it has."""
        together = (*(self.warnings or ()), *warnings)
        return replace(self, warnings=together, validation=Validation.of_accepted(together).value)

    def encode(self) -> bytes:
        return documents.encode(to_fields(self))

    def row(self, file: str, document: bytes) -> Row:
        """The short form of this record, which is stored as `document` in `file`."""
        result = self.result
        is_success = self.status is RowStatus.SUCCESS
        row = Row(
            id=self.id,
            sequence=self.sequence,
            at=self.logged_at,
            status=self.status,
            plan=self.plan,
            plan_id=self.plan_id,
            file=file,
            sum=documents.checksum(document),
            task=_shortened(self.task.identity) if self.task else None,
            phase=self.phase,
            attempt=self.attempt,
            duration_ms=_whole(result.duration_ms),
            files=len(self.files or result.files_modified),
            executor=one_line(str(result.executor), _MAX_EXECUTOR) or None,
            result_id=self.result_key,
            digest=self.digest,
            reason="" if is_success else one_line(self.reason, MAX_REASON),
            waits_for=tuple(map(_shortened, self.waits_for)),
            steps=self.steps,
            after_summary=self.after_summary,
            adopted=self.adopted,
            plan_key=self.plan_key,
            version=self.version,
            joins=self.joins,
            replaces=self.replaces,
            moved_from=self.moved_from,
            task_keys=self.task_keys,
            due=self.due,
            settles=self.settles,
        )
        if self.version.heading is None:
            return row  # It is of version 0.1.0, and must not seem to have changed.
        is_recent = self.version.archived is not None  # Likewise for 0.2.0.
        return replace(
            row,
            has_unknown_blocker=self.has_unknown_blocker,
            cost_usd=result.figure("cost_usd"),
            input_tokens=_whole(result.figure("input_tokens")),
            output_tokens=_whole(result.figure("output_tokens")),
            sender=self.sender,
            remark=one_line(next(iter(self.remarks), ""), MAX_REASON),
            evidence_source=(self.evidence_source or "") if is_success and is_recent else "",
            awaits_review=self.awaits_review,
        )


def common_fields(record_type: RecordType, record_id: str) -> JsonObject:
    """What every stored record begins with."""
    return {"format": FORMAT, "log_type": record_type.value, "id": record_id}


def known_fields(document: bytes) -> JsonObject | None:
    """A record's fields. Raises InvalidInput if it cannot be read.

    None for a type that this version does not know. A newer version may have written it, and
    that must not stand in anyone's way.
    """
    fields = documents.decode(document)
    if fields["log_type"] not in tuple(RecordType):
        return None
    if fields.get("format") != FORMAT:
        raise InvalidInput(f"Its format is not {FORMAT}; a newer plansync may have written it.")
    return fields


def record_in(fields: JsonObject) -> Record:
    """Raises InvalidInput."""
    try:
        record = from_fields(upgraded({"phase": None, **fields}), Record)
        # A row reads the time and the result, whose fields are not declared here.
        _ = record.row(file="", document=b"").timestamp
        if record.type.startswith("task-") and record.task is None:
            raise ValueError("task")
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = one_line(str(error), 60)
        raise InvalidInput(f"A field is missing or has the wrong type ({cause}).") from error
    return record


def row_of(document: bytes, file: str) -> Row | None:
    """Like `known_fields`, for a record about a task or a plan."""
    fields = known_fields(document)
    return record_in(fields).row(file, document) if fields else None


def _shortened(task: Titled) -> Titled:
    return replace(task, title=task.title[:_MAX_TITLE])


def _whole(number: float | None) -> int | None:
    return None if number is None else int(number)
