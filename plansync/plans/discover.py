"""Which files are plans, and what each is called."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from plansync import frameworks
from plansync.core.settings import Settings
from plansync.core.text import digest, natural, slug
from plansync.plans.model import Plan
from plansync.plans.names import unpadded

# Which files are plans.

_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
_NEVER_ENTERED = (".git", ".plansync", "node_modules", ".venv")
_COMMON_NAMES = ("TODO.md", "TASKS.md", "ROADMAP.md", "docs/PLAN.md", "tasks/todo.md", "PLAN-*.md")
_ANY_DEPTH = "**"


class FolderEntry(Struct, frozen=True):
    name: str
    is_folder: bool  # False for a link to one, so that `**` cannot run in circles.


# Lists a folder, which is given as "" or with a final slash. A file lists as empty.
Lister = Callable[[str], list[FolderEntry]]


def find(lister: Lister, config: Settings, also: Iterable[str] = ()) -> list[str]:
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


def find_by_common_names(lister: Lister, config: Settings) -> list[str]:
    """They are a project's plans only if it has no others."""
    if config.plans is not None:
        return []
    exclusions = _exclusions(config)
    paths = (path for name in _COMMON_NAMES for path in sorted(_walk(lister, "", _parts(name))))
    return [path for path in paths if not _is_excluded(path, exclusions)]


def patterns_that_find_nothing(lister: Lister, config: Settings) -> list[str]:
    own = (*(config.plans or ()), *config.extra_plans)
    return [each for each in own if not any(map(is_markdown, _walk(lister, "", _parts(each))))]


def find_nearby(lister: Lister, config: Settings, subfolder: str) -> list[str]:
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


def _matches(lister: Lister, folder: str, pattern: str, config: Settings) -> list[str]:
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


def is_plan(path: str, config: Settings) -> bool:
    """Whether the patterns would find `path`, if it existed."""

    def list_only_that_path(folder: str) -> list[FolderEntry]:
        if not path.startswith(folder):
            return []
        name, slash, _ = path.removeprefix(folder).partition("/")
        return [FolderEntry(name, is_folder=bool(slash))]

    return is_markdown(path) and bool(find(list_only_that_path, config))


def is_markdown(path: str) -> bool:
    return path.lower().endswith(_MARKDOWN_SUFFIXES)


def patterns(config: Settings) -> list[str]:
    live = config.plans
    if live is None:
        live = tuple(frameworks.plan_patterns())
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
    for entry in _fitting(lister(folder), part):
        if rest:
            yield from _walk(lister, f"{folder}{entry.name}/", rest)
        elif not entry.is_folder:
            yield folder + entry.name


def _fitting(entries: Iterable[FolderEntry], part: str) -> list[FolderEntry]:
    # Compiling a pattern for each plain name would slow every start.
    if set(part).isdisjoint("*?["):
        return [entry for entry in entries if entry.name.lower() == part]
    return [entry for entry in entries if _fits(entry.name.lower(), part)]


def _fits(name: str, part: str) -> bool:
    return part in ("*", name) or fnmatchcase(name, part)


def _exclusions(config: Settings) -> list[str]:
    """An excluded folder excludes all in it, and `**/` may stand for no folder at all."""
    exclusions = []
    for given in config.exclude:
        pattern = "/".join(_parts(given))
        exclusions += [pattern, f"{pattern}/*", pattern.replace("**/", "")]
    return exclusions


def _is_excluded(path: str, exclusions: list[str]) -> bool:
    return any(_fits(path.lower(), pattern) for pattern in exclusions)


# Giving each plan a short id, such as `03-05` or `checkout`.

# A plan with one of these names goes by the name of its folder.
_GENERIC_NAMES = ("plan", "tasks", "fix_plan")
_MAX_SHORT_ID = 60
_MAX_LONG_ID = 80
_HASH_LENGTH = 6


