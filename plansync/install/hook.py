"""The pre-commit hook.

A shell hook gets a marked block after its first line, so it keeps its name and place, which hook
managers rely on. Any other hook is renamed, and a small shell hook calls it after the check.
"""

import os
import re
import shlex

from plansync.blocks import Markers
from plansync.git.repository import Repository
from plansync.install import managers
from plansync.install.edits import Edits
from plansync.storage import files
from plansync.text import split_lines

_BEGIN = "# plansync:begin"
_END = "# plansync:end"

_EARLIER_HOOK = "pre-commit.before-plansync"
_EMPTY_HOOK = "#!/bin/sh\n# Made by plansync init.\n"
_HOOK_THAT_CALLS_THE_EARLIER = (
    f"{_EMPTY_HOOK}"
    f'earlier="$(dirname "$0")/{_EARLIER_HOOK}"\n'
    '[ ! -x "$earlier" ] || exec "$earlier" "$@"\n'
)
_SHELL_SHEBANG = re.compile(
    rb"""
    \#! [ \t]* \S*/
    (?: env [ ]+ )?
    (?: ba | da | k | z )? sh
    (?: [ \t] .* )? \n
    """,
    re.VERBOSE,
)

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
# In a hooks folder that other repositories share, the block runs only where `init` has been run.
_ONLY_WHERE_SET_UP = "git config --get plansync.python >/dev/null && "


def add(edits: Edits, repository: Repository) -> None:
    if not managers.runs_the_check(repository):
        _add_to(managers.place_for_the_check(repository), edits, repository)
    for hook in managers.other_places(repository):
        _add_to(hook, edits, repository)
    if advice := managers.advice_for_lefthook(repository):
        edits.warn(
            "hook-manager", "lefthook will overwrite the hook, and the check with it.", advice
        )


def is_working(repository: Repository) -> bool:
    hook = managers.place_for_the_check(repository)
    scripts = [hook, hook.removesuffix(".legacy")]  # Version 0.1.0 wrote to the latter.
    return managers.runs_the_check(repository) or any(map(_runs_the_check, scripts))


def _runs_the_check(hook: str) -> bool:
    if not (os.path.isfile(hook) and _is_switched_on(hook)):
        return False
    return managers.mentions_the_check(files.read(hook) or b"")


def _is_switched_on(hook: str) -> bool:
    return managers.needs_no_execute_bit(hook) or os.access(hook, os.X_OK)


def _add_to(hook: str, edits: Edits, repository: Repository) -> None:
    folder = os.path.dirname(hook)
    earlier_hook = os.path.join(folder, _EARLIER_HOOK)
    if os.path.exists(folder) and not os.path.isdir(folder):
        message = f"core.hooksPath is {folder}, which turns hooks off."
        edits.warn("no-hook", message, "Run `plansync check` in CI instead.")
        return

    if os.path.lexists(hook) and not _can_take_a_block(hook):
        if os.path.lexists(earlier_hook):
            message = f"{edits.shown(earlier_hook)} is in the way, so the hook was not added."
            edits.warn("no-hook", message, "Move it, and run init again.")
            return
        edits.rename(hook, earlier_hook)
        edits.changed.append(edits.shown(earlier_hook))

    is_new = not os.path.lexists(hook)
    if_new = _EMPTY_HOOK
    if os.path.lexists(earlier_hook):
        if_new = _HOOK_THAT_CALLS_THE_EARLIER
    block = _block_for(repository, hook)
    edits.edit(hook, lambda text: _with_block(text or if_new, _markers(repository), block))
    if is_new:
        files.make_executable(hook)


def remove(edits: Edits, repository: Repository) -> bool:
    """Returns whether another project of this repository still uses the hook."""
    hook = managers.place_for_the_check(repository)
    hooks = dict.fromkeys([hook, hook.removesuffix(".legacy"), *managers.other_places(repository)])
    still_in_use = [_remove_from(hook, edits, repository) for hook in hooks]
    return any(still_in_use)


def _remove_from(hook: str, edits: Edits, repository: Repository) -> bool:
    if not _has_any_block(hook):
        return False
    if _is_shared(repository, hook):
        message = (
            f"{hook} may serve other repositories, so its block stays. It no longer runs here."
        )
        edits.warn("shared-hook", message)
        return False

    edits.edit(hook, lambda text: _without_block(text, _markers(repository)))
    earlier_hook = os.path.join(os.path.dirname(hook), _EARLIER_HOOK)
    if not os.path.lexists(hook) and os.path.lexists(earlier_hook):
        edits.rename(earlier_hook, hook)
        return False
    return _has_any_block(hook)


def _markers(repository: Repository) -> Markers:
    """Each project in a repository has a block of its own."""
    project = " ".join(repository.prefix.split()) or "./"
    return Markers(f"{_BEGIN} {project}", f"{_END} {project}")


def _is_shared(repository: Repository, hook: str) -> bool:
    """Whether other repositories may run this hook too."""
    git_folder = os.path.join(repository.top, repository.text("rev-parse", "--git-common-dir"))
    own_folders = (repository.top, os.path.realpath(git_folder))
    return not any(files.is_inside(folder, os.path.dirname(hook)) for folder in own_folders)


def _block_for(repository: Repository, hook: str) -> str:
    guard = ""
    if _is_shared(repository, hook):
        guard = _ONLY_WHERE_SET_UP
    return _BLOCK.format(guard=guard, folder=shlex.quote(f"./{repository.prefix}"))


def _can_take_a_block(hook: str) -> bool:
    """Only a shell script that is switched on, is no link, and has LF line endings."""
    if os.path.islink(hook):
        return False
    script = files.read(hook)
    if not script or b"\r" in script:
        return False
    return _is_switched_on(hook) and _is_shell_script(script)


def _is_shell_script(script: bytes) -> bool:
    if script.startswith(b"#!"):
        return _SHELL_SHEBANG.match(script) is not None
    return b"\0" not in script  # Git gives any other text to the shell.


def _has_any_block(hook: str) -> bool:
    return os.path.isfile(hook) and _BEGIN.encode() in (files.read(hook) or b"")


def _with_block(script: str, markers: Markers, block: str) -> str:
    if markers.read(script) is not None:
        return markers.write(script, block)
    marked_block = f"{markers.begin}\n{block}{markers.end}\n"
    if not script.startswith("#!"):
        return marked_block + script
    shebang, *rest = split_lines(script)
    return "".join([shebang, marked_block, *rest])


def _without_block(script: str, markers: Markers) -> str:
    """Empty if nothing is left but what `add` put around the block."""
    lines = split_lines(script)
    for first, last in reversed(markers.spans(lines)):
        del lines[first : last + 1]
    rest = "".join(lines)
    if rest in (_EMPTY_HOOK, _HOOK_THAT_CALLS_THE_EARLIER):
        return ""
    return rest
