"""Superpowers: dated plans of heading tasks. Its executors keep a ledger, and tick nothing."""

import re

from plansync.frameworks.framework import Files, Framework, PlanFacts, Ruling, Verdict, stem_of
from plansync.text import natural, pattern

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
