"""Untick or unskip tasks, clear their blocks, and restart their attempts.

With --plan and no task, bring back a plan that was closed."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.receipts import show_change


def arguments(parser: Parser) -> None:
    parser.add_argument("task", nargs="*", metavar="TASK", help="a ref, an id or a title")
    parser.add_argument("--note", metavar="TEXT", help="your answer, for the next executor")
    parser.flag("--stuck", "take every task that is blocked or escalated")
    parser.plan_option()


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    change = project.reopen(args.task, plan=args.plan, note=args.note, stuck=args.stuck)
    show_change(out, change)
    return 0
