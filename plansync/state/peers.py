"""What others who work on the same plans have told us: their claims, and their latest records."""

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct, field

from plansync.records.history import History
from plansync.records.record import Record
from plansync.records.rows import Row, RowStatus, TaskAddress

FORGET_AFTER_SECONDS = 30 * 24 * 3600
MAX_FEEDBACK = 2000
PULL_REQUESTS = "plansync/task/"  # The branches of `work --pull-requests` begin so.
YOUR_CHECKOUT = "your checkout"  # A place, as a run of `work` sees it.


class Claim(Struct, frozen=True):
    address: TaskAddress
    executor: str
    expires: float
    after: int  # The sequence of the task's latest record. Any later record ends the claim.
    is_released: bool = False
    ref: str = ""  # The ref that its executor was given.
    is_whole: bool = False  # It covers the task's sub-boxes.
    parts: str | None = None  # The keys of those that the task had then.
    machine: str = ""  # Empty for this clone.
    lapses: int = 0  # How many claims of the task have expired before this one, with no result.
    top: str = ""  # The key of the outermost task around it. Claims that can clash share this.

    @property
    def holder(self) -> str:
        return f"{self.executor} on {self.machine}" if self.machine else self.executor


class SharedRecord(Struct, frozen=True):
    """A record that this checkout may lack: someone else's, or one that git has thrown away."""

    row: Row
    error: str = ""  # Or a person's note,
    output: str = ""  # and the question that it answers.
    # Such as "the worktree /x". None if it can no longer be merged from there.
    place: str | None = field(default=None, name="machine")
    branch: str | None = None  # The one that its worktree was on.
    is_merged: bool = False  # It is on the remote's default branch.

    @staticmethod
    def of(record: Record, row: Row, most: int = MAX_FEEDBACK) -> "SharedRecord":
        output = record.question[:most]
        if row.status is RowStatus.FAILURE:
            output = record.output[-most:]
        return SharedRecord(row, record.reason[:most], output)


# Reads the project afresh, and gives the claims to store, or None to leave them as they are.
Decision = Callable[[], list[Claim] | None]


class Peers(Protocol):
    """The worktrees of one clone, or all the clones of one remote."""

    def claims(self) -> list[Claim]:
        """Oldest first."""

    def change_claims(self, decide: Decision, timeout: float) -> None:
        """Nobody else's change comes between the decision and its storing. It may be made again."""

    def shared_records(self, history: History) -> list[SharedRecord]: ...

    def share(self, shared: SharedRecord) -> None: ...

    def awaits_a_merge(self, row: Row) -> bool:
        """Whether a record of this checkout keeps other clones from its task."""
