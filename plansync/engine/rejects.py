"""Keeping refused input, so that nothing an executor sent is lost."""

from plansync.engine import journal
from plansync.engine.workspace import Workspace
from plansync.errors import Note
from plansync.history import records
from plansync.storage import files


def keep(space: Workspace, text: str, errors: list[Note], data: object = None) -> str:
    """Returns where. No lock is needed: the name is unique."""
    record_id, now = files.unique(), space.now()
    record = {
        "format": records.FORMAT,
        "log_type": "rejected",
        "id": record_id,
        "logged_at": now.isoformat(),
        "validation": "INVALID",
        "errors": [{name: value for name, value in note._asdict().items() if value} for note in errors],
        "received": space.scrubber.source(text, data),
    }
    path = f"{space.layout.logs}/rejected/{space.today()}/{now:%H%M%S}-{record_id}.yaml"
    journal.place_all(space.layout, {path: records.encode(record)})
    return journal.whereabouts(space.layout, path)
