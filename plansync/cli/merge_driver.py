"""The merge driver, which git calls with %O %A %B %L %P. `plansync init` sets it up."""

from plansync.cli.arguments import Arguments, Parser
from plansync.cli.output import Output
from plansync.merge.driver import CONFLICT_EXIT_CODE, merge_files


def arguments(parser: Parser) -> None:
    for name in ("base", "ours", "theirs"):
        parser.add_argument(name)
    parser.add_argument("marker_size", type=int)
    parser.add_argument("path")


def run(args: Arguments, out: Output) -> int:
    return (
        0
        if merge_files(args.base, args.ours, args.theirs, args.marker_size, args.path)
        else CONFLICT_EXIT_CODE
    )
