"""The stop hook in a project's Claude Code settings."""

import json
import re
from collections.abc import Callable
from typing import Any

from plansync.errors import InvalidInput
from plansync.text import newline_of

SETTINGS = ".claude/settings.json"
_COMMAND = "plansync hook claude-code"
_EVENTS = ("Stop", "SubagentStop")

Hooks = dict[str, list[dict[str, Any]]]


def add(text: str) -> str:
    def change(hooks: Hooks) -> None:
        for event in _EVENTS:
            groups = hooks.setdefault(event, [])
            if not any(_is_ours(hook) for group in groups for hook in group.get("hooks", ())):
                groups.append({"hooks": [{"type": "command", "command": _COMMAND}]})

    return _rewrite(text, change)


def remove(text: str) -> str:
    def change(hooks: Hooks) -> None:
        for event in hooks.keys() & set(_EVENTS):
            for group in [
                group for group in hooks[event] if any(map(_is_ours, group.get("hooks", ())))
            ]:
                group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
                if not group["hooks"]:
                    hooks[event].remove(group)
                if not hooks[event]:
                    del hooks[event]

    return _rewrite(text, change) if _COMMAND in text else text


def _is_ours(hook: dict[str, Any]) -> bool:
    return _COMMAND in str(hook.get("command"))


def _rewrite(text: str, change: Callable[[Hooks], None]) -> str:
    """Keeps the file's indentation, line endings and key order."""
    try:
        settings, before = (json.loads(text.strip() or "{}") for _ in range(2))
        change(settings.setdefault("hooks", {}))
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise InvalidInput(
            f"{SETTINGS} is not a settings file that plansync can edit ({error}). Correct it first."
        ) from error
    if not settings["hooks"]:
        del settings["hooks"]
    if settings == before or not settings:
        return text if settings else ""
    indent = re.search(r'^([ \t]+)"', text, re.M)
    written = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False)
    return written.replace("\n", newline_of(text)) + (text[len(text.rstrip()) :] if text else "\n")
