"""Input that could not get the lock, waiting for the next writing command."""

import time

from plansync.engine import recording, rejects
from plansync.engine.journal import Unfinished
from plansync.engine.queue_entries import Entry, PinnedResult
from plansync.engine.transaction import Transaction
from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, NoMatch, Note, StorageError, UsageError
from plansync.storage import files
from plansync.storage.layout import QUEUE


def put(workspace: Workspace, entry: Entry) -> str:
    """Returns where. The names sort in the order of arrival."""
    path = f"{QUEUE}/{time.time_ns()}-{files.unique()}.json"
    workspace.layout.write(path, entry.encode())
    return path


def drain(transaction: Transaction) -> list[Note]:
    layout = transaction.workspace.layout
    warnings = []
    for name in layout.names(QUEUE):
        text = (layout.read(f"{QUEUE}/{name}") or b"").decode("utf-8", "replace")
        warnings.append(_apply_or_refuse(transaction, text))
        files.remove(layout.absolute(QUEUE), [name])
    return warnings


def _apply_or_refuse(transaction: Transaction, text: str) -> Note:
    try:
        _apply(transaction, Entry.decode(text))
    except (InvalidInput, NoMatch, UsageError) as error:
        kept = rejects.keep(transaction.workspace, text, [error.note])
        message = f"Input that was waiting in the queue was refused: {error} It is kept in {kept}."
        return Note("drained", message)
    except Unfinished as error:
        # The caller must not take this to mean that its own result is safe in the journal.
        raise StorageError(f"A queued result could not be written: {error.__cause__}.") from error
    return Note("drained", "Input that was waiting in the queue was applied first.")


def _apply(transaction: Transaction, entry: Entry) -> None:
    if entry.response:
        from plansync.engine.responses import record_response

        record_response(transaction, entry.response, entry.result)
    elif entry.result and not _is_recorded(transaction.workspace, entry.result):
        recording.record(transaction, entry.result.submission, entry.result.tasks)


def _is_recorded(workspace: Workspace, result: PinnedResult) -> bool:
    """A crash can leave an entry behind that was applied. Its record's id was fixed beforehand."""
    workspace.history.refresh()
    rows = workspace.history.rows_of_day(result.submission.day)
    return any(row.id == result.submission.id for row in rows)
