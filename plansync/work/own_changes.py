"""What is not committed in the user's checkout. Some is plansync's own, such as a `reopen`."""

import os
from contextlib import suppress

from msgspec import Struct

from plansync.commands import ledger
from plansync.commands.workspace import Workspace
from plansync.core.errors import InvalidInput
from plansync.core.settings import SETTINGS_FILE
from plansync.plans import discover
from plansync.plans.model import Task
from plansync.plans.parse import parse
from plansync.records.days import base_name, day_in
from plansync.work.entries import with_an_index
from plansync.work.job import Job
from plansync.work.run import NO_HOOKS, Run, nul_separated
from plansync.work.wording import bare_words

_FILES_OF_INIT = (SETTINGS_FILE, ".gitattributes", ".gitignore")
_MESSAGE = "Record changes to the plans"


class Changes(Struct, frozen=True):
    """Paths are from the top of the repository."""

    own: list[str]
    others: list[str]


def uncommitted_changes(run: Run) -> Changes:
    git = run.git
    status = git.text(
        "status", "--porcelain", "-z", "-uall", "--ignore-submodules=dirty", "--no-renames"
    )
    paths = list(dict.fromkeys(line[3:] for line in status.split("\0")[:-1]))
    names = [path.removeprefix(git.prefix) for path in paths if path.startswith(git.prefix)]
    names = [name for name in names if _may_be_own(run, name)]
    committed = git.blobs([f"HEAD:{git.prefix}{name}" for name in names])
    pairs = zip(names, committed, strict=True)
    own = [git.prefix + name for name, before in pairs if _is_own(run, name, before)]
    return Changes(own, sorted(set(paths) - set(own)))


def commit_of_own_changes(run: Run, home: Workspace, tip: str) -> str | None:
    """On `tip`, and on no branch yet. Call this under the project's lock."""
    changes = uncommitted_changes(run)
    if not changes.own or _need_more_than_themselves(run, home, changes):
        return None
    with with_an_index(run.git, run.folder, tip, {}) as apart:
        update = ("update-index", "--add", "--remove", "-z", "--stdin")
        apart.run(*NO_HOOKS, *update, feed=nul_separated(changes.own))
        tree = apart.text("write-tree")
    is_signed = run.git.text("config", "--bool", "commit.gpgSign", allow=[1]) == "true"
    return run.git.text("commit-tree", *["-S"] * is_signed, "-p", tip, "-m", _MESSAGE, tree)


def is_being_reworded(run: Run, job: Job) -> bool:
    """The tick would stand beside words that no agent has read."""
    path = job.task.plan
    on_the_disk = run.layout.read(path)
    if not run.lands_in_the_checkout or on_the_disk in (None, job.plans[path].data):
        return False
    (committed,) = run.git.blobs([f"HEAD:{run.git.prefix}{path}"])
    with suppress(InvalidInput):
        plans = (parse(path, data or b"", run.config.words) for data in (committed, on_the_disk))
        before, after = (plan.find(job.address.task) for plan in plans)
        return bool(before) and _words_of(before) != _words_of(after)
    return False


def _words_of(task: Task | None) -> list[str]:
    return bare_words(task.text, task.id) if task else []


def _need_more_than_themselves(run: Run, home: Workspace, changes: Changes) -> bool:
    """A record must not go without its tick, nor a tick without its code."""
    prefix = run.git.prefix
    edited = [path.removeprefix(prefix) for path in changes.others]
    if run.git.files(under=[name for name in edited if run.is_a_plan(name)]):
        return True
    records = [path.removeprefix(f"{prefix}{run.layout.executions}/") for path in changes.own]
    rows = (row for file in records for row in home.history.rows_in_file(file))
    return bool(changes.others) and any(row.is_tick for row in rows)


def _may_be_own(run: Run, path: str) -> bool:
    return run.layout.is_a_log(path) or discover.is_markdown(path) or path in _FILES_OF_INIT


def _is_own(run: Run, path: str, before: bytes | None) -> bool:
    layout = run.layout
    now = layout.read(path) if os.path.isfile(layout.absolute(path)) else None
    if not layout.is_a_log(path):
        has_changed = (before or b"") != (now or b"")
        return has_changed and ledger.explains(layout, path, before, now)
    day = day_in(base_name(os.path.dirname(path)))
    if day and now is None:
        return layout.exists(layout.archive(day))  # Otherwise a person has deleted the record.
    is_new = before is None
    return is_new or layout.is_a_rewritten_log(path)
