"""The records on the remote's default branch. A stale clone must not redo their tasks."""

import json
from collections.abc import Iterator
from contextlib import suppress

from plansync.errors import InvalidInput, PlansyncError
from plansync.git.repository import Repository
from plansync.history import documents, records
from plansync.history.days import base_name
from plansync.history.rows import Row
from plansync.schedule.peers import SharedRecord
from plansync.storage import files
from plansync.storage.layout import PRIVATE, Layout
from plansync.text import JsonObject, compact_json, utf8

_KEPT = f"{PRIVATE}/cache/merged.json"


class MergedRecords:
    """Those that a checkout's last commit lacks. Parsing them is slow, so they are kept."""

    def __init__(self, repository: Repository, layout: Layout) -> None:
        self._repository = repository
        self._layout = layout

    def at(self, tip: str, *, afresh: bool = False) -> list[SharedRecord]:
        kept: JsonObject = {"tip": None, "by_blob": {}}
        with suppress(ValueError, OSError):
            kept |= json.loads(self._layout.read(_KEPT) or b"")
        if afresh or kept["tip"] != tip:
            kept = {"tip": tip, "by_blob": self._entries_by_blob(tip, kept["by_blob"])}
            with suppress(OSError):
                self._layout.prepare()
                path = self._layout.absolute(_KEPT)
                files.write(path, utf8(compact_json(kept)), self._layout.scratch, durable=False)
        return [
            SharedRecord(Row.from_fields(entry["row"]), None, entry["error"], entry["output"], True)
            for entries in kept["by_blob"].values()
            for entry in entries
        ]

    def _entries_by_blob(self, tip: str, known: JsonObject) -> JsonObject:
        folders = (f"{self._layout.executions}/", f"{self._layout.archives}/")
        changes = {}
        with suppress(PlansyncError):  # The commit may have been pruned since it was fetched.
            changes = self._repository.changes_between(self._repository.commit("HEAD"), tip)
        paths = {
            new: path for path, (_, new) in changes.items() if new and path.startswith(folders)
        }
        unknown = [blob for blob in paths if blob not in known]
        for blob, data in zip(unknown, self._repository.blobs(unknown), strict=True):
            known[blob] = [shared.to_fields() for shared in self._read(paths[blob], data or b"")]
        return {blob: known[blob] for blob in paths}

    def _read(self, path: str, data: bytes) -> Iterator[SharedRecord]:
        for file, content in self._files_in(path, data).items():
            for document in documents.split(content):
                with suppress(InvalidInput):
                    row = records.row_of(document, file)
                    if row and row.task:
                        record = records.from_fields(documents.decode(document))
                        yield SharedRecord.of(record, row)

    def _files_in(self, path: str, data: bytes) -> dict[str, bytes]:
        by_name = {path.removeprefix(f"{self._layout.executions}/"): data}
        if path.endswith(".tar.gz"):
            from plansync.history import archive

            with suppress(InvalidInput):
                by_name = archive.unpack(data)
        return {name: by_name[name] for name in by_name if documents.is_task_file(base_name(name))}
