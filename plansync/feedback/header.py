"""The part of a report that is for people."""

import re
from collections.abc import Iterator

from plansync.feedback.session import Problem
from plansync.feedback.statistics import Statistics
from plansync.text import JsonObject, duration, markdown

_UNKNOWN = "unknown"
_MOST_PROBLEMS = 20
_LONGEST_TASK = 1000
_LONGEST_VALUE = 300
_LONGEST_TYPE = 60

# At the start of a line, these would begin a heading or a list. The match ends where a backslash
# prevents that.
_BLOCK_START = re.compile(
    r"""
    ^ (?: (?= [#+=-] )
        | \d+ (?= [.)] [ ] )  # Such as `1. `
      )
    """,
    re.VERBOSE,
)


def header(
    metadata: JsonObject, problems: list[Problem], figures: Statistics, task: str, outcome: str
) -> str:
    """Markdown, up to the heading of the data. `metadata` must have its secrets removed."""
    paragraphs = [
        "# CLI Session Feedback",
        "\n".join(_labels(metadata, figures)),
        "## Summary",
        "### Task Attempted",
        _literal(task, _LONGEST_TASK),
        "### Problems Encountered",
        "\n".join(_problem_list(problems)),
        "### Outcome",
        outcome,
        "## Statistics",
        "\n".join(_figure_list(figures)),
        "---",
        "## Full Session Data (Machine Readable)",
    ]
    return "\n\n".join(paragraphs)


def _labels(metadata: JsonObject, figures: Statistics) -> Iterator[str]:
    # A key is missing if one of the owner's patterns took it for a secret.
    values = {
        "Date": metadata.get("start_time"),
        "Model": metadata.get("model"),
        "Duration": _duration(figures),
        "Session ID": metadata.get("session_id"),
        "Working Directory": metadata.get("working_directory"),
        "Git Branch": metadata.get("git_branch"),
    }
    for label, value in values.items():
        text = markdown(value or _UNKNOWN, _LONGEST_VALUE)
        yield f"**{label}:** {text}  "  # The two spaces break the line.


def _duration(figures: Statistics) -> str | None:
    if figures.duration_seconds is None:
        return None
    return duration(figures.duration_seconds * 1000)


def _problem_list(problems: list[Problem]) -> Iterator[str]:
    if not problems:
        yield "None."
    for problem in problems[:_MOST_PROBLEMS]:
        kind = _literal(problem.type, _LONGEST_TYPE)
        message = _literal(problem.message.value, _LONGEST_VALUE)
        yield f"- {kind}: {message}"
    if len(problems) > _MOST_PROBLEMS:
        yield f"- and {len(problems) - _MOST_PROBLEMS} more, in `errors` below"


def _figure_list(figures: Statistics) -> Iterator[str]:
    yield f"- **Total Exchanges:** {figures.total_exchanges}"
    yield f"- **Tool Calls:** {figures.total_tool_calls}"
    yield f"- **Errors:** {figures.total_errors}"


def _literal(text: str | None, limit: int) -> str:
    """One line of markdown that shows the text as it is, even at the start of a line."""
    escaped = markdown(text or _UNKNOWN, limit)
    return _BLOCK_START.sub(r"\g<0>\\", escaped)
