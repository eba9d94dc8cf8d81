"""What `check` reports."""

import re
from typing import NamedTuple

_ERRORS = (
    "tick-contradicts-record",
    "lost-tick",
    "record-edited",
    "bad-record",
    "bad-date",
    "conflict-markers",
    "secret",
)


class Finding(NamedTuple):
    code: str
    severity: str  # error or warning
    file: str
    line: int
    message: str
    fix: str

    def __str__(self) -> str:
        mark = "" if self.severity == "error" else " (warning)"
        return f"{self.file}:{self.line}: {self.code}: {self.message}{mark}\n  fix: {self.fix}"


def finding(code: str, file: str, line: int, message: str, fix: str) -> Finding:
    return Finding(code, "error" if code in _ERRORS else "warning", file, line, message, fix)


def unstaged(path: str, message: str) -> Finding:
    return finding("partial-commit", path, 1, message, f"git add -- {quoted(path)}")


def quoted(word: str) -> str:
    """One word of a shell command."""
    return word if re.fullmatch(r"[\w./-]+", word) else "'" + word.replace("'", "'\\''") + "'"
