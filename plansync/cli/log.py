"""`plansync log`."""

from collections import Counter
from collections.abc import Iterator

from plansync.cli.arguments import Arguments, Parser, project_of, whole_number
from plansync.cli.cells import Row
from plansync.cli.output import Output
from plansync.cli.tables import table
from plansync.core.data import JsonObject
from plansync.core.text import dollars, duration, one_line
from plansync.records.record import DOUBTS
from plansync.results.model import Result, ResultStatus

_SHOWN_TO_PEOPLE = 50
_LONGEST_DETAIL = 200
_UP_TO_MINUTES = len("YYYY-MM-DDTHH:MM")


def log_arguments(parser: Parser) -> None:
    """Search the history, newest first, archives included."""
    parser.add_argument("--task", help="a ref, an id or a title")
    parser.plan_option()
    parser.add_argument("--status", help="success, failure, blocked, or an action such as done")
    parser.add_argument("--executor", help="the result's metadata.executor_id")
    parser.add_argument("--since", help="a date, an ISO 8601 time, or an age such as 12h or 7d")
    parser.add_argument(
        "--grep",
        metavar="TEXT",
        help="search evidence and errors, in any letter case",
    )
    parser.add_argument(
        "--limit",
        type=whole_number,
        metavar="N",
        help=f"at most N; 0 for all (default: {_SHOWN_TO_PEOPLE}, all with --json)",
    )
    parser.flag("--rejected", "show refused input instead")
    parser.flag("--conflicts", "show lock waits and edit conflicts instead")


def run_log(args: Arguments, out: Output) -> int:
    limit = _limit(args, out)
    entries = _search(args, limit)
    shown = entries[:limit]

    if out.as_json:
        out.json({"records": shown})
        return 0

    if not shown:
        out.say("Nothing found.")
    elif args.conflicts:
        _print_conflicts(out, shown)
    else:
        _print_records(out, shown)
    if len(entries) > len(shown):
        out.say("There is more; --limit 0 shows all.")
    return 0


def _limit(args: Arguments, out: Output) -> int | None:
    """How many entries to show. None is all of them."""
    if args.limit is None and not out.as_json:
        return _SHOWN_TO_PEOPLE
    return args.limit or None


def _search(args: Arguments, limit: int | None) -> list[JsonObject]:
    project = project_of(args)
    if args.conflicts:
        return project.conflicts()
    if limit is not None:
        limit += 1  # The extra record tells whether there is more.
    return project.log(
        task=args.task,
        plan=args.plan,
        status=args.status,
        executor=args.executor,
        since=args.since,
        grep=args.grep,
        rejected=args.rejected,
        limit=limit,
    )


def _print_conflicts(out: Output, conflicts: list[JsonObject]) -> None:
    rows = []
    for conflict in conflicts:
        when = _when(conflict["at"])
        waited = duration(conflict["waited_ms"])
        rows.append([when, conflict["type"], waited, conflict["file"]])
    table(out, ("when", "what", "waited", "file"), rows)


def _print_records(out: Output, records: list[JsonObject]) -> None:
    rows: list[Row] = []
    reports = []
    for record in records:
        when = _when(record["logged_at"])
        rows.append([when, record["status"], _headline(record)])
        for detail in _details(record):
            if detail:
                rows.append(["", "", one_line(detail, _LONGEST_DETAIL)])
        reports.extend(record.get("feedback_reports", ()))

    table(out, (), rows)
    for report in dict.fromkeys(reports):
        out.say(f"Feedback report: {report}")


def _when(timestamp: str) -> str:
    return timestamp[:_UP_TO_MINUTES].replace("T", " ")


def _headline(record: JsonObject) -> str:
    """For example: `plan#2-9f3a Add login (attempt 2, alice, 28.5 s)`."""
    facts = ", ".join(_facts(record))
    if facts:
        return f"{_subject(record)} ({facts})"
    return _subject(record)


def _subject(record: JsonObject) -> str:
    task = record.get("task")
    if task:
        # A task that has left its plan has no ref.
        where = record["ref"] or record["plan"]
        return f"{where} {task['title']}"
    if entries := record.get("settles"):
        fates = Counter(entry["fate"] for entry in entries)
        return "Due ticks: " + ", ".join(f"{fates[fate]} {fate}" for fate in fates)
    # Refused input belongs to no plan, and is known by the file that keeps it.
    return str(record.get("plan") or record["path"])


def _facts(record: JsonObject) -> Iterator[str]:
    attempt = record.get("attempt") or 0
    result = record.get("result") or {}
    metadata = result.get("metadata") or {}
    about_its_plan = record.get("lineage") or record  # 0.2.0 kept that apart.
    if attempt > 1:
        yield f"attempt {attempt}"
    for old_path in about_its_plan.get("moved_from", ()):
        yield f"was at {old_path}"
    if metadata.get("executor_id"):
        yield metadata["executor_id"]
    if metadata.get("duration_ms"):
        yield duration(metadata["duration_ms"])
    if cost := Result(result).figure("cost_usd"):
        yield dollars(cost)
    if record["status"] == ResultStatus.SUCCESS and record.get("evidence_source"):
        yield record["evidence_source"]


def _details(record: JsonObject) -> Iterator[str | None]:
    result = record.get("result") or {}
    if record["status"] == ResultStatus.SUCCESS:
        yield result.get("evidence")
    else:
        yield Result(result).reason
    yield record.get("note")
    for what, path in (record.get("kept") or {}).items():
        yield f"{what}: {path}"
    for warning in record.get("warnings", ()):
        if warning.get("code") in DOUBTS:
            yield f"warning: {warning['message']}"
    for error in record.get("errors", ()):
        yield error["message"]
    for issue in result.get("errors") or ():
        yield f"error {_describe_issue(issue)}"
    for issue in result.get("warnings") or ():
        yield f"warning {_describe_issue(issue)}"


def _describe_issue(issue: JsonObject) -> str:
    return "({severity}, {category}): {text}".format_map(issue)
