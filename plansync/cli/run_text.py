"""A workflow run's report in words."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from plansync.report.runs import RunReport
from plansync.text import compact_json, count, duration, one_line

FORMATS = ("summary", "detailed", "minimal")


def describe(report: RunReport, form: str) -> Iterator[str]:
    run = report.execution
    totals, phases = run["totals"], run["phases_summary"]
    status = run["final_status"] if report.finished else f"open, {run['final_status']} so far"
    succeeded, steps = (
        sum(phase[key] for phase in phases.values()) for key in ("steps_succeeded", "steps_total")
    )
    yield f"Run {one_line(run['run_id'], 500)}: {status}"
    issues = f"{count(totals['warnings'], 'warning')}, {count(totals['errors'], 'error')}"
    yield f"{succeeded}/{steps} steps succeeded, {issues}, {duration(run['duration_ms'])}"
    if form == "minimal":
        return
    labels = {
        "Workflow": "workflow_id",
        "Work": "work_id",
        "Target": "target",
        "Started": "started_at",
    }
    yield from (f"{label}: {run[key]}" for label, key in labels.items() if run[key])
    categories = Counter(warning["category"] for warning in run["aggregated_warnings"])
    sections = {
        "Phases": [_phase(name, phase, max(map(len, phases))) for name, phase in phases.items()],
        "Steps": [_step(step) for step in run["steps"] if form == "detailed"],
        "Warnings by step": _issues(run, "warnings"),
        "Warnings by category": [f"{name}: {number}" for name, number in categories.most_common()],
        "Errors": _issues(run, "errors"),
        "Recommended actions": [
            f"{number}. [{action['priority']}] {action['description']} ({action['source_step']})"
            for number, action in enumerate(run["recommended_actions"], 1)
        ],
        "Artifacts": [
            item if isinstance(item, str) else compact_json(item) for item in run["artifacts"]
        ],
        "Feedback reports": report.feedback_reports,
        "Record": [report.record] if report.record else [],
    }
    for title, lines in sections.items():
        if lines:
            yield f"\n{title}"
            yield from ("  " + line.strip().replace("\n", "\n    ") for line in lines)


def _phase(name: str, phase: dict[str, Any], width: int) -> str:
    if not phase["steps_total"]:
        return f"{name:<{width}}  {phase['status']}"
    issues = f"{count(phase['warnings'], 'warning')}, {count(phase['errors'], 'error')}"
    time = f", {duration(phase['duration_ms'])}" if phase["duration_ms"] else ""
    steps = f"{phase['steps_succeeded']}/{phase['steps_total']} steps"
    return f"{name:<{width}}  {phase['status']:<7}  {steps}, {issues}{time}"


def _step(step: dict[str, Any]) -> str:
    return f"{step['step_id']}, attempt {step['attempt']}: {step['status']}, {duration(step['duration_ms'])}"


def _issues(run: dict[str, Any], kind: str) -> list[str]:
    lines = [
        f"{issue['step_id']}: [{issue['severity']}, {issue['category']}] {issue['text']}"
        + (f" (attempt {issue['attempt']}, since retried)" if issue["superseded"] else "")
        for issue in run[f"aggregated_{kind}"]
    ]
    return lines + (
        [f"and {run['truncated'][kind]} more, past the limit"] if run["truncated"][kind] else []
    )
