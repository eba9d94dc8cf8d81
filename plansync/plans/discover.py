"""Which files are plans."""

import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from plansync import frameworks
from plansync.config import Config
from plansync.text import natural

_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
_NEVER_ENTERED = (".git", ".plansync", "node_modules", ".venv")
_ANY_DEPTH = "**"


class Entry(NamedTuple):
    name: str
    is_folder: bool  # False for a link to one, so that `**` cannot run in circles.


# Lists a folder, which is given as "" or with a final slash. A file lists as empty.
Lister = Callable[[str], list[Entry]]


def find(lister: Lister, config: Config, also: Iterable[str] = ()) -> list[str]:
    """Plan paths, in plan order. `also` adds plans that no pattern finds."""
    paths = []
    for pattern in patterns(config):
        paths.extend(sorted(_matches(lister, "", pattern, config), key=natural))
    paths.extend(sorted(also))
    exclusions = _exclusions(config)
    return [
        path
        for path in dict.fromkeys(paths)
        if is_markdown(path) and not _is_excluded(path, exclusions)
    ]


def find_nearby(lister: Lister, config: Config, subfolder: str) -> list[str]:
    """The plans of the nearest folder from `subfolder` upward that has any of its own.

    The root does not count. Nor does a folder inside a framework's tree: Spec Kit's
    `specs/001-login/plan.md` is a design.
    """
    while subfolder:
        if not _is_in_a_frameworks_tree(subfolder):
            paths: list[str] = []
            for pattern in patterns(config):
                paths += _matches(lister, f"{subfolder}/", pattern, config)
            exclusions = _exclusions(config)
            plans = [path for path in paths if is_markdown(path)]
            if plans := [path for path in plans if not _is_excluded(path, exclusions)]:
                return plans
        subfolder, _, _ = subfolder.rpartition("/")
    return []


def _matches(lister: Lister, folder: str, pattern: str, config: Config) -> list[str]:
    """A user's own pattern takes every file. A built-in one, those that its framework would."""
    paths = list(_walk(lister, folder, _parts(pattern)))
    if pattern in config.extra_plans or pattern in (config.plans or ()):
        return paths
    return [path for path in paths if frameworks.owner_of(path).is_plan(path)]


def _is_in_a_frameworks_tree(folder: str) -> bool:
    trees = {archive.folder for archive in frameworks.ARCHIVES}
    for pattern in frameworks.plan_patterns():
        fixed_part, _, _ = pattern.partition("*")
        tree, slash, _ = fixed_part.rpartition("/")
        if slash:
            trees.add(f"{tree}/")
    return any(f"/{tree}" in f"/{folder.lower()}/" for tree in trees)


def is_plan(path: str, config: Config) -> bool:
    """Whether the patterns would find `path`, if it existed."""

    def list_only_that_path(folder: str) -> list[Entry]:
        if not path.startswith(folder):
            return []
        name, slash, _ = path.removeprefix(folder).partition("/")
        return [Entry(name, is_folder=bool(slash))]

    return is_markdown(path) and bool(find(list_only_that_path, config))


def is_markdown(path: str) -> bool:
    return path.lower().endswith(_MARKDOWN_SUFFIXES)


def patterns(config: Config) -> list[str]:
    live = config.plans
    if live is None:
        live = frameworks.plan_patterns()
    archived = [archive.folder + archive.plans for archive in frameworks.ARCHIVES]
    return [*live, *config.extra_plans, *archived]


def path_before_archiving(path: str) -> str | None:
    """Where a plan in a framework's archive came from. None for any other plan."""
    for archive in frameworks.ARCHIVES:
        if path.lower().startswith(archive.folder):
            return re.sub(archive.added, archive.removed, path, count=1, flags=re.IGNORECASE)
    return None


def _parts(pattern: str) -> list[str]:
    parts = pattern.replace("\\", "/").lower().split("/")
    return [part for part in parts if part not in ("", ".")]


def _walk(lister: Lister, folder: str, parts: list[str]) -> Iterator[str]:
    """The files below `folder` that fit the parts of a pattern."""
    if not parts:
        return
    part, *rest = parts
    if part == _ANY_DEPTH:
        yield from _walk(lister, folder, rest or ["*"])
        for entry in lister(folder):
            if entry.is_folder and entry.name not in _NEVER_ENTERED:
                yield from _walk(lister, f"{folder}{entry.name}/", parts)
        return
    for entry in lister(folder):
        if not _fits(entry.name.lower(), part):
            continue
        if rest:
            yield from _walk(lister, f"{folder}{entry.name}/", rest)
        elif not entry.is_folder:
            yield folder + entry.name


def _fits(name: str, part: str) -> bool:
    if part in ("*", name):
        return True
    # Compiling a pattern for each plain name would slow every start.
    has_wildcard = "*" in part or "?" in part or "[" in part
    return has_wildcard and fnmatchcase(name, part)


def _exclusions(config: Config) -> list[str]:
    """An excluded folder excludes all in it, and `**/` may stand for no folder at all."""
    exclusions = []
    for given in config.exclude:
        pattern = "/".join(_parts(given))
        exclusions += [pattern, f"{pattern}/*", pattern.replace("**/", "")]
    return exclusions


def _is_excluded(path: str, exclusions: list[str]) -> bool:
    return any(_fits(path.lower(), pattern) for pattern in exclusions)
