"""Strike tasks out: they are no longer offered or counted.

`plansync reopen` undoes this."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.receipts import show_change


def arguments(parser: Parser) -> None:
    parser.add_argument("task", nargs="+", metavar="TASK", help="a ref, an id or a title")
    parser.add_argument("--note", metavar="TEXT", help="the reason, written beside the task")
    parser.plan_option()


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    change = project.skip(args.task, note=args.note, plan=args.plan)
    show_change(out, change)
    return 0
