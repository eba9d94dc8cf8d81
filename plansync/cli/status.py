"""Show progress by phase, what needs attention, and the next task."""

from collections.abc import Iterator, Sequence

from plansync.cli import recent_text
from plansync.cli.arguments import Arguments, Parser
from plansync.cli.cells import Meter, Row
from plansync.cli.output import Output
from plansync.cli.remote import fetch_option, fetched_project, say_how_old
from plansync.cli.terminal import table
from plansync.report.status import FOR_A_PERSON, Attention, Progress, Status
from plansync.schedule.decided import Decided
from plansync.schedule.left_out import sentence_about
from plansync.schedule.states import State
from plansync.text import count, dollars, duration, one_line, percent

_MOST_SHOWN = 15
_MOST_ALIKE_SHOWN = 3
_LONGEST_NAME = 120


def arguments(parser: Parser) -> None:
    parser.flag("--all", "list every phase and every task that needs attention")
    parser.add_argument(
        "--since",
        metavar="WHEN",
        help="what has happened since an age such as 12h, a date or a git revision",
    )
    parser.flag("--markdown", "print that as markdown (default: the last 24h)")
    fetch_option(parser)


def run(args: Arguments, out: Output) -> int:
    project = fetched_project(args)
    status = project.status(since=args.since or ("24h" if args.markdown else None))
    if out.as_json:
        out.json(status)
        return 0

    if status.recent:
        describe = recent_text.as_markdown if args.markdown else recent_text.as_text
        out.say(describe(status, show_all=args.all))
    else:
        _print_overview(out, status, show_all=args.all)
    out.warn(status.warnings)
    if not args.fetch:
        say_how_old(out, status.remote)
    return 0


def _print_overview(out: Output, status: Status, *, show_all: bool) -> None:
    out.say([*_totals(status), ""])
    _print_phases(out, status.phases, show_all=show_all)
    out.say(_decided_plans(status.decided, show_all=show_all))
    claimed = [item for item in status.attention if item.task.state == State.CLAIMED]
    in_trouble = [item for item in status.attention if item.task.state != State.CLAIMED]
    _print_tasks(out, "Needs attention", in_trouble, show_all=show_all)
    _print_tasks(out, "In progress", claimed, show_all=show_all)
    if status.remarks:
        out.say("\nDone, with a warning")
        table(out, (), [[remark.task.ref, remark.text] for remark in status.remarks])
    if status.remote and status.remote.unmerged:
        refs = ", ".join(status.remote.unmerged[:_MOST_SHOWN])
        out.say(f"\nDone here, but not on the default branch of {status.remote.name}: {refs}")
    out.say(_what_comes_next(status))


def _totals(status: Status) -> Iterator[str]:
    share = percent(status.tasks_done, status.tasks_total)
    tasks = f"{status.tasks_done}/{status.tasks_total} done ({share})"
    plans = f"{status.plans_done}/{status.plans_total} done"
    if status.plans_retired:
        plans += f", {status.plans_retired} retired"
    yield f"Tasks: {tasks}. Plans: {plans}."

    left_out = sentence_about(status.left_out)
    if left_out and left_out not in (status.message or ""):
        yield left_out

    if status.ticks_due:
        ticks = count(status.ticks_due, "change")
        yield f"This counts {ticks} that `plansync sync` on the default branch will write."

    if status.tasks_executed:
        yield (
            f"Results: {status.tasks_succeeded} succeeded, {status.tasks_failed} failed, "
            f"{status.tasks_blocked} blocked. Retries: {status.total_retries}."
        )

    if status.total_cost_usd is not None:
        yield f"Cost: {dollars(status.total_cost_usd)}, as reported."

    if status.average_duration_ms is not None:
        total = duration(status.total_duration_ms)
        average = duration(status.average_duration_ms)
        line = f"Time: {total} in total, {average} on average."
        if status.trend:
            line += f" Trend: {status.trend}."
        yield line


def _print_phases(out: Output, phases: list[Progress], *, show_all: bool) -> None:
    shown = phases
    if len(phases) > _MOST_SHOWN and not show_all:
        shown = [phase for phase in phases if phase.done < phase.total]
    table(out, (), [_phase_row(phase) for phase in shown])

    hidden = len(phases) - len(shown)
    if hidden:
        out.say(f"and {count(hidden, 'finished phase')}; --all lists them")


def _phase_row(phase: Progress) -> Row:
    meter = Meter(phase.done, phase.total)
    return [meter, f"{phase.done}/{phase.total}", phase.name]


def _decided_plans(decided: Sequence[Decided], *, show_all: bool) -> Iterator[str]:
    """One example for each reason. A project may have hundreds of plans with summaries."""
    alike: dict[tuple[str, str], list[Decided]] = {}
    for plan in decided:
        alike.setdefault((plan.ruling, plan.reason), []).append(plan)
    if alike:
        yield "\nBy the word of their frameworks"
    for plans in alike.values():
        shown = plans if show_all or len(plans) <= _MOST_ALIKE_SHOWN else plans[-1:]
        yield from map(str, shown)
        if len(shown) < len(plans):
            yield f"  and {len(plans) - len(shown)} more like it; --all lists them"


def _print_tasks(out: Output, title: str, items: list[Attention], *, show_all: bool) -> None:
    if not items:
        return
    shown = items
    if not show_all:
        shown = items[:_MOST_SHOWN]
    rows: list[Row] = []
    for item in shown:
        rows.extend(_attention_rows(item))
    out.say(f"\n{title}")
    table(out, (), rows)

    hidden = len(items) - len(shown)
    if hidden:
        out.say(f"and {hidden} more; --all lists them")


def _attention_rows(item: Attention) -> Iterator[Row]:
    task = item.task
    name = one_line(task.name, _LONGEST_NAME)
    yield [task.state, f"{task.ref} {name}"]
    if task.state == State.NEEDS_PERSON and item.reason == FOR_A_PERSON:
        return  # The state is the whole reason.
    reason = item.reason
    if item.attempts:
        reason += f" ({count(item.attempts, 'attempt')})"
    yield ["", reason]


def _what_comes_next(status: Status) -> Iterator[str]:
    if status.next:
        name = one_line(status.next.name, _LONGEST_NAME)
        yield f"\nNext: {status.next.ref}  {name}"
    else:
        yield f"\n{status.message}"
    if status.archive_due:
        days = count(len(status.archive_due), "day")
        yield f"Archiving is due for {days}: run `plansync archive`."
