"""Checklists that belong to no framework."""

from plansync.frameworks.framework import Archive, Files, Framework, PlanFacts, Verdict
from plansync.frameworks.superpowers import verdict_of_ledger


class Plain(Framework):
    plans = ("PLAN.md", "IMPLEMENTATION_PLAN.md")


class PlansFolder(Framework):
    plans = ("docs/plans/*.md",)
    homes = ("docs/plans/",)

    def verdict(self, plan: PlanFacts, files: Files) -> Verdict | None:
        """Superpowers keeps its plans here in older projects."""
        return verdict_of_ledger(plan, files)


class CompletedFolder(Framework):
    archive = Archive(folder="docs/plans/completed/", plans="*.md", added="completed/")


class TaskPlan(Framework):
    plans = ("task_plan.md",)
