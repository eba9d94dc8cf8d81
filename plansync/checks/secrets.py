"""Finding secrets in a new log file, with the scrubber that would have removed them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from plansync.checks.findings import Finding, finding, quoted
from plansync.errors import InvalidInput
from plansync.history import records
from plansync.scrub import Scrubber
from plansync.text import pattern

# Text from a plan, and plansync's own hashes: here only what is a secret by its shape counts.
_OWN_FIELDS = (
    "task",
    "waits_for",
    "phase",
    "plan",
    "plan_id",
    "result_key",
    "phases_summary",
    "totals",
    "autonomy",
)
# `PHASE:STEP` reads like an assignment when the phase is called, say, rotate-secret.
_STEP_IDS = pattern(r"^([ -]*+(?:step_id|source_step): ).*+", re.M)
_OWN_LINES = pattern(rf"^(?:{'|'.join(_OWN_FIELDS)}):.*+(?:\n[ -].*+)*+", re.M)


def secret(scrubber: Scrubber, path: str, data: bytes) -> Iterator[Finding]:
    text = data.decode("utf-8", "replace").replace("\r\n", "\n")
    line = _first_change(text, scrubber.shapes(text))
    if not line and path.endswith(".yaml"):
        line = _in_records(scrubber, _STEP_IDS().sub(r"\1step", text))
    elif not line and not re.search(r"/(?:summary|runs|links)/[^/]+\.json$", path):
        # A feedback report's header repeats its data flattened, which can look like an assignment.
        header = text.count("\n", 0, max(0, text.find("\n```json\n"))) * text.startswith(
            "# CLI Session Feedback"
        )
        lines = enumerate(text.split("\n")[header:], header + 1)
        line = next((number for number, own in lines if _in_line(scrubber, own)), None)
    if line:
        fix = f"replace it with [REDACTED], then git add -- {quoted(path)} and plansync sync"
        yield finding("secret", path, line, "This line seems to hold a secret.", fix)


def _first_change(text: str, clean: str) -> int | None:
    if text == clean:
        return None
    pairs = zip(text.split("\n"), clean.split("\n"), strict=False)
    return next((number for number, (before, after) in enumerate(pairs, 1) if before != after), 1)


def _in_records(scrubber: Scrubber, text: str) -> int | None:
    """YAML's quoting can make scrubbed text look like an assignment, so a suspect file is also parsed."""
    rest = _OWN_LINES().sub(lambda own: "\n" * own[0].count("\n"), text)
    line = _first_change(rest, scrubber.text(rest))
    with suppress(InvalidInput):
        documents = records.documents(text.encode()) if line else []
        for document, record in zip(documents, map(records.decode, documents), strict=True):
            given = [value for name, value in record.items() if not _is_own(name, value)]
            if records.encode(record) != document or scrubber.data(given) != given:
                return line
        return None
    return line


def _is_own(name: str, value: object) -> bool:
    is_generated = name in ("id", "digest", "steps", "logged_at", "log_type") and isinstance(
        value, str
    )
    return is_generated or name in (*_OWN_FIELDS, "warnings", "errors")


def _in_line(scrubber: Scrubber, line: str) -> bool:
    """A line of indented JSON is judged by its value, and a line of markdown without its escapes."""
    for wrapping in ("{%s}", "[%s]") if line.lstrip().startswith('"') else ():
        with suppress(ValueError, RecursionError):
            value = json.loads(wrapping % line.rstrip(","))
            return bool(scrubber.data(value) != value)
    plain = re.sub(r"\\(?=[^\w\s]|_)", "", line)
    return not plain.rstrip().endswith(('": {', '": [')) and scrubber.text(plain) != plain
