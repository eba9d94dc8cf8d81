"""A row is the short form of a record: enough to count it and to route by it."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from plansync.plans.model import Identity, TitleKey, Twin

Hash = Annotated[str, Meta(pattern=r"\A\w*\Z")]


class RowStatus(StrEnum):
    """What an executor reported, or what a person did."""

    SUCCESS = "success"
    FAILURE = "failure"
    BLOCKED = "blocked"
    REOPEN = "reopen"
    CLOSE = "close"
    UNCLOSE = "unclose"
    RESTART = "restart"
    MOVE = "move"
    DONE = "done"
    SKIP = "skip"
    ADD = "add"
    SETTLE = "settle"  # plansync made the edits that branches had left due.


class Evidence(StrEnum):
    """What a success rests on."""

    CLAIMED = "claimed"  # The executor's word.
    CHECKED = "checked"
    PROVED = "proved"  # It is checked, and its new tests fail without its code.


class PlanVersion(Struct, frozen=True):
    """What is stored of a plan, besides its path, to find it again."""

    heading: Hash | None = None  # As in its outline. None if unknown, and then any will do.
    titles: Hash = ""  # As in its outline.
    # How many earlier plans from its path were in an archive folder.
    archived: Annotated[int, Meta(ge=0, le=10**9)] | None = None


class TaskAddress(Struct, frozen=True):
    """What is stored of a task to find it again, even after its plan is edited."""

    plan: str
    key: TitleKey
    id: str | None
    title: str
    under: str = ""
    twin: Twin = ""
    version: PlanVersion = PlanVersion()

    @staticmethod
    def of(plan: str, task: Identity, version: PlanVersion) -> "TaskAddress":
        return TaskAddress(plan, task.key, task.id, task.title, task.under, task.twin, version)

    @property
    def task(self) -> Identity:
        return Identity(self.key, self.id, self.title, self.under, self.twin)


class SettledAs(StrEnum):
    """What became of a record's due edits."""

    MADE = "made"
    DROPPED = "dropped"  # Their task had gone, and a person gave them up.
    UNDONE = "undone"  # The record left the history after they were made.


class Settled(Struct, frozen=True):
    """One entry of a settlement. It has enough to undo the edits once their record has gone."""

    record: str  # Its id.
    fate: SettledAs
    file: str
    status: RowStatus
    address: TaskAddress
    steps: str


class Row(Struct, frozen=True, omit_defaults=True):
    """As summaries hold it. `Record` explains most of them."""

    id: str
    sequence: int
    at: str
    status: RowStatus
    plan: str
    plan_id: str
    file: str  # Relative to the executions folder: `DAY/NAME`.
    sum: int  # The record's checksum. A stored row stands in for its record only if they agree.
    task: Identity | None = None
    phase: str | None = None
    attempt: int = 0
    duration_ms: int | None = None
    files: int = 0
    executor: str | None = None
    result_id: str | None = None
    digest: str = ""
    reason: str = ""
    waits_for: tuple[TaskAddress, ...] = ()
    steps: str = ""
    after_summary: bool = False
    adopted: bool = False
    plan_key: Hash = ""
    version: PlanVersion = PlanVersion()
    joins: tuple[str, ...] = ()
    replaces: tuple[str, ...] = ()
    moved_from: tuple[str, ...] = ()
    task_keys: str = ""
    has_unknown_blocker: bool = False
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    sender: str = ""
    remark: str = ""  # On a success: the first warning that a person should see.
    evidence_source: str = ""  # On a success, since version 0.3.0.
    awaits_review: bool = False
    due: str = ""
    settles: tuple[Settled, ...] = ()

    @property
    def day(self) -> str:
        """The day whose folder holds the record."""
        return self.file[:10]

    @property
    def logged_on(self) -> str:
        return self.at[:10]

    @property
    def timestamp(self) -> float:
        return datetime.fromisoformat(self.at).timestamp()

    @property
    def address(self) -> TaskAddress | None:
        if self.task is None:
            return None
        return TaskAddress.of(self.plan, self.task, self.version)

    @property
    def is_result(self) -> bool:
        return self.status in (RowStatus.SUCCESS, RowStatus.FAILURE, RowStatus.BLOCKED)

    @property
    def is_success(self) -> bool:
        return self.status is RowStatus.SUCCESS

    @property
    def is_tick(self) -> bool:
        """Whether it finished its task, be it an executor's word or a person's."""
        return self.is_success or self.status is RowStatus.DONE

    @property
    def ends_the_task(self) -> bool:
        return self.is_tick or self.status is RowStatus.SKIP

    @property
    def keeps_task_open(self) -> bool:
        statuses = (RowStatus.FAILURE, RowStatus.BLOCKED, RowStatus.REOPEN)
        return self.status in statuses or self.opens_a_finished_plan

    @property
    def opens_a_finished_plan(self) -> bool:
        """A task that is added is open, whatever its plan's framework says."""
        return self.status is RowStatus.ADD and self.after_summary


def in_order(rows: Iterable[Row]) -> list[Row]:
    """By cause, each record once. Of two rows with one id, the later one stays."""
    by_id = {row.id: row for row in rows}
    return sorted(by_id.values(), key=lambda row: (row.sequence, row.id))
