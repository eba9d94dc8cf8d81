"""The stop hook in a project's Claude Code settings."""

import copy
import json
import re
from collections.abc import Callable

from plansync.errors import InvalidInput
from plansync.text import JsonObject, newline_of

SETTINGS = ".claude/settings.json"

_COMMAND = "plansync hook claude-code"
_EVENTS = ("Stop", "SubagentStop")
_DEFAULT_INDENT = "  "

# For each event, a list of groups. Each group has a list of hooks under "hooks".
Hooks = dict[str, list[JsonObject]]


def add(text: str) -> str:
    return _rewrite(text, _add_hooks)


def remove(text: str) -> str:
    if _COMMAND not in text:
        return text
    return _rewrite(text, _remove_hooks)


def _add_hooks(hooks: Hooks) -> None:
    for event in _EVENTS:
        groups = hooks.setdefault(event, [])
        if not any(_has_our_hook(group) for group in groups):
            groups.append({"hooks": [{"type": "command", "command": _COMMAND}]})


def _remove_hooks(hooks: Hooks) -> None:
    """A group or an event that this leaves empty goes too."""
    for event in _EVENTS:
        groups = hooks.get(event, [])
        for group in [group for group in groups if _has_our_hook(group)]:
            group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del hooks[event]


def _has_our_hook(group: JsonObject) -> bool:
    return any(_is_ours(hook) for hook in group.get("hooks", ()))


def _is_ours(hook: JsonObject) -> bool:
    return _COMMAND in str(hook.get("command"))


def _rewrite(text: str, change: Callable[[Hooks], None]) -> str:
    try:
        before = json.loads(text.strip() or "{}")
        settings = copy.deepcopy(before)
        change(settings.setdefault("hooks", {}))
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise InvalidInput(
            f"{SETTINGS} is not a settings file that plansync can edit ({error}). Correct it first."
        ) from error
    if not settings["hooks"]:
        del settings["hooks"]
    if not settings:
        return ""
    if settings == before:
        return text
    return _in_the_style_of(text, settings)


def _in_the_style_of(text: str, settings: JsonObject) -> str:
    """With the same indentation, line endings and end of file."""
    indent = _DEFAULT_INDENT
    if first_key := re.search(r'^(?P<indent>[ \t]+)"', text, re.MULTILINE):
        indent = first_key["indent"]
    ending = "\n"
    if text:
        ending = text.removeprefix(text.rstrip())
    written = json.dumps(settings, indent=indent, ensure_ascii=False)
    return written.replace("\n", newline_of(text)) + ending
