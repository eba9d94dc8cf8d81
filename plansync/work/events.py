"""What a run tells those who watch it."""

import json
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from plansync.engine import processes
from plansync.history.state_block import Share
from plansync.report.last_runs import RunNote
from plansync.report.needs import Need
from plansync.schedule.views import Assignment
from plansync.text import envelope, one_line
from plansync.work.site import Site

_SECONDS_TO_NOTIFY = 30


class Kind(StrEnum):
    NOTE = "note"
    STARTED = "started"
    LANDED = "landed"
    FAILED = "failed"
    BLOCKED = "blocked"
    REDO = "redo"
    DROPPED = "dropped"
    WAITING = "waiting"
    NEEDS_PERSON = "needs_person"


class Event(NamedTuple):
    event: str  # A `Kind`.
    at: str
    message: str
    task: str | None = None
    title: str | None = None
    attempt: int | None = None
    commit: str | None = None
    command: str | None = None  # What a person can run to answer it.


class LandedTask(NamedTuple):
    task: str
    title: str
    commit: str


class Ending(NamedTuple):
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
    event: str = "finished"


class AtWork(NamedTuple):
    """One worker, at this moment."""

    worker: int
    task: Assignment
    stage: str
    seconds: float


class Moment(NamedTuple):
    workers: list[AtWork]
    progress: Share
    cost_usd: float | None
    seconds: float


class Watcher(Protocol):
    def on_event(self, event: Event) -> None: ...

    def on_moment(self, moment: Moment) -> None: ...


class Announcer:
    def __init__(self, site: Site, watcher: Watcher) -> None:
        self._site = site
        self.watcher = watcher

    @property
    def now(self) -> str:
        return self._site.clock.now().isoformat(timespec="seconds")

    def say(
        self,
        kind: Kind,
        message: str,
        task: Assignment | None = None,
        *,
        commit: str | None = None,
        command: str | None = None,
    ) -> None:
        message = self._site.scrubber.text(message)
        event = Event(kind.value, self.now, message, commit=commit, command=command)
        if task:
            event = event._replace(task=task.ref, title=task.title, attempt=task.attempt)
        self.watcher.on_event(event)
        if kind is Kind.NEEDS_PERSON:
            self.notify(event)

    def notify(self, event: Event | Ending) -> None:
        command = self._site.settings.notify
        if not command:
            return
        feed = (json.dumps(envelope(event)) + "\n").encode()
        ended = processes.run(command, self._site.layout.root, {}, _SECONDS_TO_NOTIFY, feed=feed)
        if ended.exit_code != 0:
            self.say(Kind.NOTE, f"[work] notify failed: {one_line(ended.output, 200)}")
