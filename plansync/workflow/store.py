"""Finding runs on disk."""

from collections.abc import Iterable
from contextlib import suppress

from plansync.errors import InvalidInput, UsageError
from plansync.history import records
from plansync.history.days import Days
from plansync.history.records import Record
from plansync.storage.layout import Layout
from plansync.text import one_line
from plansync.workflow.runs import Entry, Run, run_key


class RunStore:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._days = layout, Days(layout)
        self.folder = f"{layout.logs}/runs"

    def path(self, run_id: str) -> str:
        return f"{self.folder}/{run_key(run_id)}.json"

    def _versions(self, path: str) -> list[Run | None]:
        found = []
        for place in (path, self._layout.fallback(path)):
            with suppress(PermissionError):
                if (data := self._layout.read(place)) is not None:
                    found.append(Run.parse(data))
        return found

    def load(self, run_id: str, *, only_day: str | None = None) -> Run:
        """A run whose state file is damaged or missing is recounted from its records.

        Every new run's file is missing, so a capture searches `only_day` in that case.
        """
        versions = self._versions(self.path(run_id))
        if versions and all(versions):
            return Run(run_id, []).plus(entry for run in versions if run for entry in run.entries)
        days = [only_day] if only_day and not versions else self._days.all()
        return self.recount(days, f"run-{run_key(run_id)}-").get(run_id, Run(run_id, []))

    def named(self, run_id: str) -> Run:
        """A run that must exist."""
        if not (run := self.load(run_id)).entries:
            message = (
                f'No run is called "{one_line(run_id, 80)}". `plansync run list` shows the runs.'
            )
            raise UsageError(message, code="no-run")
        return run

    def all(self) -> list[Run]:
        folders = (self.folder, self._layout.fallback(self.folder))
        found: dict[str, Run] = {}
        for name in sorted({name for folder in folders for name in self._days.names(folder)}):
            versions = self._versions(f"{self.folder}/{name}") if name.endswith(".json") else []
            if not all(versions):
                found |= self.recount(self._days.all(), f"run-{name.removesuffix('.json')}-")
            for run in filter(None, versions):
                found[run.run_id] = run.plus(found.get(run.run_id, run).entries)
        return sorted(
            (run for run in found.values() if run.entries), key=lambda run: -run.entries[0].sequence
        )

    def recount(self, days: Iterable[str], prefix: str = "run-") -> dict[str, Run]:
        entries: dict[str, list[Entry]] = {}
        for day in days:
            for name, part in self._days.documents(
                day, lambda n: n.startswith(prefix) and n.endswith(records.RUN_SUFFIX)
            ):
                with suppress(InvalidInput, KeyError, TypeError, ValueError):
                    record = records.decode(part)
                    entries.setdefault(record["run_id"], []).append(
                        Entry.of(record, f"{day}/{name}")
                    )
        return {run_id: Run(run_id, []).plus(own) for run_id, own in entries.items()}

    def record(self, entry: Entry) -> Record:
        try:
            return records.decode(self._days.document(entry.file, entry.id) or b"")
        except InvalidInput:
            path = f"{self._layout.executions}/{entry.file}"
            message = f"{path} is missing or unreadable. Restore it, or run `plansync sync`."
            raise InvalidInput(message, code="bad-record") from None
