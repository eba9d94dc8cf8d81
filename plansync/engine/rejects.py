"""Keeping refused input, so that nothing an executor sent is lost."""

from typing import cast

from plansync import yamlio
from plansync.engine import log_files
from plansync.engine.workspace import Workspace
from plansync.errors import NoMatch, Note, PlansyncError
from plansync.history import documents
from plansync.history.records import RecordType, common_fields
from plansync.results.verdict import Verdict
from plansync.schedule.views import TaskView
from plansync.storage import files
from plansync.text import utf8

# The YAML emitter is slow on text that is longer than this.
_LONG_TEXT = 100_000


def keep(workspace: Workspace, text: str, errors: list[Note], data: object = None) -> str:
    """Returns where. `data` is what could be read from the text, and helps to find its secrets.

    No lock is needed, since the file's name is unique.
    """
    layout = workspace.layout
    record_id = files.unique()
    now = workspace.clock.now()
    fields = common_fields(RecordType.REJECTED, record_id)
    fields["logged_at"] = now.isoformat()
    fields["validation"] = Verdict.INVALID.value
    fields["errors"] = [error.compact() for error in errors]

    received = workspace.scrubber.source(text, data)
    if len(received) > _LONG_TEXT:
        document = documents.encode(fields) + utf8(yamlio.long_field("received", received))
    else:
        document = documents.encode(fields | {"received": received})
    path = f"{layout.rejected}/{now.date()}/{now:%H%M%S}-{record_id}.yaml"
    log_files.write_all(layout, {path: document})
    return log_files.whereabouts(layout, path)


def candidates_in(error: PlansyncError | None) -> list[TaskView]:
    """The tasks that refused input may have meant."""
    if not isinstance(error, NoMatch):
        return []
    return cast(list[TaskView], list(error.candidates))
