"""Ralph: one checklist that an agent works through in a loop."""

from plansync.frameworks.framework import Framework


class Ralph(Framework):
    name = "Ralph"
    plans = ("fix_plan.md", "@fix_plan.md", ".ralph/fix_plan.md", ".ralph/@fix_plan.md")
