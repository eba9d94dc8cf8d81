"""Finish a workflow run, or read runs back. `plansync capture` adds to a run."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.cells import Cell
from plansync.cli.output import Output
from plansync.cli.run_text import Format, describe
from plansync.cli.terminal import table
from plansync.report.runs import RunReport, RunSummary
from plansync.text import JsonObject

_UP_TO_MINUTES = len("YYYY-MM-DDTHH:MM")
_UP_TO_SECONDS = len("YYYY-MM-DDTHH:MM:SS")


def arguments(parser: Parser) -> None:
    actions = parser.add_subparsers(
        dest="action", required=True, metavar="ACTION", prog=parser.prog
    )

    finish = actions.add_parser("finish", help="end a run, and write and print its report")
    finish.flag("--cancelled", "the run was given up")
    finish.add_argument("id", metavar="ID")
    _add_format_option(finish)

    show = actions.add_parser("show", help="print a run's report")
    show.add_argument("id", metavar="ID")
    _add_format_option(show)

    events = actions.add_parser("events", help="list a run's events")
    events.add_argument("id", metavar="ID")

    actions.add_parser("list", help="list the runs, newest first")


def _add_format_option(parser: Parser) -> None:
    choices = [form.value for form in Format]
    parser.add_argument("--format", choices=choices, default=Format.SUMMARY.value)


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    if args.action == "finish":
        report = project.finish_run(args.id, cancelled=args.cancelled)
        _print_report(out, report, Format(args.format))
    elif args.action == "show":
        _print_report(out, project.run_report(args.id), Format(args.format))
    elif args.action == "events":
        _print_events(out, project.run_events(args.id))
    else:
        _print_runs(out, project.runs())
    return 0


def _print_report(out: Output, report: RunReport, form: Format) -> None:
    # In JSON, the record's fields stand at the top level, followed by the report's others.
    fields = report._asdict()
    del fields["execution"]
    out.result(report.execution | fields, describe(report, form))
    out.warn(report.warnings)


def _print_events(out: Output, events: list[JsonObject]) -> None:
    if out.as_json:
        out.json({"events": events})
    else:
        rows = [_event_row(event) for event in events]
        table(out, ("id", "when", "type", "what"), rows)


def _event_row(event: JsonObject) -> list[Cell]:
    words = [event[key] for key in ("phase", "step", "message") if key in event]
    return [
        event["event_id"],
        event["timestamp"][:_UP_TO_SECONDS],
        event["type"],
        " ".join(words),
    ]


def _print_runs(out: Output, runs: list[RunSummary]) -> None:
    if out.as_json:
        out.json({"runs": runs})
    elif runs:
        rows = [_run_row(summary) for summary in runs]
        table(out, ("run", "started", "status", "warnings", "errors"), rows, wraps=0)
    else:
        out.say("There are no runs yet. `plansync capture` starts one.")


def _run_row(summary: RunSummary) -> list[Cell]:
    return [
        summary.run_id,
        summary.started_at[:_UP_TO_MINUTES],
        summary.status if summary.finished else "open",
        summary.warnings,
        summary.errors,
    ]
