"""The planning frameworks whose files plansync knows, one module each.

The rest of plansync names no framework. It asks the `owner_of` a plan, or calls the functions here,
which ask all of them, since one project may use several.
"""

from functools import lru_cache

from plansync.frameworks.bmad import Bmad
from plansync.frameworks.checklists import (
    CompletedFolder,
    Kiro,
    OpenSpec,
    Plain,
    PlansFolder,
    Ralph,
    SpecKit,
    Superpowers,
    TaskPlan,
)
from plansync.frameworks.conductor import Conductor
from plansync.frameworks.files import Value
from plansync.frameworks.framework import FileLock, Framework
from plansync.frameworks.gsd import Gsd

# Plans are offered in this order, except that those at the project root come first.
FRAMEWORKS: tuple[Framework, ...] = (
    Plain(),
    Gsd(),
    SpecKit(),
    Kiro(),
    OpenSpec(),
    PlansFolder(),
    Superpowers(),
    Conductor(),
    Ralph(),
    Bmad(),
    TaskPlan(),
    CompletedFolder(),
)

ARCHIVES = [framework.archive for framework in FRAMEWORKS if framework.archive]
ROOT_MARKERS = [framework.root_marker for framework in FRAMEWORKS if framework.root_marker]
STATE_FILES = [framework.state_file for framework in FRAMEWORKS if framework.state_file]
_CHECKPOINTS = [phrase for framework in FRAMEWORKS for phrase in framework.checkpoints]

COMPANIONS = [pattern for framework in FRAMEWORKS for pattern in framework.companions]

_NO_FRAMEWORK = Plain()


@lru_cache(maxsize=4096)
def owner_of(path: str) -> Framework:
    """For a plan that no framework owns, one that overrides nothing."""
    return next((framework for framework in FRAMEWORKS if framework.owns(path)), _NO_FRAMEWORK)


def plan_patterns() -> list[str]:
    patterns = [pattern for framework in FRAMEWORKS for pattern in framework.plans]
    return sorted(patterns, key=lambda pattern: "/" in pattern)


def fields_in(path: str, text: str) -> dict[str, list[Value]]:
    by_name: dict[str, list[Value]] = {}
    for framework in FRAMEWORKS:
        for field in framework.fields_in(path, text):
            by_name.setdefault(field.name, []).append(field)
    return by_name


def locks_for(path: str) -> list[FileLock]:
    return [lock for framework in FRAMEWORKS for lock in framework.locks_for(path)]


def is_a_checkpoint(task_text: str) -> bool:
    lower = task_text.lower()
    return any(phrase in lower for phrase in _CHECKPOINTS)


def is_reserved_label(label: str) -> bool:
    return any(framework.is_reserved_label(label) for framework in FRAMEWORKS)


def escape(markdown: str) -> str:
    for framework in FRAMEWORKS:
        markdown = framework.escape(markdown)
    return markdown
