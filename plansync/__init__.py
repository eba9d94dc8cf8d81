"""Keeps markdown plans true while coding agents work on them. Start with `Project.open`."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from plansync.checks.findings import Finding
    from plansync.engine.receipts import CaptureReceipt, Change, Receipt
    from plansync.errors import Busy, InvalidInput, NoMatch, Note, PlansyncError, StorageError, UsageError
    from plansync.project import Project
    from plansync.report.metrics import MetricsRow
    from plansync.report.status import Status
    from plansync.schedule.views import Next, TaskView
    from plansync.text import to_json

__all__ = [
    "Busy",
    "CaptureReceipt",
    "Change",
    "Finding",
    "InvalidInput",
    "MetricsRow",
    "Next",
    "NoMatch",
    "Note",
    "PlansyncError",
    "Project",
    "Receipt",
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
    "checks.findings",
)


def __getattr__(name: str) -> object:
    # Resolved on first use, so that each command imports only what it runs.
    if name in __all__:
        for home in _HOMES:
            module = import_module(f"plansync.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'plansync' has no attribute {name!r}")
