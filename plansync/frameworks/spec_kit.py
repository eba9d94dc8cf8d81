"""Spec Kit: one task list for each feature."""

from plansync.frameworks.framework import Framework


class SpecKit(Framework):
    plans = ("specs/*/tasks.md",)
