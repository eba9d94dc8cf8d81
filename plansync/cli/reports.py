"""The commands that give figures."""

import os

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.cells import Row
from plansync.cli.output import Output
from plansync.cli.tables import table
from plansync.core import files
from plansync.core.errors import UsageError
from plansync.core.text import dollars, duration, percent, utf8
from plansync.reports.metrics import LEVELS, MetricsRow

_TITLES = ("done", "ok", "failed", "blocked", "retries", "rate", "average")


def metrics_arguments(parser: Parser) -> None:
    """Show counters by task, plan, phase, project or day."""
    parser.add_argument("--level", choices=list(LEVELS), default="project")
    parser.plan_option()


def run_metrics(args: Arguments, out: Output) -> int:
    project = project_of(args)
    rows = project.metrics(args.level, plan=args.plan)
    if out.as_json:
        out.json({"level": args.level, "rows": rows})
    elif rows:
        head = [args.level, *_TITLES]
        cells = [_cells(row) for row in rows]
        if any(row.total_cost_usd is not None for row in rows):
            head.append("cost")
            cells = [[*_cells(row), dollars(row.total_cost_usd)] for row in rows]
        table(out, head, cells, wraps=0)
    else:
        out.say("Nothing to count yet.")
    return 0


def _cells(row: MetricsRow) -> Row:
    name = row.key
    if row.retired:
        name += " (retired)"
    success_rate = "-"
    if row.tasks_executed:
        success_rate = percent(row.tasks_succeeded, row.tasks_executed)
    return [
        name,
        f"{row.tasks_done}/{row.tasks_total}",
        row.tasks_succeeded,
        row.tasks_failed,
        row.tasks_blocked,
        row.total_retries,
        success_rate,
        duration(row.average_duration_ms),
    ]


def report_arguments(parser: Parser) -> None:
    """Write one HTML page that works offline: progress, charts, and every attempt."""
    parser.add_argument(
        "--html",
        required=True,
        metavar="FILE",
        help="where to write; - for standard output",
    )
    parser.plan_option()


def run_report(args: Arguments, out: Output) -> int:
    path = args.html
    if path == "-":
        _print_page(out, project_of(args).html(plan=args.plan))
        return 0

    if not _may_overwrite(path):
        raise UsageError(f"{path} exists and is not an .html file. Choose another name.")
    files.write_output(path, utf8(project_of(args).html(plan=args.plan)))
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
