"""What a run adds up to: the body of its `workflow-execution` record."""

from datetime import datetime
from typing import Any

from plansync.config import SEVERITIES, Autonomy
from plansync.history.records import Record
from plansync.results.keywords import URGENCY
from plansync.text import compact_json, to_json
from plansync.workflow.runs import Entry, Run

USUAL_PHASES = ("frame", "architect", "build", "evaluate", "release")
_WORST_FIRST = ("failure", "pending_input", "warning", "success")


def outcome(
    run: Run, responses: list[Record], autonomy: Autonomy, now: datetime, *, cancelled: bool
) -> Record:
    """`responses` are the whole records of `run.responses`, in the same order."""
    entries, limits = run.responses, autonomy.limits
    phases = list(dict.fromkeys([*USUAL_PHASES, *(entry.phase for entry in entries)]))
    deciding = {entry.id for entry in _latest_attempts(entries)}
    warnings, errors = (_aggregate(responses, kind, deciding) for kind in ("warning", "error"))
    if limits.on_limit_reached == "truncate":
        warnings, errors = warnings[: limits.max_total_warnings], errors[: limits.max_total_errors]
    started, totals = min(datetime.fromisoformat(entry.timestamp) for entry in entries), run.totals
    named = {
        name: next((r[name] for r in responses if r.get(name)), None)
        for name in ("workflow_id", "work_id", "target")
    }
    return {
        "run_id": run.run_id,
        **named,
        "started_at": started.isoformat(),
        "completed_at": now.isoformat(),
        "duration_ms": max(0, round((now - started).total_seconds() * 1000)),
        "final_status": "cancelled" if cancelled else final_status(run),
        "autonomy": to_json(autonomy),
        "phases_summary": {
            phase: _phase([entry for entry in entries if entry.phase == phase]) for phase in phases
        },
        "totals": totals,
        "aggregated_warnings": warnings,
        "aggregated_errors": errors,
        "truncated": {
            "warnings": totals["warnings"] - len(warnings),
            "errors": totals["errors"] - len(errors),
        },
        "steps": [
            {name: getattr(e, name) for name in ("step_id", "attempt", "status", "duration_ms")}
            for e in entries
        ],
        "step_response_refs": [entry.id for entry in entries],
        "artifacts": _artifacts(responses),
        "recommended_actions": _actions(warnings, errors, phases),
    }


def _latest_attempts(entries: list[Entry]) -> list[Entry]:
    return list(
        {
            entry.step_id: entry for entry in sorted(entries, key=lambda entry: entry.attempt)
        }.values()
    )


def _worst(entries: list[Entry]) -> str:
    return min(
        (entry.status for entry in _latest_attempts(entries)),
        key=_WORST_FIRST.index,
        default="not_run",
    )


def final_status(run: Run) -> str:
    has_issues = any(entry.issues for entry in _latest_attempts(run.responses))
    unfinished = {"failure": "failed", "pending_input": "paused"}.get(_worst(run.responses))
    return unfinished or ("completed_with_warnings" if has_issues else "completed")


def _phase(entries: list[Entry]) -> dict[str, Any]:
    latest, kinds = (
        _latest_attempts(entries),
        [issue[0] for entry in entries for issue in entry.issues],
    )
    return {
        "status": _worst(entries),
        "steps_total": len(latest),
        "steps_succeeded": sum(entry.status in ("success", "warning") for entry in latest),
        "warnings": kinds.count("warnings"),
        "errors": kinds.count("errors"),
        "duration_ms": sum(entry.duration_ms or 0 for entry in entries),
    }


def _aggregate(responses: list[Record], kind: str, deciding: set[str]) -> list[dict[str, Any]]:
    return [
        {
            **{name: response[name] for name in ("phase", "step_id", "attempt")},
            **{name: issue.get(name) for name in ("text", "severity", "category", "suggested_fix")},
            "analysis": response.get(f"{kind}_analysis"),
            "timestamp": response["timestamp"],
            "superseded": response["id"] not in deciding,
        }
        for response in responses
        for issue in response[f"{kind}s"]
    ]


def _artifacts(responses: list[Record]) -> list[Any]:
    found: dict[str, Any] = {}
    for response in responses:
        given = response["details"].get("artifacts") or []
        listed = (
            [{name: value} for name, value in given.items()] if isinstance(given, dict) else given
        )
        found.update(
            (compact_json(item), item)
            for item in (listed if isinstance(listed, list) else [listed])
        )
    return list(found.values())


def _actions(
    warnings: list[dict[str, Any]], errors: list[dict[str, Any]], phases: list[str]
) -> list[dict[str, Any]]:
    def urgency(issue: dict[str, Any]) -> tuple[int, ...]:
        category = issue["category"] if issue["category"] in URGENCY else "other"
        return (
            -SEVERITIES.index(issue["severity"]),
            URGENCY.index(category),
            phases.index(issue["phase"]),
        )

    return [
        {
            "priority": issue["severity"],
            "description": issue["suggested_fix"],
            "source_step": issue["step_id"],
            "type": kind,
        }
        for kind, issues in (("error_fix", errors), ("warning_fix", warnings))
        for issue in sorted(issues, key=urgency)
        if issue["suggested_fix"]
    ]
