"""Give a claim back, so that the task is offered again."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.receipts import show_change


def arguments(parser: Parser) -> None:
    parser.add_argument("task", metavar="TASK", help="a ref, an id or a title")
    parser.plan_option()


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    change = project.release(args.task, plan=args.plan)
    show_change(out, change)
    return 0