def plan_ids(paths: Iterable[str]) -> dict[str, str]:
    """The id for each path. Where short ids collide, all but the first in rank get a long one."""
    rivals = defaultdict(list)
    for path in paths:
        rivals[_short_id(path)].append(path)

    ids = {}
    long_ids = {}
    for short_id, rival_paths in rivals.items():
        winner = _sole_first_in_rank(rival_paths)
        for path in rival_paths:
            if path == winner:
                ids[path] = short_id
            else:
                long_ids[path] = _long_id(path)

    uses = Counter([*ids.values(), *long_ids.values()])
    for path, long_id in long_ids.items():
        if long_id and uses[long_id] == 1:
            ids[path] = long_id
        else:
            ids[path] = f"{long_id}-{digest(path, _HASH_LENGTH)}".lstrip("-")
    return ids


def _sole_first_in_rank(paths: list[str]) -> str | None:
    if len(paths) == 1:
        return paths[0]
    first, second, *_ = sorted(paths, key=_rank)
    if _rank(first) == _rank(second):
        return None
    return first


def _rank(path: str) -> tuple[bool, bool]:
    """Live plans come before archived ones, and those at the root before others."""
    is_archived = path_before_archiving(path) is not None
    is_in_a_folder = "/" in path
    return is_archived, is_in_a_folder


def _short_id(path: str) -> str:
    name = frameworks.owner_of(path).plan_name(path) or _plain_name(path)
    return slug(name, _MAX_SHORT_ID) or f"plan-{digest(path, _HASH_LENGTH)}"


def _plain_name(path: str) -> str:
    folder, _, file_name = path.rpartition("/")
    stem, _, _ = file_name.lower().rpartition(".")
    if folder and stem in _GENERIC_NAMES:
        _, _, folder_name = folder.rpartition("/")
        return folder_name
    return stem


def _long_id(path: str) -> str:
    """The end of the whole path."""
    without_suffix, _, _ = path.rpartition(".")
    return slug(without_suffix, 1000)[-_MAX_LONG_ID:].strip("-.")


# Finding a plan by its number alone: `04-02` or `4-2` for `04-02-cart`, `2.3` for `story-2-3`.

_NUMBERS = r"(?: (?: story | plan ) [ -]? )? (?P<numbers> \d+ [a-z]? (?: [.-] \d+ [a-z]? )* )"
_ONLY_NUMBERS = re.compile(rf"{_NUMBERS} (?: -plan )? (?: \.md )?", re.VERBOSE)
_LEADING_NUMBERS = re.compile(rf"{_NUMBERS} (?! \w )", re.VERBOSE)


def with_number(name: str, plans: Iterable[Plan]) -> list[Plan]:
    """The plans whose names begin with the numbers that `name` consists of."""
    wanted = _ONLY_NUMBERS.fullmatch(name.lower())
    if wanted is None:
        return []
    numbers = _split(wanted["numbers"])
    numbered = {plan: _split(_numbers_of(plan)) for plan in plans}
    same = [plan for plan, own in numbered.items() if own == numbers]
    if same or len(numbers) == 1:
        return same
    # The rest of a name may begin with a number too, as in `04-02-404-page`.
    return [plan for plan, own in numbered.items() if own[: len(numbers)] == numbers]


def with_number_in_its_phase(name: str, plans: Iterable[Plan]) -> list[Plan]:
    """To its neighbours, plan 03-01 is also just 01."""
    return [plan for plan in plans if _numbers_of(plan).split("-")[1:2] == [unpadded(name)]]


def _numbers_of(plan: Plan) -> str:
    """Those of the file's name, or else of its folder's, without leading zeros."""
    if number := frameworks.owner_of(plan.path).plan_number(plan.path):
        return number
    for name in reversed(plan.path.lower().split("/")[-2:]):
        if match := _LEADING_NUMBERS.match(name):
            return unpadded(match["numbers"])
    return ""


def _split(numbers: str) -> list[str]:
    return re.split(r"[.-]", unpadded(numbers))
