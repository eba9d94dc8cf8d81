"""Keeps markdown plans true while coding agents work on them. Start with `Project.open`."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from plansync.checks.findings import Finding
    from plansync.engine.receipts import Archived, CaptureReceipt, Change, Receipt
    from plansync.errors import (
        Busy,
        InvalidInput,
        NoMatch,
        Note,
        PlansyncError,
        StorageError,
        UsageError,
    )
    from plansync.feedback.write import FeedbackReport
    from plansync.install.init import Setup
    from plansync.project import Project
    from plansync.report.metrics import MetricsRow
    from plansync.report.runs import RunReport, RunSummary
    from plansync.report.status import Status
    from plansync.schedule.views import Assignment, Next, TaskView
    from plansync.text import to_json

__all__ = [
    "Archived",
    "Assignment",
    "Busy",
    "CaptureReceipt",
    "Change",
    "FeedbackReport",
    "Finding",
    "InvalidInput",
    "MetricsRow",
    "Next",
    "NoMatch",
    "Note",
    "PlansyncError",
    "Project",
    "Receipt",
    "RunReport",
    "RunSummary",
    "Setup",
    "Status",
    "StorageError",
    "TaskView",
    "UsageError",
    "to_json",
]

_HOMES = (
    "errors",
    "text",
    "project",
    "schedule.views",
    "engine.receipts",
    "report.metrics",
    "report.status",
    "report.runs",
    "checks.findings",
    "install.init",
    "feedback.write",
)


def __getattr__(name: str) -> object:
    # Resolved on first use, so that each command imports only what it runs.
    if name in __all__:
        for home in _HOMES:
            module = import_module(f"plansync.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'plansync' has no attribute {name!r}")
