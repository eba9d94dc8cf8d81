"""The pre-commit hook.

A shell hook gets a marked block after its first line, so it keeps its name and place, which hook
managers rely on. Any other hook is renamed, and a small shell hook calls it after the check.
"""

import os
import re
import shlex

from plansync.blocks import Markers
from plansync.git.repository import Repository
from plansync.install.edits import Edits
from plansync.storage import files
from plansync.text import split_lines

_KEPT = "pre-commit.before-plansync"
_FRESH = "#!/bin/sh\n# Made by plansync init.\n"
_WRAPPER = (
    _FRESH + f'earlier="$(dirname "$0")/{_KEPT}"\n[ ! -x "$earlier" ] || exec "$earlier" "$@"\n'
)
_SHELL = re.compile(rb"#![ \t]*\S*/(?:env +)?(?:ba|da|k|z)?sh(?:[ \t].*)?\n")

# The interpreter's path is in git's settings, not here: a hook may be committed.
_BLOCK = """\
if {guard}[ -d {folder} ]; then
  plansync_python=$(git config --get plansync.python) || true
  if [ -x "$plansync_python" ]; then
    "$plansync_python" -P -m plansync -C {folder} check --staged || exit $?
  elif command -v plansync >/dev/null 2>&1; then
    plansync -C {folder} check --staged || exit $?
  else
    echo "plansync is not installed, so the plans were not checked." >&2
  fi
fi
"""


def _markers(repository: Repository) -> Markers:
    project = " ".join(repository.prefix.split()) or "./"
    return Markers(f"# plansync:begin {project}", f"# plansync:end {project}")


def _path(repository: Repository) -> str:
    folder = repository.git_path("hooks")
    # Husky regenerates its `_` folder, and runs the hooks that lie beside it.
    return os.path.join(
        os.path.dirname(folder) if folder.endswith(f".husky{os.sep}_") else folder, "pre-commit"
    )


def _is_shared(repository: Repository, path: str) -> bool:
    """Whether other repositories may run this hook too."""
    common = os.path.realpath(
        os.path.join(repository.top, repository.text("rev-parse", "--git-common-dir"))
    )
    return not any(
        files.is_inside(folder, os.path.dirname(path)) for folder in (repository.top, common)
    )


def add(edits: Edits, repository: Repository) -> None:
    path, markers = _path(repository), _markers(repository)
    folder = os.path.dirname(path)
    if os.path.exists(folder) and not os.path.isdir(folder):
        edits.warn(
            "no-hook",
            f"core.hooksPath is {folder}, which turns hooks off.",
            "Run `plansync check` in CI instead.",
        )
        return
    guard = "git config --get plansync.python >/dev/null && " * _is_shared(repository, path)
    block = _BLOCK.format(guard=guard, folder=shlex.quote("./" + repository.prefix))
    if os.path.lexists(path) and not _takes_a_block(path):
        if os.path.lexists(kept := os.path.join(folder, _KEPT)):
            edits.warn(
                "no-hook",
                f"{edits.shown(kept)} is in the way, so the hook was not added.",
                "Move it, and run init again.",
            )
            return
        files.rename(path, kept)
        edits.changed.append(edits.shown(kept))
    start = _WRAPPER if os.path.lexists(os.path.join(folder, _KEPT)) else _FRESH

    def with_block(text: str) -> str:
        if markers.read(text) is not None:
            return markers.write(text, block)
        lines = split_lines(text or start)
        lines.insert(lines[0].startswith("#!"), f"{markers.begin}\n{block}{markers.end}\n")
        return "".join(lines)

    is_new = not os.path.lexists(path)
    edits.edit(path, with_block)
    if is_new:
        files.make_executable(path)


def _takes_a_block(path: str) -> bool:
    data = b"" if os.path.islink(path) else files.read(path) or b""
    is_shell = bool(_SHELL.match(data)) or (not data.startswith(b"#!") and b"\0" not in data)
    is_on = os.access(path, os.X_OK) or os.path.basename(os.path.dirname(path)) == ".husky"
    return bool(data) and is_shell and is_on and b"\r" not in data


def remove(edits: Edits, repository: Repository) -> bool:
    """Returns whether another project of this repository still uses the hook."""
    path, markers = _path(repository), _markers(repository)
    if not os.path.isfile(path) or b"# plansync:begin" not in (files.read(path) or b""):
        return False
    if _is_shared(repository, path):
        edits.warn(
            "shared-hook",
            f"{path} may serve other repositories, so its block stays. It no longer runs here.",
        )
        return False

    def without_block(text: str) -> str:
        lines = split_lines(text)
        for first, last in reversed(markers.spans(lines)):
            del lines[first : last + 1]
        return "" if "".join(lines) in (_FRESH, _WRAPPER) else "".join(lines)

    edits.edit(path, without_block)
    if not os.path.lexists(path) and os.path.lexists(
        kept := os.path.join(os.path.dirname(path), _KEPT)
    ):
        files.rename(kept, path)
        return False
    return b"# plansync:begin" in (files.read(path) or b"")
