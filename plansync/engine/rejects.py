"""Keeping refused input, so that nothing an executor sent is lost."""

from plansync import yamlio
from plansync.engine import journal
from plansync.engine.workspace import Workspace
from plansync.errors import Note
from plansync.history import records
from plansync.storage import files
from plansync.text import utf8

_LONG = 100_000


def keep(space: Workspace, text: str, errors: list[Note], data: object = None) -> str:
    """Returns where. No lock is needed: the name is unique."""
    record_id, now = files.unique(), space.now()
    record = {
        "format": records.FORMAT,
        "log_type": "rejected",
        "id": record_id,
        "logged_at": now.isoformat(),
        "validation": "INVALID",
        "errors": [note.compact() for note in errors],
    }
    if len(received := space.scrubber.source(text, data)) > _LONG:
        document = records.encode(record) + utf8(yamlio.long_field("received", received))
    else:
        document = records.encode(record | {"received": received})
    path = f"{space.layout.logs}/rejected/{space.today()}/{now:%H%M%S}-{record_id}.yaml"
    journal.place_all(space.layout, {path: document})
    return journal.whereabouts(space.layout, path)
