"""Finding a repository's folders without starting git, which `apply` has no time for."""

import os
from typing import NamedTuple


class Checkout(NamedTuple):
    top: str
    git_dir: str  # This worktree's own.
    common_dir: str  # Shared by all worktrees.


def _pointer(folder: str, name: str, prefix: str = "") -> str | None:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            target = os.fsdecode(file.read(4096)).strip()
    except OSError:
        return None
    return (
        os.path.realpath(os.path.join(folder, target.removeprefix(prefix)))
        if target.startswith(prefix)
        else None
    )


def checkout_of(folder: str) -> Checkout | None:
    while not os.path.lexists(dot_git := os.path.join(folder, ".git")):
        if os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)
    git_dir = dot_git if os.path.isdir(dot_git) else _pointer(folder, ".git", "gitdir: ")
    if not git_dir or not os.path.exists(os.path.join(git_dir, "HEAD")):
        return None
    return Checkout(folder, git_dir, _pointer(git_dir, "commondir") or git_dir)


def worktrees(common_dir: str) -> dict[str, str]:
    """The git folder and the work folder of each worktree that still exists."""
    found = {common_dir: os.path.dirname(common_dir)}
    linked = os.path.join(common_dir, "worktrees")
    for name in os.listdir(linked) if os.path.isdir(linked) else ():
        dot_git = _pointer(os.path.join(linked, name), "gitdir")
        if dot_git and os.path.exists(dot_git):
            found[os.path.join(linked, name)] = os.path.dirname(dot_git)
    return found
