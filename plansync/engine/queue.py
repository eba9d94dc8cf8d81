"""Input that could not get the lock, waiting for the next writing command."""

import json
import time
from typing import Any

from plansync.engine import journal, recording, rejects
from plansync.engine.intake import Submission, Target
from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, NoMatch, Note, StorageError, UsageError
from plansync.plans.model import Identity
from plansync.storage import files
from plansync.storage.layout import QUEUE


def put(
    space: Workspace, record_id: str, result: tuple[Submission, Target] | None, response: Any = None
) -> str:
    path = f"{QUEUE}/{time.time_ns()}-{record_id}.json"
    space.layout.write(
        path, json.dumps({"format": 1, "result": result, "response": response}).encode()
    )
    return path


def drain(space: Workspace) -> list[Note]:
    """Apply each entry once. Its record id was fixed when it was queued, so a repeat is recognised."""
    notes = []
    for name in space.layout.names(QUEUE):
        text = (space.layout.read(f"{QUEUE}/{name}") or b"").decode("utf-8", "replace")
        try:
            _apply(space, text)
            notes.append(Note("drained", "Input that was waiting in the queue was applied first."))
        except (InvalidInput, NoMatch, UsageError) as error:
            kept = rejects.keep(space, text, [error.note])
            notes.append(
                Note(
                    "drained",
                    f"Input that was waiting in the queue was refused: {error} It is kept in {kept}.",
                )
            )
        except journal.Unfinished as error:
            raise StorageError(
                f"A queued result could not be written: {error.__cause__}."
            ) from error
        journal.finish(space.layout)
        files.remove(space.layout.absolute(QUEUE), [name])
    return notes


def _apply(space: Workspace, text: str) -> None:
    try:
        entry = json.loads(text)
        result, response = entry["result"] and _restore(*entry["result"]), entry["response"]
    except (ValueError, KeyError, TypeError) as error:
        raise InvalidInput("The queue entry is damaged.") from error
    if response:
        from plansync.engine import steps
        from plansync.workflow.steps import Response, Step

        steps.record(space, Response(*response)._replace(step=Step(*response[2])), result)
        return
    submission, target = result
    space.ledger.refresh()
    if not any(row.id == submission.id for row in space.ledger.rows(submission.at[:10])):
        recording.record(space, submission, recording.at(space, target))


def _restore(stored: list[Any], aimed: list[Any]) -> tuple[Submission, Target]:
    submission, target = Submission(*stored), Target(*aimed)
    waits_for = [(path, Identity(*task)) for path, task in target.waits_for]
    return (
        submission._replace(warnings=[Note(*note) for note in submission.warnings]),
        Target(
            target.plan,
            Identity(*target.task),
            waits_for,
            [Note(*note) for note in target.warnings],
        ),
    )
