"""A workflow run's report in words.

It is made from the fields of the run's record, since a finished run is shown as it was stored.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum

from plansync.report.runs import RunReport
from plansync.text import JsonObject, compact_json, count, duration, one_line
from plansync.workflow.issues import IssueKind

_LABELLED_FIELDS = {
    "Workflow": "workflow_id",
    "Work": "work_id",
    "Target": "target",
    "Started": "started_at",
}
_STATUS_WIDTH = 7


class Format(StrEnum):
    SUMMARY = "summary"
    DETAILED = "detailed"
    MINIMAL = "minimal"


def describe(report: RunReport, form: Format) -> Iterator[str]:
    run = report.execution
    yield _headline(report)
    yield _figures(run)
    if form is Format.MINIMAL:
        return

    for label, field in _LABELLED_FIELDS.items():
        if run[field]:
            yield f"{label}: {run[field]}"
    yield from _section("Phases", _phases(run))
    if form is Format.DETAILED:
        yield from _section("Steps", _steps(run))
    yield from _section("Warnings by step", _issues(run, IssueKind.WARNING))
    yield from _section("Warnings by category", _categories(run))
    yield from _section("Errors", _issues(run, IssueKind.ERROR))
    yield from _section("Recommended actions", _actions(run))
    yield from _section("Artifacts", _artifacts(run))
    yield from _section("Feedback reports", report.feedback_reports)
    if report.record:
        yield from _section("Record", [report.record])


def _headline(report: RunReport) -> str:
    name = one_line(report.execution["run_id"], limit=500)
    status = report.execution["final_status"]
    if report.finished:
        return f"Run {name}: {status}"
    return f"Run {name}: open, {status} so far"


def _figures(run: JsonObject) -> str:
    phases = run["phases_summary"].values()
    succeeded = sum(phase["steps_succeeded"] for phase in phases)
    total = sum(phase["steps_total"] for phase in phases)
    issues = _issue_counts(run["totals"])
    time = duration(run["duration_ms"])
    return f"{succeeded}/{total} steps succeeded, {issues}, {time}"


def _issue_counts(totals: JsonObject) -> str:
    warnings = count(totals["warnings"], "warning")
    errors = count(totals["errors"], "error")
    return f"{warnings}, {errors}"


def _section(title: str, items: Iterable[str]) -> list[str]:
    """A title with its items indented below it, or nothing if there are none."""
    lines = ["  " + item.strip().replace("\n", "\n    ") for item in items]
    if not lines:
        return []
    return [f"\n{title}", *lines]


def _phases(run: JsonObject) -> Iterator[str]:
    phases = run["phases_summary"]
    width = max(map(len, phases), default=0)
    for name, phase in phases.items():
        yield f"{name:<{width}}  {_phase_result(phase)}"


def _phase_result(phase: JsonObject) -> str:
    status: str = phase["status"]
    if not phase["steps_total"]:
        return status
    figures = [
        f"{phase['steps_succeeded']}/{phase['steps_total']} steps",
        _issue_counts(phase),
    ]
    if phase["duration_ms"]:
        figures.append(duration(phase["duration_ms"]))
    return f"{status:<{_STATUS_WIDTH}}  {', '.join(figures)}"


def _steps(run: JsonObject) -> Iterator[str]:
    for step in run["steps"]:
        attempt = f"{step['step_id']}, attempt {step['attempt']}"
        time = duration(step["duration_ms"])
        yield f"{attempt}: {step['status']}, {time}"


def _issues(run: JsonObject, kind: IssueKind) -> Iterator[str]:
    for issue in run[f"aggregated_{kind}"]:
        rating = f"[{issue['severity']}, {issue['category']}]"
        line = f"{issue['step_id']}: {rating} {issue['text']}"
        if issue["superseded"]:
            line += f" (attempt {issue['attempt']}, since retried)"
        yield line

    left_out = run["truncated"][kind]
    if left_out:
        yield f"and {left_out} more, past the limit"


def _categories(run: JsonObject) -> Iterator[str]:
    categories = Counter(warning["category"] for warning in run["aggregated_warnings"])
    for category, number in categories.most_common():
        yield f"{category}: {number}"


def _actions(run: JsonObject) -> Iterator[str]:
    for number, action in enumerate(run["recommended_actions"], start=1):
        fix = f"[{action['priority']}] {action['description']}"
        yield f"{number}. {fix} ({action['source_step']})"


def _artifacts(run: JsonObject) -> Iterator[str]:
    for artifact in run["artifacts"]:
        if isinstance(artifact, str):
            yield artifact
        else:
            yield compact_json(artifact)
