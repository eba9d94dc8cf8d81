"""Show progress by phase, what needs attention, and the next task."""

from collections.abc import Iterator

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.terminal import Meter, table
from plansync.report.status import Attention, Status
from plansync.text import count, duration, one_line, percent

_MOST_SHOWN = 15


def arguments(parser: Parser) -> None:
    parser.flag("--all", "list every phase and every task that needs attention")


def run(args: Arguments, out: Output) -> int:
    status = project_of(args).status()
    if out.as_json:
        out.json(status)
        return 0
    out.say([*_totals(status), ""])
    phases = status.phases
    if len(phases) > _MOST_SHOWN and not args.all:
        phases = [phase for phase in phases if phase.done < phase.total]
    table(out, (), [(Meter(done, total), f"{done}/{total}", name) for name, done, total in phases])
    if hidden := len(status.phases) - len(phases):
        out.say(f"and {count(hidden, 'finished phase')}; --all lists them")
    if shown := status.attention if args.all else status.attention[:_MOST_SHOWN]:
        out.say("\nNeeds attention")
        table(out, (), [row for item in shown for row in _attention_rows(item)])
        if hidden := len(status.attention) - len(shown):
            out.say(f"and {hidden} more; --all lists them")
    out.say(
        f"\nNext: {status.next.ref}  {one_line(status.next.name, 120)}"
        if status.next
        else f"\n{status.message}"
    )
    if status.archive_due:
        out.say(
            f"Archiving is due for {count(len(status.archive_due), 'day')}: run `plansync archive`."
        )
    out.warn(status.warnings)
    return 0


def _totals(status: Status) -> Iterator[str]:
    retired = f", {status.plans_retired} retired" if status.plans_retired else ""
    share = percent(status.tasks_done, status.tasks_total)
    plans = f"Plans: {status.plans_done}/{status.plans_total} done{retired}."
    yield f"Tasks: {status.tasks_done}/{status.tasks_total} done ({share}). {plans}"
    if status.tasks_executed:
        outcomes = f"{status.tasks_succeeded} succeeded, {status.tasks_failed} failed"
        yield f"Results: {outcomes}, {status.tasks_blocked} blocked. Retries: {status.total_retries}."
    if status.average_duration_ms is not None:
        trend = f" Trend: {status.trend}." if status.trend else ""
        total, average = duration(status.total_duration_ms), duration(status.average_duration_ms)
        yield f"Time: {total} in total, {average} on average.{trend}"


def _attention_rows(item: Attention) -> Iterator[tuple[str, str]]:
    yield item.task.state, f"{item.task.ref} {one_line(item.task.name, 120)}"
    if item.task.state != "needs_person":
        yield "", item.reason + (f" ({count(item.attempts, 'attempt')})" if item.attempts else "")
