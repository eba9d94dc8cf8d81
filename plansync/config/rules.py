"""What each setting must be, and the words for one that is not."""

import os
import re
from collections.abc import Callable, Iterator, Mapping

from plansync.config import SEVERITIES, BranchWrites, Order
from plansync.text import JsonObject, nearest


class _Rule:
    """What a setting must be: in words for the error message, and as a test."""

    def __init__(self, description: str, accepts: Callable[[object], bool]) -> None:
        self.description = description
        self.accepts = accepts


# The rule for each key of a table. A table inside it has rules of its own.
_Rules = Mapping[str, "_Rule | _Rules"]

_ANY_KEY = "*"
_LARGEST_NUMBER = 1_000_000
_FORBIDDEN_FOLDERS = (".", "..", ".git", ".plansync")


def _is_flag(value: object) -> bool:
    return isinstance(value, bool)


def _is_number(value: object) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return 0 <= value <= _LARGEST_NUMBER


def _is_whole_number(value: object) -> bool:
    return isinstance(value, int) and _is_number(value)


def _is_count(value: object) -> bool:
    return _is_whole_number(value) and value != 0


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != ""


def _is_list_of_texts(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_list_of_words(value: object) -> bool:
    return isinstance(value, list) and all(_is_text(word) and word.strip() for word in value)


def _is_list_of_marks(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_mark, value))


def _is_mark(value: object) -> bool:
    if not isinstance(value, str):
        return False
    return re.fullmatch(r"o|_|[^\w\s\[\]]+", value) is not None


def _is_command(value: object) -> bool:
    if not value:
        return False
    return _is_text(value) or _is_list_of_texts(value)


def _is_path_inside_project(value: object) -> bool:
    """Settings are shared between systems, so Windows' spellings count everywhere."""
    if not isinstance(value, str) or "\0" in value:
        return False
    if value.startswith(("/", "\\")) or re.match("[A-Za-z]:", value):
        return False
    path = os.path.normpath(value).replace("\\", "/")
    first_folder, _, _ = path.partition("/")
    return first_folder not in _FORBIDDEN_FOLDERS


def _is_a_name_in_git(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[^-\s\0][^\s\0]*", value) is not None


def _one_of(*words: str) -> _Rule:
    listed = ", ".join(f'"{word}"' for word in words)
    return _Rule(f"one of {listed}", lambda value: value in words)


_FLAG = _Rule("true or false", _is_flag)
_COUNT = _Rule(f"a whole number from 1 to {_LARGEST_NUMBER}", _is_count)
_NUMBER = _Rule(f"a number from 0 to {_LARGEST_NUMBER}", _is_number)
_TEXTS = _Rule('a list of strings, such as ["a", "b"]', _is_list_of_texts)
_WORDS = _Rule('a list of words, such as ["Later", "Ideas"]', _is_list_of_words)
_COMMAND = _Rule("a command line, or a list of its words", _is_command)
_BRANCH = _Rule("the name of a branch", _is_a_name_in_git)
_PATH = _Rule("a relative path inside the project", _is_path_inside_project)

_RULES_OF_A_PHASE: _Rules = {
    "warning_tolerance": _one_of(*SEVERITIES),
    "error_tolerance": _one_of(*SEVERITIES),
    "check_in_frequency": _one_of("per-step", "per-phase", "end-only"),
}

_RULES: _Rules = {
    "plans": _TEXTS,
    "extra_plans": _TEXTS,
    "exclude": _TEXTS,
    "state_file": _PATH,
    "logs_dir": _PATH,
    "max_attempts": _COUNT,
    "retention_days": _Rule("a whole number of days", _is_whole_number),
    "lock_timeout": _NUMBER,
    "claim_minutes": _NUMBER,
    "strict": _FLAG,
    "date_suffix": _FLAG,
    "companions": _FLAG,
    "order": _one_of(*Order),
    "branch_writes": _one_of(*BranchWrites),
    "default_branch": _BRANCH,
    "scrub_patterns": _TEXTS,
    "verify": {
        "command": _COMMAND,
        "timeout": _NUMBER,
        "always": _FLAG,
        "from_plan": _FLAG,
    },
    "claims": {
        "remote": _Rule('the name of a git remote, such as "origin"', _is_a_name_in_git),
        "timeout": _NUMBER,
    },
    "work": {
        "agent": _Rule("the name of an agent", _is_text),
        "command": _COMMAND,
        "args": _TEXTS,
        "jobs": _COUNT,
        "plan": _Rule("a plan's id or path", _is_text),
        "branch": _BRANCH,
        "push": _FLAG,
        "setup": _COMMAND,
        "prompt": _PATH,
        "notify": _COMMAND,
        "timeout": _NUMBER,
        "max_cost": _NUMBER,
        "max_tasks": _COUNT,
        "max_time": _NUMBER,
        "keep_going": _FLAG,
        "allow_red": _FLAG,
        "dry_run": _FLAG,
        "commit_subject": _Rule('a line such as "feat: {title}"', _is_text),
    },
    "autonomy": {
        **_RULES_OF_A_PHASE,
        "on_warning": _one_of("check_in", "continue", "stop"),
        "overrides": {_ANY_KEY: _RULES_OF_A_PHASE},
        "limits": {
            "max_total_warnings": _COUNT,
            "max_total_errors": _COUNT,
            "on_limit_reached": _one_of("stop", "truncate"),
        },
    },
    "words": {
        "later": _WORDS,
        "closing": _WORDS,
        "person": _WORDS,
        "skipped": _WORDS,
        "skipped_marks": _Rule('a list of symbols, such as ["-"]', _is_list_of_marks),
    },
}


def mistakes_in(table: JsonObject, rules: _Rules = _RULES, prefix: str = "") -> Iterator[str]:
    """A sentence for each wrong setting. `prefix` is the table's name, such as `verify.`."""
    for key, value in table.items():
        name = prefix + key
        rule = rules.get(key) or rules.get(_ANY_KEY)
        if rule is None:
            yield f"{name} is not a setting. {_hint(key, rules, prefix)}"
        elif isinstance(rule, _Rule):
            if not rule.accepts(value):
                yield f"{name} must be {rule.description}."
        elif isinstance(value, dict):
            yield from mistakes_in(value, rule, f"{name}.")
        else:
            yield f"{name} must be a table: [{name}]."


def _hint(unknown_key: str, rules: _Rules, prefix: str) -> str:
    guess = nearest(unknown_key, rules)
    if guess:
        return f"Did you mean {prefix}{guess}?"
    return f"Known here: {', '.join(rules)}."
