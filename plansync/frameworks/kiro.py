"""Kiro: one task list for each spec, with checkpoints between its parts."""

from plansync.frameworks.framework import Framework


class Kiro(Framework):
    name = "Kiro"
    plans = (".kiro/specs/*/tasks.md",)
    homes = (".kiro/specs/",)

    def waits_for_all_above(self, title: str) -> bool:
        return title.lower().lstrip("*").startswith(("checkpoint", "final checkpoint"))
