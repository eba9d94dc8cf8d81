"""The frameworks whose files plansync only reads, and checklists that belong to none."""

import json
import os
import re

from plansync.core.text import natural, pattern
from plansync.frameworks.files import Files, file_name_of, folder_of, stem_of
from plansync.frameworks.framework import Archive, Framework, PlanFacts, Ruling, Verdict

# Superpowers: dated plans of heading tasks. Its executors keep a ledger, and tick nothing.

_LEDGERS = ".superpowers/sdd/"
_COMPLETE = pattern(r"^[-* \t]*Task (?P<id>[\w.]+): complete\b", re.MULTILINE | re.IGNORECASE)


class Superpowers(Framework):
    name = "Superpowers"
    plans = ("docs/superpowers/plans/*.md",)
    homes = ("docs/superpowers/plans/",)
    leaves_boxes_open = True

    def verdict(self, plan: PlanFacts, files: Files) -> Verdict | None:
        return verdict_of_ledger(plan, files)

    def in_order(self, paths: list[str], files: Files) -> list[str]:
        return sorted(paths, key=natural, reverse=True)


def verdict_of_ledger(plan: PlanFacts, files: Files) -> Verdict | None:
    if stem_of(plan.path) not in files.names(_LEDGERS):
        return None
    ledger = f"{_LEDGERS}{stem_of(plan.path)}/progress.md"
    first_line, _, entries = (files.text(ledger) or "").partition("\n")
    # Two plans in different folders may have one name.
    if plan.path not in first_line.replace("\\", "/"):
        return None
    task_ids = frozenset(_COMPLETE().findall(entries.lower()))
    if not task_ids:
        return None
    reason = "its ledger has tasks that are complete"
    return Verdict(Ruling.FINISHED, ledger, reason, task_ids, is_local=True)


# Checklists that belong to no framework.


class Plain(Framework):
    plans = ("PLAN.md", "IMPLEMENTATION_PLAN.md")
    is_free_form = True


class PlansFolder(Framework):
    plans = ("docs/plans/*.md",)
    is_free_form = True
    homes = ("docs/plans/",)

    def verdict(self, plan: PlanFacts, files: Files) -> Verdict | None:
        """Superpowers keeps its plans here in older projects."""
        return verdict_of_ledger(plan, files)


class CompletedFolder(Framework):
    archive = Archive(folder="docs/plans/completed/", plans="*.md", added="completed/")


class TaskPlan(Framework):
    plans = ("task_plan.md",)


# Kiro: one task list for each spec, with checkpoints between its parts.


class Kiro(Framework):
    name = "Kiro"
    plans = (".kiro/specs/*/tasks.md",)
    homes = (".kiro/specs/",)

    def waits_for_all_above(self, title: str) -> bool:
        return title.lower().lstrip("*").startswith(("checkpoint", "final checkpoint"))


# OpenSpec: task lists for each change, which is archived under its date.

_CHANGES = "openspec/changes/"


class OpenSpec(Framework):
    name = "OpenSpec"
    plans = (f"{_CHANGES}*/tasks.md", f"{_CHANGES}*/*/**/tasks.md")
    archive = Archive(
        folder=f"{_CHANGES}archive/",
        plans="*/**/tasks.md",
        added=r"archive/(?:\d{4}-\d\d-\d\d-)?",
    )
    homes = (_CHANGES,)

    def plan_name(self, path: str) -> str | None:
        """`add-cart/server/tasks.md` is called `add-cart-server`."""
        _, _, folders = folder_of(path.lower()).partition(_CHANGES)
        if not path.lower().endswith("/tasks.md"):
            return None
        return folders.removeprefix("archive/")


# Ralph: one checklist that an agent works through in a loop.


class Ralph(Framework):
    name = "Ralph"
    plans = ("fix_plan.md", "@fix_plan.md", ".ralph/fix_plan.md", ".ralph/@fix_plan.md")


# Spec Kit: one task list for each feature, of which one is active.

_FEATURE_FILE = ".specify/feature.json"


class SpecKit(Framework):
    name = "Spec Kit"
    plans = ("specs/*/tasks.md",)

    def owns(self, path: str) -> bool:
        *outer, _, _ = f"/{path.lower()}".split("/")
        return outer[-1:] == ["specs"] and ".kiro" not in outer

    def in_order(self, paths: list[str], files: Files) -> list[str]:
        """After the active feature come the newest, since old ones tend to have leftovers."""
        newest_first = sorted(paths, key=natural, reverse=True)
        features = {_last_folder(folder_of(path)) for path in paths}
        for name in (os.environ.get("SPECIFY_FEATURE"), _feature_in_file(files), files.branch):
            if name and (active := _last_folder(name)) in features:
                return sorted(newest_first, key=lambda path: f"/{active}/" not in path)
        return newest_first


def _last_folder(path: str) -> str:
    return file_name_of(path.replace("\\", "/").rstrip("/"))


def _feature_in_file(files: Files) -> str | None:
    text = files.text(_FEATURE_FILE)
    if text is None:
        return None
    try:
        return str(json.loads(text)["feature_directory"])
    except (ValueError, KeyError, TypeError, RecursionError):
        files.warn(_FEATURE_FILE, "it is no JSON object with a feature_directory")
        return None
