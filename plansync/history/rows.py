"""A row is the short form of a record: enough to count it and to route by it."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from plansync.plans.model import Identity
from plansync.plans.sketch import Sketch
from plansync.results.model import ResultStatus
from plansync.text import JsonObject, digest


class Action(StrEnum):
    """What a person did, where a result says what an executor did."""

    REOPEN = "reopen"
    CLOSE = "close"
    UNCLOSE = "unclose"
    RESTART = "restart"
    MOVE = "move"
    DONE = "done"
    SKIP = "skip"
    ADD = "add"
    SETTLE = "settle"  # Not a person's: plansync made the edits that branches had left due.


RowStatus = ResultStatus | Action
STATUSES: dict[str, RowStatus] = {status.value: status for status in ResultStatus}
STATUSES |= {action.value: action for action in Action}
_SETBACKS = (ResultStatus.FAILURE, ResultStatus.BLOCKED, Action.REOPEN)


class TaskAddress(NamedTuple):
    """What is stored of a task to find it again, even after its plan is edited."""

    plan: str
    task: Identity
    seen: Sketch | None = None  # Without it, whatever plan is at that path will do.

    def to_fields(self) -> JsonObject:
        fields = {"plan": self.plan, **self.task._asdict()}
        if self.seen:
            fields["seen"] = self.seen._asdict()
        return fields

    @staticmethod
    def from_fields(fields: JsonObject) -> "TaskAddress":
        task = Identity(**{name: fields[name] for name in Identity._fields})
        return TaskAddress(fields["plan"], task, Sketch.from_fields(fields.get("seen")))


class Lineage(NamedTuple):
    """Which plan a record is about. A path is not enough, since plans move and paths are reused.

    A *life* is all the records of one plan, from its first at any path to its last.
    """

    life: str
    seen: Sketch  # The plan once the record's own edit was made.
    # The rest is set only where something has changed since the plan's last record.
    joins: tuple[str, ...] = ()  # Other lives that prove to be this plan's, as after a merge.
    replaces: tuple[str, ...] = ()  # The lives of earlier plans at this path.
    moved_from: tuple[str, ...] = ()

    @property
    def is_a_turning_point(self) -> bool:
        return bool(self.joins or self.replaces or self.moved_from)

    def to_fields(self) -> JsonObject:
        fields = {name: value for name, value in self._asdict().items() if value}
        return fields | {"seen": self.seen._asdict()}

    @staticmethod
    def from_fields(fields: JsonObject | None) -> "Lineage | None":
        if not fields:
            return None
        seen = Sketch.from_fields(fields["seen"])
        if seen is None or not fields["life"].isascii():
            raise ValueError("lineage")
        return Lineage(
            life=fields["life"],
            seen=seen,
            joins=tuple(map(str, fields.get("joins", ()))),
            replaces=tuple(map(str, fields.get("replaces", ()))),
            moved_from=tuple(map(str, fields.get("moved_from", ()))),
        )


class Fate(StrEnum):
    """What became of a record's due edits."""

    MADE = "made"
    DROPPED = "dropped"  # Their task had gone, and a person gave them up.
    UNDONE = "undone"  # The record left the history after they were made.


class Settled(NamedTuple):
    """One entry of a settlement. It has enough to undo the edits once their record has gone."""

    record: str  # Its id.
    fate: Fate
    file: str
    status: RowStatus
    address: TaskAddress
    steps: str

    def to_fields(self) -> JsonObject:
        words = {"fate": self.fate.value, "status": self.status.value}
        return self._asdict() | words | {"address": self.address.to_fields()}

    @staticmethod
    def from_fields(fields: JsonObject) -> "Settled":
        address = fields["address"]
        texts = [address[name] for name in ("plan", "key", "title", "under", "twin")]
        if not all(isinstance(text, str) for text in (*texts, address["id"] or "")):
            raise ValueError("address")
        return Settled(
            record=str(fields["record"]),
            fate=Fate(fields["fate"]),
            file=str(fields["file"]),
            status=STATUSES[fields["status"]],
            address=TaskAddress.from_fields(address),
            steps=str(fields["steps"]),
        )


def life_of_path(path: str) -> str:
    """Records of version 0.1.0 have no lineage. All those of one path count as one life."""
    return digest(path)


class Row(NamedTuple):
    """The field names are those of format 1's summaries. `Record` explains most of them."""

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
    lineage: Lineage | None = None
    has_unknown_blocker: bool = False
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    sender: str = ""
    remark: str = ""  # On a success: the first warning that a person should see.
    due: str = ""
    settles: tuple[Settled, ...] = ()

    @property
    def life(self) -> str:
        """Empty for a settlement, which belongs to no one plan."""
        if self.status is Action.SETTLE:
            return ""
        if self.lineage:
            return self.lineage.life
        return life_of_path(self.plan)

    @property
    def seen(self) -> Sketch | None:
        if self.lineage is None:
            return None
        return self.lineage.seen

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
        return TaskAddress(self.plan, self.task, self.seen)

    @property
    def is_result(self) -> bool:
        return isinstance(self.status, ResultStatus)

    @property
    def is_success(self) -> bool:
        return self.status is ResultStatus.SUCCESS

    @property
    def is_tick(self) -> bool:
        """Whether it finished its task, be it an executor's word or a person's."""
        return self.is_success or self.status is Action.DONE

    @property
    def ends_the_task(self) -> bool:
        return self.is_tick or self.status is Action.SKIP

    @property
    def is_setback(self) -> bool:
        return self.status in _SETBACKS or self.opens_a_finished_plan

    @property
    def opens_a_finished_plan(self) -> bool:
        """A task that is added is open, whatever its plan's framework says."""
        return self.status is Action.ADD and self.after_summary

    def to_fields(self) -> JsonObject:
        """The stored form, which leaves out defaults."""
        fields: JsonObject = {
            name: value
            for name, value, default in zip(self._fields, self, _DEFAULTS, strict=True)
            if value != default
        }
        if self.waits_for:
            fields["waits_for"] = [[blocker.plan, blocker.task] for blocker in self.waits_for]
        if self.lineage:
            fields["lineage"] = self.lineage.to_fields()
        if self.settles:
            fields["settles"] = [entry.to_fields() for entry in self.settles]
        return fields

    @staticmethod
    def from_fields(fields: JsonObject) -> "Row":
        """Fields that a newer version has added are passed over."""
        known = dict(fields)
        for unknown in fields.keys() - _FIELD_NAMES:
            del known[unknown]
        known["status"] = STATUSES[known["status"]]
        if known.get("task"):
            known["task"] = Identity(*known["task"])
        if "waits_for" in known:
            known["waits_for"] = tuple(
                TaskAddress(plan, Identity(*task)) for plan, task in known["waits_for"]
            )
        if "settles" in known:
            known["settles"] = tuple(map(Settled.from_fields, known["settles"]))
        known["lineage"] = Lineage.from_fields(known.get("lineage"))
        return Row(**known)


_FIELD_NAMES = frozenset(Row._fields)
_NO_DEFAULT = object()
_DEFAULTS = [Row._field_defaults.get(name, _NO_DEFAULT) for name in Row._fields]


def in_order(rows: Iterable[Row]) -> list[Row]:
    """By cause, each record once. Of two rows with one id, the later one stays."""
    by_id = {row.id: row for row in rows}
    return sorted(by_id.values(), key=lambda row: (row.sequence, row.id))
