"""Picking the lines of an agent's log files that say something about API calls."""

import os
import re
from typing import Any

from plansync.errors import UsageError
from plansync.scrub import Scrubber

_TOPICS = {
    "api_call": r"\b(?:(?-i:GET|POST|PUT|PATCH|DELETE) +(?:/|http)|api[ _-]?(?:call|request|response)|https?://api\.).*",
    "error": r"(?:error|exception|\bfailed|\bfailure|\bfatal)\b.*",
    "timing": r"(?<![\w.])\d++(?:\.\d++)? ?(?:ms|s|seconds?)\b"
    r"|\b(?:duration|elapsed|latency)\w*+[\"']?[:= ]++[\d.]++ ?\w*",
    "model": r"\bmodel\b.*",
    "token_usage": r"\b\d++ tokens\b.*|\b\w*tokens?\b[\"']?(?:[ _]usage|[:= ]++\d).*",
}


def collect(folder: str, scrubber: Scrubber) -> list[dict[str, Any]]:
    if not os.path.isdir(folder):
        raise UsageError(f"--log-dir: {folder} is not a folder.")
    topics = {name: re.compile(source, re.I) for name, source in _TOPICS.items()}
    found = []
    for name in sorted(os.listdir(folder)):
        if name.lower().endswith(".log") and os.path.isfile(path := os.path.join(folder, name)):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                lines = scrubber.text(file.read()).split(
                    "\n"
                )  # Whole, because a private key spans lines.
            mentions = (
                {"raw": line}
                | {key: (hit := topic.search(line)) and hit[0] for key, topic in topics.items()}
                for line in lines
            )
            found.append(
                {
                    "file": scrubber.text(name),
                    "entries": [entry for entry in mentions if any(map(entry.get, topics))],
                }
            )
    return found
