"""The planning frameworks whose files plansync knows, one module each.

The rest of plansync names no framework. It calls the functions here, which ask all of them, since
one project may use several.
"""

from plansync.frameworks.bmad import Bmad
from plansync.frameworks.conductor import Conductor
from plansync.frameworks.framework import FileLock, Framework
from plansync.frameworks.gsd import Gsd
from plansync.frameworks.kiro import Kiro
from plansync.frameworks.openspec import OpenSpec
from plansync.frameworks.plain import CompletedFolder, Plain, PlansFolder, TaskPlan
from plansync.frameworks.ralph import Ralph
from plansync.frameworks.spec_kit import SpecKit
from plansync.frameworks.superpowers import Superpowers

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


def plan_patterns() -> list[str]:
    patterns = [pattern for framework in FRAMEWORKS for pattern in framework.plans]
    return sorted(patterns, key=lambda pattern: "/" in pattern)


def plan_name(path: str) -> str | None:
    for framework in FRAMEWORKS:
        if name := framework.plan_name(path):
            return name
    return None


def summary_name(path: str) -> str | None:
    for framework in FRAMEWORKS:
        if name := framework.summary_name(path):
            return name
    return None


def lock_for(path: str) -> FileLock | None:
    for framework in FRAMEWORKS:
        if lock := framework.lock_for(path):
            return lock
    return None


def is_one_task_if_it_has_none(path: str) -> bool:
    return any(framework.is_one_task_if_it_has_none(path) for framework in FRAMEWORKS)


def is_outside_the_phase_order(path: str) -> bool:
    return any(framework.is_outside_the_phase_order(path) for framework in FRAMEWORKS)


def is_a_checkpoint(task_text: str) -> bool:
    lower = task_text.lower()
    return any(phrase in lower for phrase in _CHECKPOINTS)


def is_reserved_label(label: str) -> bool:
    return any(framework.is_reserved_label(label) for framework in FRAMEWORKS)


def escape(markdown: str) -> str:
    for framework in FRAMEWORKS:
        markdown = framework.escape(markdown)
    return markdown
