"""What `check --auto` looks at. A hook manager runs one command, at a commit and in CI alike."""

import os
import posixpath
from typing import NamedTuple

from plansync import config, frameworks
from plansync.git.branches import default_branch
from plansync.git.locate import checkout_of
from plansync.git.repository import Repository


class Scope(NamedTuple):
    folders: list[str]  # Of the projects, from the top of the repository. The top itself is "".
    since: str | None  # The index is compared with this, or else with the last commit.


def scope_in(repository: Repository) -> Scope:
    """`repository` is seen from its top."""
    folders = _project_folders(repository)
    is_committing = "GIT_INDEX_FILE" in os.environ
    if since := os.environ.get("PRE_COMMIT_FROM_REF"):
        return Scope(folders, since)
    if is_committing or repository.changes(repository.commit("HEAD"), staged=True):
        return Scope(folders, since=None)
    return Scope(folders, _start_of_the_work(repository))


def _project_folders(repository: Repository) -> list[str]:
    markers = {config.FILE_NAME, *frameworks.ROOT_MARKERS}
    folders = {""}
    for path in repository.files(under=[""]):
        parts = path.split("/")
        folders.update(posixpath.join("", *parts[:at]) for at in _places_of(markers, parts))
    return sorted(folder for folder in folders if os.path.isdir(f"{repository.top}/{folder}"))


def _places_of(markers: set[str], parts: list[str]) -> list[int]:
    return [place for place, part in enumerate(parts) if part in markers]


def _start_of_the_work(repository: Repository) -> str | None:
    """Where this branch left the default one. On that one itself, the commit before the last."""
    checkout = checkout_of(repository.top)
    assert checkout
    default = os.environ.get("GITHUB_BASE_REF") or default_branch(checkout)
    head = repository.commit("HEAD")
    for branch in (f"origin/{default}", default):
        tip = repository.commit(branch)
        base = tip and repository.merge_base(tip, "HEAD")
        if base and base != head:
            return base
    return repository.commit("HEAD^")
