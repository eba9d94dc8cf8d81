"""The stop hook in a project's settings for an agent."""

import copy
import json
import re
from collections.abc import Callable

from plansync.errors import InvalidInput
from plansync.executors.agent import Hook
from plansync.text import JsonObject, newline_of

_DEFAULT_INDENT = "  "
_VERSION_OF_FLAT_FILES = {"version": 1}

# For each event, a list of entries. Unless the file is flat, each is a group with its own "hooks".
Hooks = dict[str, list[JsonObject]]


class HookSettings:
    """Each method takes the text of the settings file, and returns its new text."""

    def __init__(self, agent_name: str, hook: Hook) -> None:
        self.path = hook.settings_file
        self._hook = hook
        self._command = f"plansync hook {agent_name}"

    def add(self, text: str) -> str:
        if self._hook.is_flat and not text.strip():
            text = json.dumps(_VERSION_OF_FLAT_FILES) + "\n"
        return self._rewrite(text, self._add_hooks)

    def remove(self, text: str) -> str:
        if self._command not in text:
            return text
        return self._rewrite(text, self._remove_hooks)

    def _add_hooks(self, hooks: Hooks) -> None:
        entry: JsonObject = {"hooks": [{"type": "command", "command": self._command}]}
        if self._hook.is_flat:
            entry = {"type": "command", "bash": self._command, "powershell": self._command}
        for event in self._hook.events:
            entries = hooks.setdefault(event, [])
            if not any(map(self._mentions_ours, entries)):
                entries.append(entry)

    def _remove_hooks(self, hooks: Hooks) -> None:
        """A group or an event that this leaves empty goes too."""
        for event in self._hook.events:
            entries = hooks.get(event, [])
            for entry in list(filter(self._mentions_ours, entries)):
                group = entry.get("hooks", [])
                group[:] = [hook for hook in group if not self._mentions_ours(hook)]
                if not group:
                    entries.remove(entry)
                if not entries:
                    del hooks[event]

    def _mentions_ours(self, entry: JsonObject) -> bool:
        return self._command in str(entry)

    def _rewrite(self, text: str, change: Callable[[Hooks], None]) -> str:
        try:
            before = json.loads(text.strip() or "{}")
            settings = copy.deepcopy(before)
            change(settings.setdefault("hooks", {}))
        except (ValueError, AttributeError, TypeError, RecursionError) as error:
            message = f"{self.path} is not a settings file that plansync can edit ({error})."
            raise InvalidInput(f"{message} Correct it first.") from error
        if not settings["hooks"]:
            del settings["hooks"]
        if not settings or (self._hook.is_flat and settings == _VERSION_OF_FLAT_FILES):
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
