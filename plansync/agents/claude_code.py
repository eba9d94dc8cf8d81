"""Claude Code's Stop and SubagentStop hooks."""

import json
import os
from contextlib import suppress
from datetime import datetime

from plansync.engine.receipts import Receipt, Route
from plansync.errors import PlansyncError, UsageError
from plansync.project import Project
from plansync.results.mentions import mention_of
from plansync.text import JsonObject, digest

_LONGEST_REPLY = 9000  # Claude Code cuts a hook's strings at 10,000 characters.
_DELIVERY_ID_LENGTH = 32

# The keys count in lower case only: "Status: done" in a summary for people is not a result.
_TASK_NAME = mention_of("task_name")
_TASK = mention_of("task")
_STATUS_THAT_IS_NO_TYPE = mention_of("status", r"(?! str\b | string\b | [A-Z]\w*Status ) \w")
_STATUS_THAT_IS_AN_OUTCOME = mention_of("status", r"(?i: succe | fail | block | complete | done\b)")


def answer(
    event_text: bytes, *, at: datetime | None = None, lock_timeout: float | None = None
) -> JsonObject:
    """What to tell Claude Code. Empty if there is nothing to say."""
    try:
        event = json.loads(event_text)
        message = event.get("last_assistant_message") or ""
        if not _holds_result(message):
            return {}
        *first_choices, last_choice = _folders_of(event)
    except (ValueError, AttributeError, TypeError, RecursionError):
        return {"systemMessage": "plansync could not read the stop event, and recorded nothing."}

    def apply_in(folder: str) -> JsonObject:
        project = Project.open(folder, at=at, lock_timeout=lock_timeout)
        receipt = project.apply(message, delivery=_delivery_id(event, message))
        return _reply_to(receipt, was_sent_back=bool(event.get("stop_hook_active")))

    try:
        for folder in first_choices:
            with suppress(UsageError):  # The agent may have left the project's folder.
                return apply_in(folder)
        return apply_in(last_choice)
    except PlansyncError as error:
        return _tell_user(str(error))


def _holds_result(message: str) -> bool:
    """Code has fields called status and task too, as in `status: string`."""
    if _TASK_NAME().search(message):
        return bool(_STATUS_THAT_IS_NO_TYPE().search(message))
    if _TASK().search(message):
        return bool(_STATUS_THAT_IS_AN_OUTCOME().search(message))
    return False


def _folders_of(event: JsonObject) -> list[str]:
    """Where to look for the project, in order."""
    candidates = (event.get("cwd"), os.environ.get("CLAUDE_PROJECT_DIR"))
    folders = [os.path.expanduser(folder) for folder in candidates if folder]
    return folders or ["."]


def _delivery_id(event: JsonObject, message: str) -> str:
    """The same if Claude Code fires one event twice."""
    sender = [event.get("session_id"), event.get("agent_id"), event.get("prompt_id")]
    return digest(repr(sender) + message, _DELIVERY_ID_LENGTH)


def _reply_to(receipt: Receipt, *, was_sent_back: bool) -> JsonObject:
    # An agent is sent back only once, so that it cannot be kept from stopping for ever.
    if receipt.route == Route.FIX_RESULT and not was_sent_back:
        request = "plansync refused your result. End your next message with the corrected one."
        reason = f"{request}\n{_problems(receipt)}"
        return {"decision": "block", "reason": reason[:_LONGEST_REPLY]}
    if receipt.errors:
        return _tell_user(_refusal(receipt))
    return _tell_user(_summary(receipt))


def _tell_user(news: str) -> JsonObject:
    message = f"plansync: {news}"
    return {"systemMessage": message[:_LONGEST_REPLY]}


def _problems(receipt: Receipt) -> str:
    lines = [str(error) for error in receipt.errors]
    for task in receipt.candidates:
        lines.append(f"closest: {task.ref}  {task.name}")
    return "\n".join(lines)


def _refusal(receipt: Receipt) -> str:
    text = f"the result was not recorded. {_problems(receipt)}"
    if receipt.kept:
        text += f" It is kept in {receipt.kept}."
    return text


def _summary(receipt: Receipt) -> str:
    """For example: `success for plan#2: recorded, route next.`"""
    text = str(receipt.status)
    if receipt.task:
        text += f" for {receipt.task.ref}"
    text += f": {receipt.outcome}"
    if receipt.route:
        text += f", route {receipt.route}"
    return text + "."
