"""Give a plan a new path, and carry its history, blocks and claims along.

The file is moved if it is still at OLD. If you have moved it already, only the
history is carried."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.receipts import show_change


def arguments(parser: Parser) -> None:
    parser.add_argument("old", metavar="OLD", help="its id or its path until now")
    parser.add_argument("new", metavar="NEW", help="its new path")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    change = project.move(args.old, args.new)
    show_change(out, change)
    return 0
