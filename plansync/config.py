"""Finding the project root and reading `plansync.toml`."""

import os
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from plansync.errors import InvalidInput, UsageError
from plansync.text import decode, nearest

FILE_NAME = "plansync.toml"
SEVERITIES = ("none", "low", "medium", "high")


class Order(StrEnum):
    """Which dependencies hold between tasks."""

    PLAN = "plan"  # Stated ones, and those that the order of the plan implies.
    ANY = "any"  # Only stated ones.


class Verify(NamedTuple):
    command: str | list[str] | None = None
    timeout: float = 600
    always: bool = False


class Limits(NamedTuple):
    max_total_warnings: int = 50
    max_total_errors: int = 20
    on_limit_reached: str = "stop"


class Autonomy(NamedTuple):
    warning_tolerance: str = "low"
    error_tolerance: str = "none"
    check_in_frequency: str = "per-phase"
    on_warning: str = "check_in"
    overrides: Mapping[str, Mapping[str, Any]] = {}
    limits: Limits = Limits()

    def for_phase(self, phase: str) -> "Autonomy":
        return self._replace(**self.overrides.get(phase, {}))


class Config(NamedTuple):
    plans: list[str] | None = None
    extra_plans: list[str] = []
    exclude: list[str] = []
    state_file: str | None = None
    logs_dir: str = "logs"
    max_attempts: int = 3
    retention_days: int = 30
    lock_timeout: float = 60
    claim_minutes: float = 30
    strict: bool = False
    date_suffix: bool = True
    order: Order = Order.PLAN
    scrub_patterns: list[str] = []
    verify: Verify = Verify()
    autonomy: Autonomy = Autonomy()


# A rule is what a setting must be, and the test for it; a table's rule is a dict of rules.
Rule = tuple[str, Callable[[Any], bool]]


def _choice(*words: str) -> Rule:
    return "one of " + ", ".join(f'"{word}"' for word in words), lambda value: value in words


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)


def _is_command(value: Any) -> bool:
    return bool(value) and (isinstance(value, str) or _is_texts(value))


def _is_inside(value: Any) -> bool:
    if not isinstance(value, str) or re.match(r"[/\\]|[A-Za-z]:", value) or "\0" in value:
        return False
    parts = re.split(r"[/\\]", os.path.normpath(value))
    return parts[0] not in (".", "..", ".git", ".plansync")


_FLAG: Rule = ("true or false", lambda value: isinstance(value, bool))
_COUNT: Rule = (
    "a whole number from 1 to 1000000",
    lambda value: type(value) is int and 0 < value <= 10**6,
)
_TIME: Rule = (
    "a number from 0 to 1000000",
    lambda value: type(value) in (int, float) and 0 <= value <= 1e6,
)
_TEXTS: Rule = ('a list of strings, such as ["a", "b"]', _is_texts)
_PATH: Rule = ("a relative path inside the project", _is_inside)
_TOLERANCES: dict[str, Any] = {
    "warning_tolerance": _choice(*SEVERITIES),
    "error_tolerance": _choice(*SEVERITIES),
    "check_in_frequency": _choice("per-step", "per-phase", "end-only"),
}
_RULES: dict[str, Any] = {
    "plans": _TEXTS,
    "extra_plans": _TEXTS,
    "exclude": _TEXTS,
    "state_file": _PATH,
    "logs_dir": _PATH,
    "max_attempts": _COUNT,
    "retention_days": (
        "a whole number of days",
        lambda value: type(value) is int and 0 <= value <= 10**6,
    ),
    "lock_timeout": _TIME,
    "claim_minutes": _TIME,
    "strict": _FLAG,
    "date_suffix": _FLAG,
    "order": _choice(*Order),
    "scrub_patterns": _TEXTS,
    "verify": {
        "command": ("a command line, or a list of its words", _is_command),
        "timeout": _TIME,
        "always": _FLAG,
    },
    "autonomy": {
        **_TOLERANCES,
        "on_warning": _choice("check_in", "continue", "stop"),
        "overrides": {"*": _TOLERANCES},
        "limits": {
            "max_total_warnings": _COUNT,
            "max_total_errors": _COUNT,
            "on_limit_reached": _choice("stop", "truncate"),
        },
    },
}


def find_root(start: str) -> str:
    if not os.path.isdir(start):
        raise UsageError(f"{start} is not a folder.")
    folders = [os.path.realpath(start)]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    for signs in ((FILE_NAME, ".planning", ".git"), ("PLAN.md", "plan.md", "Plan.md")):
        for folder in folders:
            if any(os.path.lexists(os.path.join(folder, sign)) for sign in signs):
                return folder
    return folders[0]


def load(root: str) -> Config:
    try:
        with open(os.path.join(root, FILE_NAME), "rb") as file:
            data = file.read()
    except FileNotFoundError:
        return Config()
    settings = _parse(data)
    if problems := _problems(settings, _RULES, ""):
        raise UsageError(f"{FILE_NAME}: " + " ".join(problems), code="settings")
    for key in settings.keys() & {"state_file", "logs_dir"}:
        settings[key] = os.path.normpath(settings[key].replace("\\", "/")).replace(os.sep, "/")
    settings["order"] = Order(settings.get("order", Order.PLAN))
    autonomy = settings.pop("autonomy", {})
    limits = Limits(**autonomy.pop("limits", {}))
    verify = Verify(**settings.pop("verify", {}))
    return Config(**settings, verify=verify, autonomy=Autonomy(**autonomy, limits=limits))


def _parse(data: bytes) -> dict[str, Any]:
    try:
        text = decode(data, FILE_NAME)[0]
        if all(line.lstrip()[:1] in ("", "#") for line in text.splitlines()):
            return {}  # The file that `init` writes; not worth importing a parser for.
        import tomllib

        return tomllib.loads(text)
    except (ValueError, InvalidInput, RecursionError) as error:
        raise UsageError(f"{FILE_NAME} is not valid TOML: {error}", code="settings") from error


def _problems(table: dict[str, Any], rules: dict[str, Any], prefix: str) -> list[str]:
    found = []
    for key, value in table.items():
        rule, name = rules.get(key) or rules.get("*"), prefix + key
        if rule is None:
            guess = nearest(key, rules)
            hint = f"Did you mean {prefix}{guess}?" if guess else f"Known here: {', '.join(rules)}."
            found.append(f"{name} is not a setting. {hint}")
        elif not isinstance(rule, dict):
            found += [] if rule[1](value) else [f"{name} must be {rule[0]}."]
        elif isinstance(value, dict):
            found += _problems(value, rule, name + ".")
        else:
            found.append(f"{name} must be a table: [{name}].")
    return found
