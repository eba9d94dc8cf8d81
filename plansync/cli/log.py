"""Search the history, newest first, archives included."""

from collections.abc import Iterator
from typing import Any

from plansync.cli.arguments import Arguments, Parser, project_of, whole_number
from plansync.cli.output import Output
from plansync.cli.terminal import table
from plansync.results.result import reason
from plansync.text import duration, one_line

_FILTERS = ("task", "plan", "status", "executor", "since", "grep", "rejected")
_SHOWN_TO_PEOPLE = 50


def arguments(parser: Parser) -> None:
    parser.add_argument("--task", help="a ref, an id or a title")
    parser.plan_option()
    parser.add_argument("--status", help="success, failure, blocked or reopen")
    parser.add_argument("--executor", help="the result's metadata.executor_id")
    parser.add_argument("--since", help="a date, an ISO 8601 time, or an age such as 12h or 7d")
    parser.add_argument(
        "--grep", metavar="TEXT", help="search evidence and errors, in any letter case"
    )
    parser.add_argument(
        "--limit",
        type=whole_number,
        metavar="N",
        help=f"at most N; 0 for all (default: {_SHOWN_TO_PEOPLE}, all with --json)",
    )
    parser.flag("--rejected", "show refused input instead")
    parser.flag("--conflicts", "show lock waits and edit conflicts instead")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    limit = (_SHOWN_TO_PEOPLE if args.limit is None and not out.as_json else args.limit) or None
    filters = {name: getattr(args, name) for name in _FILTERS}
    found = (
        project.conflicts() if args.conflicts else project.log(**filters, limit=limit and limit + 1)
    )
    shown = found[:limit]
    if out.as_json or not shown:
        out.result({"records": shown}, "Nothing found.")
        return 0
    if args.conflicts:
        rows = [
            (_when(entry["at"]), entry["type"], duration(entry["waited_ms"]), entry["file"])
            for entry in shown
        ]
        table(out, ("when", "what", "waited", "file"), rows)
    else:
        table(out, (), [row for record in shown for row in _rows(record)])
    reports = dict.fromkeys(
        report for record in shown for report in record.get("feedback_reports", ())
    )
    out.say(f"Feedback report: {report}" for report in reports)
    if len(found) > len(shown):
        out.say("There is more; --limit 0 shows all.")
    return 0


def _when(at: str) -> str:
    return at[:16].replace("T", " ")


def _rows(record: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    task, result = record.get("task"), record.get("result") or {}
    subject = (
        f"{record['ref'] or record['plan']} {task['title']}"
        if task
        else record.get("plan") or record["path"]
    )
    metadata = result.get("metadata") or {}
    facts = [
        f"attempt {record['attempt']}" if (record.get("attempt") or 0) > 1 else None,
        metadata.get("executor_id"),
        metadata.get("duration_ms") and duration(metadata["duration_ms"]),
        record.get("verify") and "checked",
    ]
    aside = ", ".join(filter(None, facts))
    yield _when(record["logged_at"]), record["status"], subject + (f" ({aside})" if aside else "")
    details = [result.get("evidence") if record["status"] == "success" else reason(result)]
    details += [note["message"] for note in record.get("errors", ())]
    for kind in ("error", "warning"):
        details += [
            f"{kind} ({i['severity']}, {i['category']}): {i['text']}"
            for i in result.get(f"{kind}s") or ()
        ]
    yield from (("", "", one_line(text, 200)) for text in details if text)
