"""Write one HTML page that works offline: progress, charts, and every attempt."""

import os

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.errors import UsageError
from plansync.storage import files
from plansync.text import utf8


def arguments(parser: Parser) -> None:
    parser.add_argument(
        "--html", required=True, metavar="FILE", help="where to write; - for standard output"
    )


def run(args: Arguments, out: Output) -> int:
    is_page = args.html.lower().endswith((".html", ".htm"))
    if (
        args.html != "-"
        and os.path.exists(args.html)
        and not is_page
        and (os.path.getsize(args.html) or not os.path.isfile(args.html))
    ):
        raise UsageError(f"{args.html} exists and is not an .html file. Choose another name.")
    page = project_of(args).html()
    if args.html != "-":
        files.write_output(args.html, utf8(page))
        out.result({"path": args.html}, f"Wrote {args.html}")
    elif out.as_json:
        out.json({"html": page})
    else:
        out.raw(page.encode("ascii", "xmlcharrefreplace").decode())
    return 0
