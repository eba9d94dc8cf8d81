"""Finding a repository's folders without starting git, which `apply` has no time for."""

import os
from typing import NamedTuple

_LONGEST_PATH = 4096


class Checkout(NamedTuple):
    """The folders of one worktree. In the main worktree, both git folders are its `.git`."""

    top: str  # The top of the work tree.
    git_dir: str  # This worktree's own.
    common_dir: str  # Shared by all worktrees.


def checkout_of(folder: str) -> Checkout | None:
    """The worktree that `folder` is in. None if there is none, or its `.git` is broken."""
    top = _nearest_with_dot_git(folder)
    if top is None:
        return None
    git_dir = _git_dir_of(top)
    if git_dir is None:
        return None
    if not os.path.exists(os.path.join(git_dir, "HEAD")):
        return None
    common_dir = _follow(os.path.join(git_dir, "commondir"))
    return Checkout(top, git_dir, common_dir or git_dir)


def worktrees(common_dir: str) -> dict[str, str]:
    """The top folder of each worktree that still exists, by its git folder."""
    tops = {common_dir: os.path.dirname(common_dir)}
    linked = os.path.join(common_dir, "worktrees")
    if not os.path.isdir(linked):
        return tops
    for name in os.listdir(linked):
        git_dir = os.path.join(linked, name)
        dot_git = _follow(os.path.join(git_dir, "gitdir"))
        if dot_git and os.path.exists(dot_git):
            tops[git_dir] = os.path.dirname(dot_git)
    return tops


def _nearest_with_dot_git(folder: str) -> str | None:
    while not os.path.lexists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return folder


def _git_dir_of(top: str) -> str | None:
    dot_git = os.path.join(top, ".git")
    if os.path.isdir(dot_git):
        return dot_git
    # In a linked worktree or a submodule, `.git` is a file that says where the folder is.
    return _follow(dot_git, prefix="gitdir: ")


def _follow(pointer: str, prefix: str = "") -> str | None:
    """The path that the file `pointer` holds after `prefix`. It may be relative to that file."""
    try:
        with open(pointer, "rb") as file:
            line = os.fsdecode(file.read(_LONGEST_PATH)).strip()
    except OSError:
        return None
    if not line.startswith(prefix):
        return None
    folder = os.path.dirname(pointer)
    target = line.removeprefix(prefix)
    return os.path.realpath(os.path.join(folder, target))
