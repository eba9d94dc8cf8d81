"""A committed record never changes, and leaves its folder only for an archive, or in a revert."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity, unstaged
from plansync.checks.reverts import reverted_among
from plansync.errors import InvalidInput
from plansync.history import documents
from plansync.history.days import base_name, day_in

RECORD_EDITED = Code("record-edited", Severity.ERROR)

# Documents by their ids.
Records = dict[str, bytes]


class _Edited(NamedTuple):
    path: str
    day: str
    id: str
    document: bytes  # As it was committed.
    is_gone: bool


def findings(comparison: Comparison) -> Iterator[Finding]:
    edited = list(_edited_records(comparison))
    gone = [record.document for record in edited if record.is_gone]
    reverted = reverted_among(comparison, gone)
    first_by_path = {}
    for record in reversed(edited):
        is_being_archived = record.is_gone and _is_archived_on_disk(comparison, record)
        if is_being_archived or record.id not in reverted:
            first_by_path[record.path] = record
    for record in first_by_path.values():
        yield _finding(comparison, record)


def _edited_records(comparison: Comparison) -> Iterator[_Edited]:
    # Archiving removes all of a day's files, and those come in a row.
    archived_on = lru_cache(maxsize=1)(lambda day: _archived_on(comparison, day))
    for path in comparison.changed_logs:
        old = comparison.versions.old(path)
        if not old:
            continue
        if comparison.is_archive(path):
            day = day_in(base_name(path)) or ""
            committed = _in_archive(old)
            present = archived_on(day)
        elif comparison.is_record_file(path):
            folder, _, _ = path.rpartition("/")
            day = base_name(folder)
            committed = _in_files(old)
            present = archived_on(day) | _in_files(comparison.versions.new(path))
        else:
            continue
        if committed.keys() - present.keys():  # They may have been renamed, or unpacked.
            present = _in_changed_files_of(comparison, day) | present
        for record_id, document in committed.items():
            has_an_id = not record_id.startswith(documents.UNREADABLE_ID)
            if has_an_id and not _is_allowed(document, present.get(record_id)):
                yield _Edited(path, day, record_id, document, is_gone=record_id not in present)


def _is_archived_on_disk(comparison: Comparison, record: _Edited) -> bool:
    archive = comparison.layout.read(comparison.layout.archive(record.day))
    return comparison.versions.is_staged and record.id in _in_archive(archive)


def _finding(comparison: Comparison, record: _Edited) -> Finding:
    if record.is_gone and _is_archived_on_disk(comparison, record):
        message = f"The removal of {record.day}'s records is staged, but its archive is not."
        return unstaged(comparison.layout.archive(record.day), message)
    what_happened = "is gone, and in no archive" if record.is_gone else "was changed"
    return RECORD_EDITED.at(
        record.path,
        message=f"The committed record {record.id} {what_happened}.",
        fix=comparison.command_to_restore(record.path),
    )


def _is_allowed(old: bytes, new: bytes | None) -> bool:
    """A formatter may change white space and quotes."""
    if new is not None and _words(old) == _words(new):
        return True
    try:
        old_fields = documents.decode(old)
    except InvalidInput:
        return True  # An unreadable record may be mended or removed.
    with suppress(InvalidInput):
        return new is not None and documents.decode(new) == old_fields
    return False


def _words(document: bytes) -> list[bytes]:
    return document.removeprefix(b"---").split()


def _archived_on(comparison: Comparison, day: str) -> Records:
    return _in_archive(comparison.versions.new(comparison.layout.archive(day)))


def _in_changed_files_of(comparison: Comparison, day: str) -> Records:
    paths = [path for path in comparison.changed_record_files if f"/{day}/" in path]
    return _in_files(*map(comparison.versions.new, paths))


@lru_cache(maxsize=1)
def _in_archive(packed: bytes | None) -> Records:
    if not packed:
        return {}
    from plansync.history.archive import unpack

    try:
        members = unpack(packed)
    except InvalidInput:
        return {}
    return _in_files(*(data for name, data in members.items() if name.endswith(".yaml")))


def _in_files(*files: bytes | None) -> Records:
    by_id = {}
    for data in filter(None, files):
        for document in documents.split(data):
            by_id[documents.id_of(document)] = document
    return by_id
