"""Use a checklist again: open every box, and start its tasks afresh.

Its earlier records stay in the history and the totals."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.receipts import show_change


def arguments(parser: Parser) -> None:
    parser.add_argument("plan", metavar="PLAN", help="an id or a path")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    change = project.restart(args.plan)
    show_change(out, change)
    return 0
