"""Which files are plans, which of them are retired, and what each is called."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from plansync.config import Config
from plansync.text import digest, natural, slug

DEFAULT_PLANS = (
    "PLAN.md",
    "IMPLEMENTATION_PLAN.md",
    "fix_plan.md",
    "task_plan.md",
    ".planning/PLAN.md",
    ".planning/phases/*/*PLAN.md",
    ".planning/quick/*/*PLAN.md",
    "specs/*/tasks.md",
    ".kiro/specs/*/tasks.md",
    "openspec/changes/*/tasks.md",
    "docs/plans/*.md",
    "docs/superpowers/plans/*.md",
    "conductor/tracks/*/plan.md",
    ".ralph/fix_plan.md",
    "docs/stories/*.md",
    "_bmad-output/implementation-artifacts/*.md",
)

# Each framework's archive: its folder, the plans in it, the part of a path it added, and what stood there.
_ARCHIVES = (
    (".planning/milestones/", "**/*PLAN.md", r"milestones/(?:[^/]+/)*(?=[^/]+/[^/]+$)", "phases/"),
    ("openspec/changes/archive/", "*/tasks.md", r"archive/(?:\d{4}-\d\d-\d\d-)?", ""),
    ("conductor/archive/", "*/plan.md", r"archive/", "tracks/"),
    ("docs/plans/completed/", "*.md", r"completed/", ""),
)
_NEVER_ENTERED = (".git", ".plansync", "node_modules", ".venv")
MARKDOWN = (".md", ".markdown", ".mdx")

# Lists a folder as (name, whether it is a real folder that `**` may enter); a file lists as empty.
Lister = Callable[[str], list[tuple[str, bool]]]


class Place(NamedTuple):
    path: str
    id: str
    origin: str | None  # Where a plan in an archive was before it moved.


def find(lister: Lister, config: Config, also: Iterable[str] = ()) -> list[str]:
    """Plan paths, in plan order. `also` adds plans that no pattern finds."""
    found: dict[str, None] = {}
    for glob in globs(config):
        found.update(dict.fromkeys(sorted(_walk(lister, "", _parts(glob)), key=natural)))
    found.update(dict.fromkeys(sorted(also)))
    return [
        path for path in found if path.lower().endswith(MARKDOWN) and not _is_excluded(path, config)
    ]


def is_plan(path: str, config: Config) -> bool:
    """Whether the patterns would find `path`, if it existed."""

    def lister(folder: str) -> list[tuple[str, bool]]:
        name, slash, _ = path.removeprefix(folder).partition("/")
        return [(name, bool(slash))] if path.startswith(folder) else []

    return bool(find(lister, config))


def globs(config: Config) -> list[str]:
    live = DEFAULT_PLANS if config.plans is None else config.plans
    return [*live, *config.extra_plans, *(folder + plans for folder, plans, _, _ in _ARCHIVES)]


def _parts(glob: str) -> list[str]:
    return [part for part in glob.replace("\\", "/").lower().split("/") if part not in ("", ".")]


def _fits(name: str, part: str) -> bool:
    if part == "*":
        return True
    return name.lower() == part or (
        any(char in part for char in "*?[") and fnmatchcase(name.lower(), part)
    )


def _walk(lister: Lister, folder: str, parts: list[str]) -> Iterator[str]:
    if parts[:1] == ["**"]:
        yield from _walk(lister, folder, parts[1:] or ["*"])
    for name, is_folder in lister(folder) if parts else ():
        if parts[0] == "**":
            if is_folder and name not in _NEVER_ENTERED:
                yield from _walk(lister, f"{folder}{name}/", parts)
        elif _fits(name, parts[0]):
            if len(parts) > 1:
                yield from _walk(lister, f"{folder}{name}/", parts[1:])
            elif not is_folder:
                yield folder + name


def _is_excluded(path: str, config: Config) -> bool:
    excluded = ["/".join(_parts(glob)) for glob in config.exclude]
    forms = [form for glob in excluded for form in (glob, glob + "/*", glob.replace("**/", ""))]
    return any(path.lower() == form or fnmatchcase(path.lower(), form) for form in forms)


def origin(path: str) -> str | None:
    for folder, _, added, before in _ARCHIVES:
        if path.lower().startswith(folder):
            return re.sub(added, before, path, count=1, flags=re.I)
    return None


def is_gsd(path: str) -> bool:
    lower = path.lower()
    return lower.endswith("plan.md") and lower.startswith(
        (".planning/phases/", ".planning/quick/", ".planning/milestones/")
    )


def summary_name(path: str) -> str | None:
    """The lower-cased name of the file by which GSD says that this plan is finished."""
    name = path.lower().rpartition("/")[2]
    numbered = name[:1].isdigit() and name.endswith("-plan.md")
    return name.removesuffix("plan.md") + "summary.md" if numbered or is_gsd(path) else None


def places(paths: list[str]) -> list[Place]:
    """Give each plan an id. In a collision, live plans win over retired ones, and the root's over others."""
    ranks = [(_short_id(path), origin(path) is not None, "/" in path) for path in paths]
    counts, best = Counter(ranks), {rank[0]: rank for rank in sorted(ranks, reverse=True)}
    keeps = [counts[rank] == 1 and best[rank[0]] == rank for rank in ranks]
    ids = [
        rank[0] if keep else slug(path.rpartition(".")[0], 1000)[-80:].strip("-.")
        for path, rank, keep in zip(paths, ranks, keeps, strict=True)
    ]
    taken = Counter(ids)
    return [
        Place(
            path,
            name
            if keep or (name and taken[name] == 1)
            else f"{name}-{digest(path, 6)}".lstrip("-"),
            origin(path),
        )
        for path, name, keep in zip(paths, ids, keeps, strict=True)
    ]


def _short_id(path: str) -> str:
    folder, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0].lower()
    if (
        stem[:1].isdigit()
        and stem.endswith("-plan")
        and (is_gsd(path) or re.fullmatch(r"[\d.-]+plan", stem))
    ):
        stem = stem.removesuffix("-plan")
    elif folder and stem in ("plan", "tasks", "fix_plan"):
        stem = folder.rpartition("/")[2]
    return slug(stem, 60) or f"plan-{digest(path, 6)}"
