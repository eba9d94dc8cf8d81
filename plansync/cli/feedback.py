"""Write the whole story of an agent's conversation, with secrets removed."""

import json

from plansync.cli.arguments import Arguments, Parser, open_input, project_of
from plansync.cli.output import Output
from plansync.cli.terminal import progress_bar
from plansync.feedback.render import extract
from plansync.feedback.verdict import OUTCOMES
from plansync.text import count, envelope


def arguments(parser: Parser) -> None:
    actions = parser.add_subparsers(
        dest="action", required=True, metavar="ACTION", prog=parser.prog
    )
    write = actions.add_parser("write", help="write a report into logs/feedback/")
    write.add_argument(
        "file",
        metavar="FILE",
        help="a Claude Code, Codex or Copilot CLI transcript, or session data; - for standard input",
    )
    write.add_argument(
        "--task", metavar="TEXT", help="what was attempted; a plan's task gets a link to the report"
    )
    write.add_argument(
        "--outcome", choices=OUTCOMES, help="default: derived from how the session ends"
    )
    write.add_argument(
        "--log-dir", metavar="DIR", help="also take lines from the *.log files there"
    )
    write.add_argument(
        "--scrub",
        action="append",
        default=[],
        metavar="REGEX",
        help="remove this too; may be repeated",
    )
    write.add_argument("--run", metavar="ID", help="link this workflow run to the report")
    write.add_argument("--out", metavar="DIR", help="write into DIR instead")
    reader = actions.add_parser("extract", help="print the JSON of reports, one line each")
    reader.add_argument("reports", nargs="+", metavar="REPORT")


def run(args: Arguments, out: Output) -> int:
    if args.action == "extract":
        for name in args.reports:
            with open_input(name) as file:
                data = extract(file.read(), name)
            out.raw(json.dumps(envelope(data) if out.as_json else data) + "\n")
        return 0
    options = {
        name: getattr(args, name) for name in ("task", "outcome", "log_dir", "scrub", "run", "out")
    }
    with open_input(args.file) as source, progress_bar("Reading the transcript") as progress:
        report = project_of(args).write_feedback(source, **options, progress=progress)
    figures = [
        count(report.statistics[f"total_{noun.replace(' ', '_')}s"], noun)
        for noun in ("exchange", "tool call", "error")
    ]
    lines = [
        f"Wrote {report.path}",
        f"  {report.source}: {', '.join(figures)}; outcome: {report.outcome}",
    ]
    out.result(report, lines + ([f"  linked to {report.task.ref}"] if report.task else []))
    out.warn(report.warnings)
    return 0
