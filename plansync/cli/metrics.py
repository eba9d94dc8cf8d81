"""Show counters by task, plan, phase, project or day."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.cells import Row
from plansync.cli.output import Output
from plansync.cli.terminal import table
from plansync.report.metrics import LEVELS, MetricsRow
from plansync.text import dollars, duration, percent

_TITLES = ("done", "ok", "failed", "blocked", "retries", "rate", "average")


def arguments(parser: Parser) -> None:
    parser.add_argument("--level", choices=list(LEVELS), default="project")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    rows = project.metrics(args.level)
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
