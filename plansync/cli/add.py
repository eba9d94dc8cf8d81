"""Add a task in the style of its neighbours, with an unused id if they have ids.

Without --after or --under, it goes at the end of the plan's work."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.receipts import show_change


def arguments(parser: Parser) -> None:
    parser.add_argument("title", metavar="TITLE")
    parser.add_argument("--after", metavar="TASK", help="put it after this task")
    parser.add_argument("--under", metavar="TASK", help="make it this task's last subtask")
    parser.plan_option("add it to this plan")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    change = project.add(args.title, after=args.after, under=args.under, plan=args.plan)
    show_change(out, change)
    return 0
