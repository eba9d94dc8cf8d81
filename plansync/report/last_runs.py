"""How the last `plansync work` on each branch went, as far as its records cannot tell."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from plansync.git.repository import Repository
from plansync.report.since import Since
from plansync.storage.layout import KEPT_BY_WORK, Layout
from plansync.text import count, shell_word

_SUFFIX = ".run.json"


class LastRun(NamedTuple):
    branch: str
    at: str
    why_it_stopped: str | None  # None if it did all that it could.


class RunNote(NamedTuple):
    branch: str
    message: str
    command: str | None = None


def save(layout: Layout, name: str, run: LastRun) -> None:
    layout.write(f"{KEPT_BY_WORK}/{name}{_SUFFIX}", json.dumps(run._asdict()).encode())


def notes_on_runs(layout: Layout, since: Since) -> list[RunNote]:
    notes = []
    for run in _last_runs(layout, since):
        if run.why_it_stopped:
            notes.append(RunNote(run.branch, run.why_it_stopped))
        if unmerged := note_on_unmerged_work(layout, run.branch):
            notes.append(unmerged)
    return notes


def note_on_unmerged_work(layout: Layout, branch: str) -> RunNote | None:
    repository = Repository.around(layout.root)
    tip = repository and repository.commit(f"refs/heads/{branch}")
    if not (repository and tip and repository.commit("HEAD")):
        return None
    commits = int(repository.text("rev-list", "--count", f"HEAD..{tip}"))
    if not commits:
        return None
    message = f"{branch} has {count(commits, 'commit')} that this checkout lacks."
    return RunNote(branch, message, f"git merge {shell_word(branch)}")


def _last_runs(layout: Layout, since: Since) -> Iterator[LastRun]:
    for name in sorted(layout.names(KEPT_BY_WORK)):
        if not name.endswith(_SUFFIX):
            continue
        with suppress(ValueError, TypeError):
            run = LastRun(**json.loads(layout.read(f"{KEPT_BY_WORK}/{name}") or b""))
            if since.includes(run.at):
                yield run
