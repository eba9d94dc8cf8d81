"""OpenSpec: one task list for each change, which is archived under its date."""

from plansync.frameworks.framework import Archive, Framework


class OpenSpec(Framework):
    plans = ("openspec/changes/*/tasks.md",)
    archive = Archive(
        folder="openspec/changes/archive/",
        plans="*/tasks.md",
        added=r"archive/(?:\d{4}-\d\d-\d\d-)?",
    )
