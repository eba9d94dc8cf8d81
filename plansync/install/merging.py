"""Telling git to merge plans and derived files with plansync's driver."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from fnmatch import fnmatchcase

from plansync.blocks import Markers
from plansync.config import Config
from plansync.git.repository import Repository
from plansync.install.edits import Edits
from plansync.merge.driver import CONFLICT_EXIT_CODE
from plansync.plans import discover
from plansync.storage.layout import GSD_STATE

_MARKERS = Markers("# plansync:begin", "# plansync:end")


def _git_settings() -> dict[str, str]:
    python = sys.executable.replace(os.sep, "/")
    # A driver that fails leaves only our side and no markers, so git's own merge stands behind it.
    driver = (
        f"{shlex.quote(python).replace('%', '%%')} -P -m plansync merge-driver -- %O %A %B %L %P; "
        f"case $? in 0) ;; {CONFLICT_EXIT_CODE}) exit 1 ;; "
        "*) git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B || exit 1 ;; esac"
    )
    return {
        "merge.plansync.name": "plansync",
        "merge.plansync.driver": driver,
        "plansync.python": python,
    }


def _line(glob: str, attributes: str) -> str:
    return (
        "/"
        + re.sub(r"\s", "[[:space:]]", glob.replace("\\", "/").removeprefix("./"))
        + f" {attributes}\n"
    )


def _attributes(config: Config, plans: Iterable[str]) -> str:
    globs = discover.globs(config)
    # plansync finds plans in any letter case, and git does not.
    globs += [
        re.sub(r"[*?\[]", r"[\g<0>]", path)
        for path in plans
        if not any(fnmatchcase(path, glob) for glob in globs)
    ]
    globs += [config.state_file] if config.state_file else ["STATE.md", GSD_STATE]
    lines = [_line(glob, "merge=plansync") for glob in dict.fromkeys(globs)]
    lines += [
        _line(f"{config.logs_dir}/{glob}", "merge=plansync text eol=lf")
        for glob in ("executions/*/*.yaml", "summary/*.json", "runs/*.json")
    ]
    return "".join(
        [*lines, _line(f"{config.logs_dir}/archive/*.tar.gz", "merge=plansync -text -diff")]
    )


def add(edits: Edits, repository: Repository, config: Config, plans: Iterable[str]) -> None:
    edits.edit(".gitattributes", lambda text: _MARKERS.write(text, _attributes(config, plans)))
    stale = {
        name: value
        for name, value in _git_settings().items()
        if _setting(repository, name) != value
    }
    for name, value in stale.items():
        repository.run("config", "--local", "--replace-all", name, value)
    edits.changed += [edits.shown(repository.git_path("config"))] if stale else []


def remove(edits: Edits, repository: Repository, *, keep_driver: bool) -> None:
    edits.edit(".gitattributes", _MARKERS.remove)
    if not keep_driver and any(_setting(repository, name) for name in _git_settings()):
        for section in ("merge.plansync", "plansync"):
            repository.run("config", "--local", "--remove-section", section, allow=[128])
        edits.changed.append(edits.shown(repository.git_path("config")))


def _setting(repository: Repository, name: str) -> str:
    return repository.text("config", "--local", "--get", name, allow=[1])
