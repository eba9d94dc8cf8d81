"""`plansync board`."""

import webbrowser

from plansync.board.server import Server
from plansync.cli.arguments import Arguments, Parser, project_of, whole_number
from plansync.cli.output import Output


def board_arguments(parser: Parser) -> None:
    """Serve a page on this machine, on which to watch a run and review it. Ctrl-C ends it."""
    parser.add_argument("--port", type=whole_number, default=0, help="default: 0, any free one")
    parser.flag("--no-open", "only print the address")


def run_board(args: Arguments, out: Output) -> int:
    server = Server(project_of(args), args.port)
    out.result({"url": server.address}, server.address)
    if not args.no_open:
        webbrowser.open(server.address)
    server.serve()
    return 0
