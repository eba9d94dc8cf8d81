"""Kiro: one task list for each spec."""

from plansync.frameworks.framework import Framework


class Kiro(Framework):
    plans = (".kiro/specs/*/tasks.md",)
