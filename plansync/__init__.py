"""Keeps markdown plans true while coding agents work on them. Start with `Project.open`."""

from importlib import import_module
from typing import TYPE_CHECKING

from plansync.core.version import __version__ as __version__

if TYPE_CHECKING:
    from plansync.api import Project
    from plansync.checks.findings import Finding
    from plansync.commands.adopt import Adopted
    from plansync.commands.receipts import Archived, CaptureReceipt, Change, Receipt
    from plansync.core.data import to_json
    from plansync.core.errors import (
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
    from plansync.reports.last_run import LastRun
    from plansync.reports.metrics import MetricsRow
    from plansync.reports.runs import RunReport, RunSummary
    from plansync.reports.status import Status
    from plansync.reports.story import Story
    from plansync.state.views import Assignment, Next, TaskView
    from plansync.work.corrections import Correction

__all__ = [
    "Adopted",
    "Archived",
    "Assignment",
    "Busy",
    "CaptureReceipt",
    "Change",
    "Correction",
    "FeedbackReport",
    "Finding",
    "InvalidInput",
    "LastRun",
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
    "Story",
    "TaskView",
    "UsageError",
    "to_json",
]

# Each name is imported on first use, so that a command loads only what it runs.
_MODULE_BY_NAME = {
    "Adopted": "plansync.commands.adopt",
    "Archived": "plansync.commands.receipts",
    "Assignment": "plansync.state.views",
    "Busy": "plansync.core.errors",
    "CaptureReceipt": "plansync.commands.receipts",
    "Change": "plansync.commands.receipts",
    "Correction": "plansync.work.corrections",
    "FeedbackReport": "plansync.feedback.write",
    "Finding": "plansync.checks.findings",
    "InvalidInput": "plansync.core.errors",
    "LastRun": "plansync.reports.last_run",
    "MetricsRow": "plansync.reports.metrics",
    "Next": "plansync.state.views",
    "NoMatch": "plansync.core.errors",
    "Note": "plansync.core.errors",
    "PlansyncError": "plansync.core.errors",
    "Project": "plansync.api",
    "Receipt": "plansync.commands.receipts",
    "RunReport": "plansync.reports.runs",
    "RunSummary": "plansync.reports.runs",
    "Setup": "plansync.install.init",
    "Status": "plansync.reports.status",
    "StorageError": "plansync.core.errors",
    "Story": "plansync.reports.story",
    "TaskView": "plansync.state.views",
    "UsageError": "plansync.core.errors",
    "to_json": "plansync.core.data",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'plansync' has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_NAME[name]), name)
