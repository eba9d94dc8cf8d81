"""Finding a repository's folders and branches without starting git, which is slow."""

import os
from contextlib import suppress

from msgspec import Struct

_LONGEST_PATH = 4096


class Checkout(Struct, frozen=True):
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


def worktrees_of(common_dir: str) -> dict[str, str]:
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


# Which branch is checked out, and which is the default. Nearly always without starting git.

_LOCAL = "refs/heads/"
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_POINTER = "ref: "


def branch_of(folder: str) -> str | None:
    """The branch that is checked out. None outside git, and on a detached HEAD."""
    checkout = checkout_of(folder)
    if checkout is None:
        return None
    return _branch_behind("HEAD", checkout, checkout.git_dir, _LOCAL)


def default_branch(checkout: Checkout, remote: str = "origin") -> str:
    """That of the remote, else the first of the usual names that a branch has."""
    its_branches = f"refs/remotes/{remote}/"
    named = _branch_behind(f"{its_branches}HEAD", checkout, checkout.common_dir, its_branches)
    if named:
        return named
    current = branch_of(checkout.top)
    for name in _USUAL_DEFAULTS:
        if name == current or has_branch(checkout, name):
            return name
    # A clone may have only the one branch that it works on. Without a remote, that is all there is.
    has_a_remote = '[remote "' in _text_of(os.path.join(checkout.common_dir, "config"))
    return "main" if has_a_remote else current or "main"


def _branch_behind(pointer: str, checkout: Checkout, folder: str, prefix: str) -> str | None:
    if _keeps_refs_in_a_table(checkout):
        target = _ask_git(checkout, "symbolic-ref", "-q", pointer)
    else:
        target = _text_of(os.path.join(folder, pointer)).removeprefix(_POINTER)
    if not target.startswith(prefix):
        return None
    return target.removeprefix(prefix)


def has_branch(checkout: Checkout, name: str) -> bool:
    ref = _LOCAL + name
    if _keeps_refs_in_a_table(checkout):
        return bool(_ask_git(checkout, "rev-parse", "-q", "--verify", ref))
    if os.path.isfile(os.path.join(checkout.common_dir, ref)):
        return True
    return ref in _text_of(os.path.join(checkout.common_dir, "packed-refs")).split()


def _keeps_refs_in_a_table(checkout: Checkout) -> bool:
    return os.path.isdir(os.path.join(checkout.common_dir, "reftable"))


def _ask_git(checkout: Checkout, *arguments: str) -> str:
    import subprocess

    git = subprocess.run(["git", "--git-dir", checkout.git_dir, *arguments], capture_output=True)
    return os.fsdecode(git.stdout).strip()


def _text_of(path: str) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read()).strip()
    return ""
