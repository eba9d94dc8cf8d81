"""BMAD: each story is a plan."""

from plansync.frameworks.framework import Framework


class Bmad(Framework):
    plans = ("docs/stories/*.md", "_bmad-output/implementation-artifacts/*.md")
