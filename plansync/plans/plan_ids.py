"""Giving each plan a short id, such as `03-05` or `checkout`."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from plansync import frameworks
from plansync.plans.discover import path_before_archiving
from plansync.text import digest, slug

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
