"""What a run tells those who watch it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from plansync.core import files, processes
from plansync.core.data import envelope
from plansync.core.text import one_line
from plansync.records.state_block import Share
from plansync.reports.last_run import AtWork, LastRun, RunNote, save, stop_file
from plansync.reports.needs import Need
from plansync.state.views import Assignment
from plansync.work.pull_requests import Awaited
from plansync.work.run import Run

_SECONDS_TO_NOTIFY = 30


class EventKind(StrEnum):
    NOTE = "note"
    STARTED = "started"
    LANDED = "landed"
    PROPOSED = "proposed"
    FAILED = "failed"
    BLOCKED = "blocked"
    HELD = "held"
    CARRIED = "carried"
    REDO = "redo"
    DROPPED = "dropped"
    WAITING = "waiting"
    NEEDS_PERSON = "needs_person"


class Event(Struct, frozen=True):
    event: str  # A `Kind`.
    at: str
    message: str
    task: str | None = None
    title: str | None = None
    attempt: int | None = None
    commit: str | None = None
    command: str | None = None  # What a person can run to answer it.


class LandedTask(Struct, frozen=True):
    task: str
    title: str
    commit: str
    evidence_source: str


class RunEnd(Struct, frozen=True):
    """The last event."""

    at: str
    reason: str
    message: str
    exit_code: int
    branch: str
    landed: Sequence[LandedTask]
    needs_person: Sequence[Need]
    tasks_done: int
    tasks_total: int
    cost_usd: float | None
    duration_ms: int
    unmerged: RunNote | None
    pull_requests: Sequence[Awaited] = ()
    event: str = "finished"


class Moment(Struct, frozen=True):
    workers: list[AtWork]
    progress: Share
    cost_usd: float | None
    seconds: float
    waits_for: str | None
    waits_until: float | None


class Watcher(Protocol):
    def on_event(self, event: Event) -> None: ...

    def on_moment(self, moment: Moment) -> None: ...


class Announcer:
    def __init__(self, run: Run, watcher: Watcher) -> None:
        self._run = run
        self._watcher = watcher
        self._last_run = LastRun.of_this_process(run.branch, self.now, run.settings)

    @property
    def now(self) -> str:
        return self._run.clock.now().isoformat(timespec="seconds")

    def say(
        self,
        kind: EventKind,
        message: str,
        task: Assignment | None = None,
        *,
        commit: str | None = None,
        command: str | None = None,
        notifies: bool = False,
    ) -> None:
        message = self._run.scrubber.text(message)
        event = Event(kind.value, self.now, message, commit=commit, command=command)
        if task:
            event = replace(event, task=task.ref, title=task.title, attempt=task.attempt)
        self._watcher.on_event(event)
        if notifies or kind is EventKind.NEEDS_PERSON:
            self.notify(event)

    def show(self, moment: Moment) -> None:
        self._watcher.on_moment(moment)
        now = replace(
            self._last_run,
            workers=moment.workers,
            cost_usd=moment.cost_usd,
            waits_for=moment.waits_for and self._run.scrubber.text(moment.waits_for),
            waits_until=moment.waits_until,
        )
        if now != self._last_run:
            with suppress(OSError):  # A full disk is reported where it matters.
                self._save(now)

    @property
    def is_asked_to_stop(self) -> bool:
        return self._run.layout.exists(stop_file(self._run.name))

    def note_the_start(self) -> None:
        files.discard(self._run.layout.absolute(stop_file(self._run.name)))
        self._save(self._last_run)

    def note_the_end(self, why_it_stopped: str | None) -> None:
        scrubbed = why_it_stopped and self._run.scrubber.text(why_it_stopped)
        ended = replace(self._last_run, at=self.now, process=None, workers=(), waits_for=None)
        self._save(replace(ended, why_it_stopped=scrubbed, waits_until=None))
        files.discard(self._run.layout.absolute(stop_file(self._run.name)))

    def _save(self, last_run: LastRun) -> None:
        save(self._run.layout, self._run.name, last_run)
        self._last_run = last_run

    def notify(self, event: Event | RunEnd) -> None:
        command = self._run.settings.notify
        if not command:
            return
        feed = (json.dumps(envelope(event)) + "\n").encode()
        ended = processes.run(command, self._run.layout.root, {}, _SECONDS_TO_NOTIFY, feed=feed)
        if ended.exit_code != 0:
            self.say(EventKind.NOTE, f"[work] notify failed: {one_line(ended.output, 200)}")
