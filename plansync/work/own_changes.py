"""What plansync's commands have changed in the user's checkout, such as a person's `reopen`."""

import os
from typing import NamedTuple

from plansync import config
from plansync.engine import ledger
from plansync.git.repository import Repository
from plansync.history.days import base_name, day_in
from plansync.plans import discover
from plansync.work.site import NO_HOOKS, Site

_FILES_OF_INIT = (config.FILE_NAME, ".gitattributes", ".gitignore")
_MESSAGE = "Record changes to the plans"


class Changes(NamedTuple):
    """Paths are from the top of the repository."""

    own: list[str]
    others: list[str]  # Of tracked files only.


def uncommitted(site: Site) -> Changes:
    git = site.git
    tracked = _changed_tracked_files(git)
    candidates = [path.removeprefix(git.prefix) for path in tracked if path.startswith(git.prefix)]
    untracked = git.files("--others", "--exclude-standard", under=[""])
    candidates += [path for path in untracked if _may_be_own(site, path)]

    committed = git.blobs([f"HEAD:{git.prefix}{path}" for path in candidates])
    own = []
    for path, before in zip(candidates, committed, strict=True):
        if _is_own(site, path, before):
            own.append(git.prefix + path)
    others = [path for path in tracked if path not in own]
    return Changes(own, others)


def commit(site: Site) -> None:
    """Call this under the project's lock. Whatever else is staged stays so."""
    changes = uncommitted(site)
    if not changes.own:
        return
    if _has_a_person_edited_a_plan(site, changes):
        return  # A record must not go without its tick, and a person's edit must not go at all.
    _stage(site.git, changes.own)

    # With an index of its own, the commit leaves out what the person has staged.
    apart = site.git.with_variables(GIT_INDEX_FILE=os.path.join(site.folder, "index"))
    apart.run(*NO_HOOKS, "read-tree", "HEAD")
    _stage(apart, changes.own)
    apart.run(*NO_HOOKS, "commit", "-q", "--allow-empty", "-m", _MESSAGE)


def _changed_tracked_files(git: Repository) -> list[str]:
    diff = ("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=dirty")
    on_disk = git.run(*diff, "HEAD", "--")
    staged = git.run(*diff, "--cached", "--")
    paths = os.fsdecode(on_disk + staged).split("\0")[:-1]
    return list(dict.fromkeys(paths))


def _has_a_person_edited_a_plan(site: Site, changes: Changes) -> bool:
    paths = (path.removeprefix(site.git.prefix) for path in changes.others)
    return any(discover.is_plan(path, site.config) for path in paths)


def _stage(git: Repository, paths: list[str]) -> None:
    names = os.fsencode("".join(f"{path}\0" for path in paths))
    git.run(*NO_HOOKS, "update-index", "--add", "--remove", "-z", "--stdin", feed=names)


def _may_be_own(site: Site, path: str) -> bool:
    return site.layout.is_a_log(path) or discover.is_markdown(path) or path in _FILES_OF_INIT


def _is_own(site: Site, path: str, before: bytes | None) -> bool:
    layout = site.layout
    now = layout.read(path) if os.path.isfile(layout.absolute(path)) else None
    if not layout.is_a_log(path):
        has_changed = (before or b"") != (now or b"")
        return has_changed and ledger.explains(layout, path, before, now)
    day = day_in(base_name(os.path.dirname(path)))
    if day and now is None:
        return layout.exists(layout.archive(day))  # Otherwise a person has deleted the record.
    is_new = before is None
    return is_new or layout.is_a_rewritten_log(path)
