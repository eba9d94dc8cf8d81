"""The claim store: every clone's claims, and its records that are not merged.

It comes from other machines, so an entry counts only once each of its values has been checked.
"""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from plansync.core.data import JsonObject, from_fields, write_json
from plansync.core.git_network import Unavailable
from plansync.core.text import one_line
from plansync.records.rows import Row
from plansync.records.upgrade import upgraded
from plansync.state.peers import FORGET_AFTER_SECONDS, PULL_REQUESTS, Claim, SharedRecord

T = TypeVar("T")

FORMAT = 2  # Format 1 is the same, but had one ref for everything.
MAX_BYTES = 16 * 1024 * 1024
_MAX_ENTRIES = 5000
_MAX_TEXT = 2000
_MAX_NAME = 100
_MAX_ITEMS = 100
_MAX_ATTEMPT = 1_000_000
_RECORD_FILE = re.compile(r"\d{4}-\d\d-\d\d/[^/\\\0\n]+\.yaml")
_PULL_REQUEST = re.compile(rf"{PULL_REQUESTS}[\w-]+")
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_WRONG_SHAPE = (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


class ClaimStore(Struct, frozen=True):
    """Here a claim's `machine` is always set, and so is a record's `place`, to its machine."""

    claims: list[Claim]
    records: list[SharedRecord]
    pruned_at: str = ""  # The commit of the default branch that has all the pruned records.

    def with_record(self, shared: SharedRecord) -> "ClaimStore":
        row = shared.row
        if any(known.row.id == row.id for known in self.records):
            return self
        claims = []
        for claim in self.claims:
            if not is_answered_by(claim, row):
                claims.append(claim)
            elif claim.machine != shared.place and not row.ends_the_task:
                # Its task was taken over, and the old holder's failure must not free it.
                claims.append(replace(claim, after=row.sequence))
        return replace(self, claims=claims, records=[*self.records, shared])

    def without(self, merged_ids: set[str], commit: str) -> "ClaimStore":
        """Failures go too, once a later record of their task is merged."""
        merged = [shared.row for shared in self.records if shared.row.id in merged_ids]
        if not merged:
            return self
        ended = {(row.plan_key, row.task): row.sequence for row in merged if row.ends_the_task}
        records = [
            shared
            for shared in self.records
            if shared.row.id not in merged_ids
            and shared.row.sequence > ended.get((shared.row.plan_key, shared.row.task), 0)
        ]
        return replace(self, records=records, pruned_at=commit)

    def encode(self) -> bytes:
        oldest = (time.time() - FORGET_AFTER_SECONDS) * 1e6
        records = [shared for shared in self.records if shared.row.sequence > oldest]
        records.sort(key=lambda shared: shared.row.ends_the_task)  # Feedback is the first to go.
        entries = records[-_MAX_ENTRIES:]
        claims = self.claims[-_MAX_ENTRIES:]
        head = {"format": FORMAT, "pruned_at": self.pruned_at, "claims": claims}
        while len(data := write_json(head | {"records": entries})) > MAX_BYTES and entries:
            del entries[: len(entries) // 4 + 1]
        return data


def decode_store(data: bytes | None, clean: Callable[[str], str]) -> ClaimStore:
    """What cannot be read counts as empty. `clean` removes secrets."""
    try:
        fields = json.loads(data or b"")
        is_newer = fields["format"] > FORMAT
        claims = list(_readable(fields["claims"], lambda entry: _claim_in(entry, clean)))
        records = list(_readable(fields["records"], lambda entry: shared_record_in(entry, clean)))
    except _WRONG_SHAPE:
        return ClaimStore([], [])
    if is_newer:
        raise Unavailable("The remote's claims were written by a newer plansync. Upgrade this one.")
    pruned_at = str(fields.get("pruned_at"))
    return ClaimStore(claims, records, pruned_at if _COMMIT.fullmatch(pruned_at) else "")


def shared_record_in(entry: JsonObject, clean: Callable[[str], str]) -> SharedRecord:
    """Only the fields that routing needs are kept. Raises ValueError for a wrong one."""
    shared = from_fields(_shortened(upgraded(entry)), SharedRecord)
    given = shared.row
    if given.task is None or not _RECORD_FILE.fullmatch(given.file) or not given.timestamp:
        raise ValueError("row")
    row = Row(
        id=given.id,
        sequence=_sequence(given.sequence),
        at=given.at,
        status=given.status,
        plan=given.plan,
        plan_id=given.plan_id,
        file=given.file,
        sum=given.sum,
        task=given.task,
        attempt=min(given.attempt, _MAX_ATTEMPT),
        result_id=given.result_id,
        digest=given.digest,
        reason=clean(given.reason),
        waits_for=given.waits_for,
        after_summary=given.after_summary,
        plan_key=given.plan_key,
        version=given.version,
        has_unknown_blocker=given.has_unknown_blocker,
        awaits_review=given.awaits_review,
    )
    if row.is_success:
        return SharedRecord(row, place=_name(shared.place), branch=_branch(shared.branch))
    return SharedRecord(row, clean(shared.error), clean(shared.output), _name(shared.place))


def _readable(entries: list[Any], read: Callable[[JsonObject], T]) -> Iterator[T]:
    for entry in entries[-_MAX_ENTRIES:]:
        with suppress(*_WRONG_SHAPE):
            yield read(entry)


def _claim_in(entry: JsonObject, clean: Callable[[str], str]) -> Claim:
    given = from_fields(_shortened(upgraded(entry)), Claim)
    if not 0 <= given.expires < 2**35:
        raise ValueError("expires")
    return replace(
        given,
        executor=clean(one_line(given.executor, _MAX_TEXT)),
        after=_sequence(given.after),
        machine=_name(given.machine),
        lapses=min(given.lapses, _MAX_ATTEMPT),
    )


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: item if name == "parts" else _shortened(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value[:_MAX_ITEMS]]
    return value[:_MAX_TEXT] if isinstance(value, str) else value


def is_answered_by(claim: Claim, row: Row) -> bool:
    assert row.task
    task = claim.address.task
    is_its_task = (claim.address.plan, task.key, task.twin) == (
        row.plan,
        row.task.key,
        row.task.twin,
    )
    return is_its_task and not claim.is_released and row.sequence > claim.after


def _sequence(value: int) -> int:
    """New records must come after it, so one from the far future would spoil them all."""
    if not 0 <= value < (time.time() + FORGET_AFTER_SECONDS) * 1e6:
        raise ValueError("sequence")
    return value


def _branch(value: str | None) -> str | None:
    """Only that of a pull request by `work` is kept."""
    return value if value and _PULL_REQUEST.fullmatch(value) else None


def _name(value: str | None) -> str:
    return one_line(value or "", _MAX_NAME) or "an unnamed machine"
