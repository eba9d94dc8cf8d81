"""Finish a workflow run, or read runs back. `plansync capture` adds to a run."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.run_text import FORMATS, describe
from plansync.cli.terminal import table


def arguments(parser: Parser) -> None:
    actions = parser.add_subparsers(
        dest="action", required=True, metavar="ACTION", prog=parser.prog
    )
    finish = actions.add_parser("finish", help="end a run, and write and print its report")
    finish.flag("--cancelled", "the run was given up")
    show = actions.add_parser("show", help="print a run's report")
    events = actions.add_parser("events", help="list a run's events")
    actions.add_parser("list", help="list the runs, newest first")
    for action in (finish, show, events):
        action.add_argument("id", metavar="ID")
    for action in (finish, show):
        action.add_argument("--format", choices=FORMATS, default="summary")


def run(args: Arguments, out: Output) -> int:
    return {"list": _list, "events": _events}.get(args.action, _report)(args, out) or 0


def _report(args: Arguments, out: Output) -> None:
    project = project_of(args)
    report = (
        project.run_report(args.id)
        if args.action == "show"
        else project.finish_run(args.id, cancelled=args.cancelled)
    )
    fields = report._asdict()
    out.result(fields.pop("execution") | fields, describe(report, args.format))
    out.warn(report.warnings)


def _events(args: Arguments, out: Output) -> None:
    events = project_of(args).run_events(args.id)
    if out.as_json:
        return out.json({"events": events})
    rows = [
        (
            event["event_id"],
            event["timestamp"][:19],
            event["type"],
            " ".join(event[key] for key in ("phase", "step", "message") if key in event),
        )
        for event in events
    ]
    return table(out, ("id", "when", "type", "what"), rows)


def _list(args: Arguments, out: Output) -> None:
    runs = project_of(args).runs()
    if out.as_json or not runs:
        return out.result({"runs": runs}, "There are no runs yet. `plansync capture` starts one.")
    rows = [
        (
            run.run_id,
            run.started_at[:16],
            run.status if run.finished else "open",
            run.warnings,
            run.errors,
        )
        for run in runs
    ]
    return table(out, ("run", "started", "status", "warnings", "errors"), rows, wraps=0)
