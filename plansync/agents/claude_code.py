"""Claude Code's Stop and SubagentStop hooks."""

import json
import os
import re
from datetime import datetime
from functools import partial
from typing import Any

from plansync.engine.receipts import Receipt
from plansync.errors import PlansyncError, UsageError
from plansync.project import Project
from plansync.text import digest

_LONGEST_REPLY = 9000  # Claude Code cuts a hook's strings at 10,000 characters.

# Lower case only: "Status: done" in a summary for people is not a result.
_FIELD = r"(?:^[ \t]*+|[{{,][ \t]*+)[\"']?{}[\"']?[ \t]*+:"


def answer(
    event_text: bytes, *, at: datetime | None = None, lock_timeout: float | None = None
) -> dict[str, Any]:
    """What to tell Claude Code. Empty if there is nothing to say."""
    try:
        event = json.loads(event_text)
        message = event.get("last_assistant_message") or ""
        if not _holds_result(message):
            return {}
        named = filter(None, (event.get("cwd"), os.environ.get("CLAUDE_PROJECT_DIR")))
        folders = [os.path.expanduser(folder) for folder in named] or ["."]
    except (ValueError, AttributeError, TypeError, RecursionError):
        return {"systemMessage": "plansync could not read the stop event, and recorded nothing."}
    delivery = digest(
        repr([event.get(name) for name in ("session_id", "agent_id", "prompt_id")]) + message, 32
    )
    while True:
        try:
            project = Project.open(folders.pop(0), at=at, lock_timeout=lock_timeout)
            receipt = project.apply(message, delivery=delivery)
            break
        except PlansyncError as error:
            if not folders or not isinstance(
                error, UsageError
            ):  # The agent may have left the project's folder.
                return {"systemMessage": f"plansync: {error}"[:_LONGEST_REPLY]}
    if receipt.route == "fix_result" and not event.get("stop_hook_active"):
        request = "plansync refused your result. End your next message with the corrected one."
        return {"decision": "block", "reason": f"{request}\n{_problems(receipt)}"[:_LONGEST_REPLY]}
    return {"systemMessage": f"plansync: {_news(receipt)}"[:_LONGEST_REPLY]}


def _holds_result(message: str) -> bool:
    """Code may have fields called status and task too, so the status must read like an outcome."""
    status, has = (
        _FIELD.format("status") + r"[ \t\"']*+",
        partial(re.search, string=message, flags=re.M),
    )
    if has(_FIELD.format("task_name")):
        return bool(has(status + r"(?!str\b|string\b|[A-Z]\w*Status)\w"))
    return bool(
        has(_FIELD.format("task")) and has(status + r"(?i:succe|fail|block|complete|done\b)")
    )


def _problems(receipt: Receipt) -> str:
    return "\n".join(
        [
            *map(str, receipt.errors),
            *(f"closest: {task.ref}  {task.name}" for task in receipt.candidates),
        ]
    )


def _news(receipt: Receipt) -> str:
    if receipt.errors:
        return f"the result was not recorded. {_problems(receipt)}" + (
            f" It is kept in {receipt.kept}." if receipt.kept else ""
        )
    task = f" for {receipt.task.ref}" if receipt.task else ""
    return f"{receipt.status}{task}: {receipt.outcome}" + (
        f", route {receipt.route}." if receipt.route else "."
    )
