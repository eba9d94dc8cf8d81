"""Retire a plan: its tasks are no longer offered or counted. The file is not edited.

`plansync reopen --plan PLAN` undoes this."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.receipts import show_change


def arguments(parser: Parser) -> None:
    parser.add_argument("plan", metavar="PLAN", help="an id or a path")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    change = project.close(args.plan)
    show_change(out, change)
    return 0
