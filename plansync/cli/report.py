"""Write one HTML page that works offline: progress, charts, and every attempt."""

import os

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.errors import UsageError
from plansync.storage import files
from plansync.text import utf8


def arguments(parser: Parser) -> None:
    parser.add_argument(
        "--html",
        required=True,
        metavar="FILE",
        help="where to write; - for standard output",
    )


def run(args: Arguments, out: Output) -> int:
    path = args.html
    if path == "-":
        _print_page(out, project_of(args).html())
        return 0

    if not _may_overwrite(path):
        raise UsageError(f"{path} exists and is not an .html file. Choose another name.")
    files.write_output(path, utf8(project_of(args).html()))
    out.result({"path": path}, f"Wrote {path}")
    return 0


def _print_page(out: Output, page: str) -> None:
    if out.as_json:
        out.json({"html": page})
    else:
        # As ASCII, the page is right whatever encoding standard output has.
        out.raw(page.encode("ascii", "xmlcharrefreplace").decode())


def _may_overwrite(path: str) -> bool:
    """A slip such as `--html PLAN.md` must lose nothing. An empty file, as from mktemp, may go."""
    if not os.path.exists(path):
        return True
    if path.lower().endswith((".html", ".htm")):
        return True
    return os.path.isfile(path) and os.path.getsize(path) == 0
