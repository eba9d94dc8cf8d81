"""Show counters by task, plan, phase, project or day."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.terminal import Cell, table
from plansync.report.metrics import MetricsRow
from plansync.text import duration, percent


def arguments(parser: Parser) -> None:
    parser.add_argument(
        "--level", choices=("task", "plan", "phase", "project", "day"), default="project"
    )


def run(args: Arguments, out: Output) -> int:
    rows = project_of(args).metrics(args.level)
    if out.as_json or not rows:
        out.result({"level": args.level, "rows": rows}, "Nothing to count yet.")
    else:
        head = (args.level, "done", "ok", "failed", "blocked", "retries", "rate", "average")
        table(out, head, [_cells(row) for row in rows], wraps=0)
    return 0


def _cells(row: MetricsRow) -> list[Cell]:
    return [
        row.key + " (retired)" * row.retired,
        f"{row.tasks_done}/{row.tasks_total}",
        *(row.tasks_succeeded, row.tasks_failed, row.tasks_blocked, row.total_retries),
        percent(row.tasks_succeeded, row.tasks_executed) if row.tasks_executed else "-",
        duration(row.average_duration_ms),
    ]
