"""Superpowers: dated plans, whose tasks are headings with steps beneath."""

from plansync.frameworks.framework import Framework


class Superpowers(Framework):
    plans = ("docs/superpowers/plans/*.md",)
