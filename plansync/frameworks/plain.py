"""Checklists that belong to no framework."""

from plansync.frameworks.framework import Archive, Framework


class Plain(Framework):
    plans = ("PLAN.md", "IMPLEMENTATION_PLAN.md")


class PlansFolder(Framework):
    plans = ("docs/plans/*.md",)


class CompletedFolder(Framework):
    archive = Archive(folder="docs/plans/completed/", plans="*.md", added="completed/")


class TaskPlan(Framework):
    plans = ("task_plan.md",)
