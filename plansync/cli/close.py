"""Retire plans: their tasks are no longer offered or counted. No file is edited.

`plansync reopen --plan PLAN` undoes this."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.receipts import show_change


def arguments(parser: Parser) -> None:
    parser.add_argument("plan", nargs="*", metavar="PLAN", help="an id or a path")
    parser.add_argument(
        "--plan", dest="flagged", action="append", default=[], metavar="PLAN", help="the same"
    )
    parser.flag("--untouched", "take every plan that has no tick and no record")
    parser.flag("--dry-run", "only list the plans")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    names = args.plan + args.flagged
    change = project.close(names, untouched=args.untouched, dry_run=args.dry_run)
    show_change(out, change)
    return 0
