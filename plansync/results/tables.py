"""Every field of a result and of a workflow response, declared once.

Reading, repairing and `plansync schema` all follow from these tables.
"""

from plansync.results.fields import (
    Amount,
    AnyMapping,
    Boolean,
    Choice,
    Field,
    Group,
    Integer,
    Item,
    ListOf,
    Text,
)
from plansync.results.issues import classify
from plansync.results.model import ResponseStatus, ResultStatus

NAME = Text()  # An id, a path or a keyword.
SENTENCE = Text(is_free=True)
PROSE = Text(is_free=True, joins_lists=True)  # Models often write it as bullet points.

SEVERITY = Choice(
    ("low", "medium", "high"),
    synonyms={"critical": "high", "fatal": "high", "info": "low"},
)

ISSUE = Item(
    Field("text", SENTENCE, aliases=("message",)),
    Field("severity", SEVERITY),
    Field("category", NAME),
    Field("suggested_fix", SENTENCE),
    fill_in=classify,
)

MESSAGE = Item(
    Field("text", SENTENCE, aliases=("message",)),
    Field("category", NAME),
)

SUGGESTED_FIX = Item(
    Field("description", SENTENCE, aliases=("message",)),
    Field("command", SENTENCE),
    Field("file", NAME),
)

# Results and responses both have these.
ISSUE_FIELDS = (
    Field("warnings", ListOf(ISSUE)),
    Field("errors", ListOf(ISSUE)),
    Field("messages", ListOf(MESSAGE)),
    Field("suggested_fixes", ListOf(SUGGESTED_FIX)),
    Field("warning_analysis", PROSE),
    Field("error_analysis", PROSE),
)

VERIFICATION = Group(
    Field("command", PROSE),
    Field("exit_code", Integer()),
    Field("output_summary", PROSE),
    Field("checks", ListOf(AnyMapping(example="{command: make lint}")), "If there were several."),
)

METADATA = Group(
    Field("duration_ms", Amount("milliseconds", example="28500")),
    Field("attempt", Integer(minimum=0)),
    Field("executor_id", NAME),
    Field("model", NAME),
    Field("cost_usd", Amount("dollars", example="0.25", decimals=9)),
    Field("input_tokens", Amount("tokens", example="1200")),
    Field("output_tokens", Amount("tokens", example="300")),
)

RESULT = Group(
    Field(
        "status",
        Choice(ResultStatus),
        fix_if_missing="Add status: success, failure or blocked.",
    ),
    Field(
        "task_name",
        SENTENCE,
        "The task's ref, its id and title, or either alone.",
        aliases=("task",),
        fix_if_missing='Add task_name: "…" with the task\'s title or ref.',
    ),
    Field("plan", NAME, "The plan's id or path.", aliases=("plan_id",)),
    Field("files_modified", ListOf(NAME)),
    Field("verification", VERIFICATION),
    Field("done_criteria_met", Boolean()),
    Field("evidence", PROSE, "What was done, and how it meets the task."),
    Field("error", PROSE, "What went wrong, for a failure or a block. Null for a success."),
    Field("blocked_by", ListOf(NAME, ids_under="blocked_by"), "The tasks that must be done first."),
    Field("result_id", NAME, "Makes resending safe."),
    Field("metadata", METADATA),
    *ISSUE_FIELDS,
)

RESPONSE = Group(
    Field(
        "status",
        Choice(ResponseStatus),
        fix_if_missing=f"Add status: one of {', '.join(ResponseStatus)}.",
    ),
    Field("message", PROSE, fix_if_missing="Add a one-line message."),
    Field("details", AnyMapping(example="{artifacts: [report.md]}")),
    *ISSUE_FIELDS,
)
