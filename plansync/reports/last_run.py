"""What each run of `plansync work` leaves for `status`: what it is doing, or how it ended."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from plansync.core import files
from plansync.core.data import read_json, write_json
from plansync.core.git import Repository
from plansync.core.settings import WorkSettings
from plansync.core.text import count, dollars
from plansync.storage.layout import KEPT_BY_WORK, Layout

_SUFFIX = ".run.json"
_DRIFT_OF_A_CLOCK = 60


class AtWork(Struct, frozen=True):
    """One worker, at this moment."""

    worker: int
    task: str
    title: str
    attempt: int
    stage: str
    started: float  # In seconds since 1970.
    output: str  # The file with what its agent has printed so far.


class LastRun(Struct, frozen=True):
    branch: str
    at: str  # When it started, or once it has ended, when that was.
    why_it_stopped: str | None  # None if it did all that it could.
    push: bool = False
    max_cost: float | None = None
    cost_usd: float | None = None

    # Until it has ended.
    process: tuple[int, int] | None = None  # Its id, and when it started.
    workers: Sequence[AtWork] = ()
    waits_for: str | None = None
    waits_until: float | None = None

    @staticmethod
    def of_this_process(branch: str, at: str, settings: WorkSettings) -> "LastRun":
        import psutil

        process = psutil.Process()
        return LastRun(
            branch,
            at,
            why_it_stopped=f"The run on {branch} was killed. The same command carries on.",
            push=settings.push,
            max_cost=settings.max_cost,
            process=(process.pid, int(process.create_time())),
        )

    @property
    def spend(self) -> str:
        if self.cost_usd is None and self.max_cost is None:
            return ""
        limit = "" if self.max_cost is None else f" of {dollars(self.max_cost)}"
        return f"It has spent {dollars(self.cost_usd or 0)}{limit}."

    @property
    def why_it_waits(self) -> str:
        until = self.waits_until and f" until {datetime.fromtimestamp(self.waits_until):%a %H:%M}"
        return f"It waits{until or ''}: {self.waits_for}" if self.waits_for else ""

    @property
    def is_going(self) -> bool:
        if self.process is None:
            return False
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(self.process[0])
            is_the_same = abs(process.create_time() - self.process[1]) < _DRIFT_OF_A_CLOCK
            return is_the_same and process.status() != psutil.STATUS_ZOMBIE
        return False


class RunNote(Struct, frozen=True):
    branch: str
    message: str
    command: str | None = None


def save(layout: Layout, name: str, run: LastRun) -> None:
    layout.prepare()
    path = layout.absolute(f"{KEPT_BY_WORK}/{name}{_SUFFIX}")
    files.write(path, write_json(run), layout.scratch, durable=False)


def stop_file(name: str) -> str:
    return f"{KEPT_BY_WORK}/{name}.stop"


def last_runs(layout: Layout) -> dict[str, LastRun]:
    """By name. Each branch has one."""
    runs = {}
    for name in layout.names(KEPT_BY_WORK):
        if name.endswith(_SUFFIX):
            with suppress(ValueError):
                run = read_json(layout.read(f"{KEPT_BY_WORK}/{name}"), LastRun)
                runs[name.removesuffix(_SUFFIX)] = run
    return runs


def going_runs(layout: Layout) -> dict[str, LastRun]:
    return {name: run for name, run in last_runs(layout).items() if run.is_going}


def ask_to_stop(layout: Layout) -> list[str]:
    """Returns the branches of the runs that were asked."""
    runs = going_runs(layout)
    for name in runs:
        layout.write(stop_file(name), b"")
    return [run.branch for run in runs.values()]


def about_stopping(branches: list[str]) -> str:
    lines = [f"The run on {branch} stops once its attempts have landed." for branch in branches]
    return "\n".join(lines) or "No run is going."


def notes_on(layout: Layout, name: str, run: LastRun) -> Iterator[RunNote]:
    if run.why_it_stopped and not run.is_going:
        yield RunNote(run.branch, run.why_it_stopped)
    if unmerged := note_on_unmerged_work(layout, run.branch, f"refs/plansync/{name}/landed"):
        yield unmerged


def note_on_unmerged_work(
    layout: Layout, branch: str, own_ref: str | None = None
) -> RunNote | None:
    repository = Repository.around(layout.root)
    if not (repository and repository.commit("HEAD")):
        return None
    ahead = own_ref and repository.commit(own_ref)
    tip = ahead or repository.commit(f"refs/heads/{branch}")
    commits = int(repository.text("rev-list", "--count", f"HEAD..{tip}")) if tip else 0
    if not commits:
        return None
    place = str(own_ref if ahead else branch)
    message = f"{place} has {count(commits, 'commit')} that this checkout lacks."
    return RunNote(branch, message, f"git merge {shlex.quote(place)}")
