"""Conductor: one plan for each track, with a check by a person at the end of each phase."""

from plansync.frameworks.framework import Archive, Framework


class Conductor(Framework):
    plans = ("conductor/tracks/*/plan.md",)
    archive = Archive(
        folder="conductor/archive/",
        plans="*/plan.md",
        added="archive/",
        removed="tracks/",
    )
    checkpoints = ("user manual verification",)
