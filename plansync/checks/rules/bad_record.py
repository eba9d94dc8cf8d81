"""Every record and archive can be read. A record of an unknown type is passed over."""

from collections.abc import Iterator

from plansync.checks.comparison import Comparison
from plansync.checks.findings import Code, Finding, Severity
from plansync.errors import InvalidInput
from plansync.history import documents, records

BAD_RECORD = Code("bad-record", Severity.ERROR)


def findings(comparison: Comparison) -> Iterator[Finding]:
    reported = {path for path, lines in comparison.conflicts_in_own_files.items() if lines}
    for path in comparison.changed_logs:
        try:
            _read(comparison, path)
        except InvalidInput as error:
            reported.add(path)
            yield _finding(comparison, path, str(error))
    for path, cause in comparison.snapshot.history.unreadable:
        if path not in reported and _is_checked_as_on_disk(comparison, path):
            yield _finding(comparison, path, cause)


def _read(comparison: Comparison, path: str) -> None:
    data = comparison.versions.new(path)
    if data is None:
        return
    if comparison.is_archive(path):
        from plansync.history.archive import unpack

        unpack(data)
    elif comparison.is_record_file(path):
        for document in documents.split(data):
            if path.endswith(documents.RUN_SUFFIX):
                records.known_fields(document)
            else:
                comparison.row_of(path, document)


def _is_checked_as_on_disk(comparison: Comparison, path: str) -> bool:
    """Damage that is not staged is no part of a commit."""
    versions = comparison.versions
    return not versions.is_staged or versions.new(path) == comparison.layout.read(path)


def _finding(comparison: Comparison, path: str, cause: str) -> Finding:
    fix = f"move it out of {comparison.layout.logs}/, and send the result through plansync apply"
    if comparison.versions.old(path):
        fix = comparison.command_to_restore(path)
    return BAD_RECORD.at(path, message=comparison.snapshot.scrubber.text(cause), fix=fix)
