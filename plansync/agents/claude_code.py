"""Claude Code's Stop and SubagentStop hooks."""

import json
import os
import re
from datetime import datetime
from typing import Any

from plansync.engine.receipts import Receipt
from plansync.errors import PlansyncError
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
        if not all(
            re.search(_FIELD.format(name), message, re.M) for name in ("status", "(?:task|task_name)")
        ):
            return {}
        folder = os.path.expanduser(event.get("cwd") or os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    except (ValueError, AttributeError, TypeError, RecursionError):
        return {"systemMessage": "plansync could not read the stop event, and recorded nothing."}
    delivery = digest(
        repr([event.get(name) for name in ("session_id", "agent_id", "prompt_id")]) + message, 32
    )
    try:
        receipt = Project.open(folder, at=at, lock_timeout=lock_timeout).apply(message, delivery=delivery)
    except PlansyncError as error:
        return {"systemMessage": f"plansync: {error}"[:_LONGEST_REPLY]}
    if receipt.route == "fix_result" and not event.get("stop_hook_active"):
        request = "plansync refused your result. End your next message with the corrected one."
        return {"decision": "block", "reason": f"{request}\n{_problems(receipt)}"[:_LONGEST_REPLY]}
    return {"systemMessage": f"plansync: {_news(receipt)}"[:_LONGEST_REPLY]}


def _problems(receipt: Receipt) -> str:
    return "\n".join(
        [*map(str, receipt.errors), *(f"closest: {task.ref}  {task.name}" for task in receipt.candidates)]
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
