"""What plansync's commands have changed in the user's checkout, such as a person's `reopen`."""

import os
from typing import NamedTuple

from plansync import config
from plansync.engine import ledger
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
    options = ("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=dirty")
    listed = git.run(*options, "HEAD", "--") + git.run(*options, "--cached", "--")
    tracked = list(dict.fromkeys(os.fsdecode(path) for path in listed.split(b"\0") if path))
    new = git.files("--others", "--exclude-standard", under=[""])
    candidates = [path.removeprefix(git.prefix) for path in tracked if path.startswith(git.prefix)]
    candidates += [path for path in new if _may_be_own(site, path)]
    committed = git.blobs([f"HEAD:{git.prefix}{path}" for path in candidates])
    own = [
        git.prefix + path
        for path, before in zip(candidates, committed, strict=True)
        if _is_own(site, path, before)
    ]
    return Changes(own, [path for path in tracked if path not in own])


def commit(site: Site) -> None:
    """Call this under the project's lock. Whatever else is staged stays so."""
    changes = uncommitted(site)
    others = [path.removeprefix(site.git.prefix) for path in changes.others]
    # A record must not go without its tick, and a person's edit must not go at all.
    if not changes.own or any(discover.is_plan(path, site.config) for path in others):
        return
    index = os.path.join(site.folder, "index")
    apart = site.git.with_variables(GIT_INDEX_FILE=index)
    paths = os.fsencode("".join(f"{path}\0" for path in changes.own))
    update = ("update-index", "--add", "--remove", "-z", "--stdin")
    site.git.run(*NO_HOOKS, *update, feed=paths)
    apart.run(*NO_HOOKS, "read-tree", "HEAD")
    apart.run(*NO_HOOKS, *update, feed=paths)
    apart.run(*NO_HOOKS, "commit", "-q", "--allow-empty", "-m", _MESSAGE)


def _may_be_own(site: Site, path: str) -> bool:
    return _is_a_log(site, path) or discover.is_markdown(path) or path in _FILES_OF_INIT


def _is_a_log(site: Site, path: str) -> bool:
    layout = site.layout
    folders = (layout.executions, layout.rejected, layout.feedback, *_rewritten_folders(site))
    return path.startswith(tuple(f"{folder}/" for folder in folders))


def _rewritten_folders(site: Site) -> tuple[str, ...]:
    layout = site.layout
    return layout.summaries, layout.archives, layout.runs, layout.memos


def _is_own(site: Site, path: str, before: bytes | None) -> bool:
    layout = site.layout
    now = layout.read(path) if os.path.isfile(layout.absolute(path)) else None
    if not _is_a_log(site, path):
        return (before or b"") != (now or b"") and ledger.explains(layout, path, before, now)
    if now is None and (day := day_in(base_name(os.path.dirname(path)))):
        return layout.exists(layout.archive(day))
    return before is None or path.startswith(_rewritten_folders(site))
