"""`plansync status`."""

import re
import time
from collections.abc import Iterator, Sequence

from msgspec import Struct

from plansync.cli.arguments import Arguments, Parser
from plansync.cli.cells import Meter, Row
from plansync.cli.output import Output
from plansync.cli.remote import fetch_option, fetched_project, say_how_old
from plansync.cli.tables import table
from plansync.core.text import count, dollars, duration, markdown, one_line, percent
from plansync.reports.last_run import LastRun
from plansync.reports.needs import Need
from plansync.reports.recent import Cause, Recent, RecentTask
from plansync.reports.since import is_age
from plansync.reports.status import FOR_A_PERSON, Attention, PhaseShare, Status
from plansync.state.idle import Decided, sentence_about
from plansync.state.progress import State

_MOST_SHOWN = 15
_MOST_ALIKE_SHOWN = 3
_LONGEST_NAME = 120


def status_arguments(parser: Parser) -> None:
    """Show progress by phase, what needs attention, and the next task."""
    parser.flag("--all", "list every phase and every task that needs attention")
    parser.add_argument(
        "--since",
        metavar="WHEN",
        help="what has happened since an age such as 12h, a date or a git revision",
    )
    parser.flag("--markdown", "print that as markdown (default: the last 24h)")
    parser.plan_option()
    fetch_option(parser)


def run_status(args: Arguments, out: Output) -> int:
    project = fetched_project(args)
    status = project.status(since=args.since or ("24h" if args.markdown else None), plan=args.plan)
    if out.as_json:
        out.json(status)
        return 0

    if status.recent:
        describe = as_markdown if args.markdown else as_text
        out.say(describe(status, show_all=args.all))
    else:
        _print_overview(out, status, show_all=args.all)
    out.warn(status.warnings)
    if not args.fetch:
        say_how_old(out, status.remote)
    return 0


def _print_overview(out: Output, status: Status, *, show_all: bool) -> None:
    out.say(_totals(status))
    for run in status.live_runs:
        about, *others = _entries_about(run)
        out.say(["", about.text, *(f"  {entry.text}" for entry in others)])
    _print_phases(out, status.phases, show_all=show_all)
    out.say(_decided_plans(status.decided, show_all=show_all))
    claimed = _claimed_by_others(status)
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


def _claimed_by_others(status: Status) -> list[Attention]:
    """A run's own workers are listed with it."""
    at_work = {worker.task for run in status.live_runs for worker in run.workers}
    claimed = [item for item in status.attention if item.task.state == State.CLAIMED]
    return [item for item in claimed if item.task.ref not in at_work]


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

    if status.ticks_unchecked:
        ticks = count(status.ticks_unchecked, "tick")
        yield f"Unchecked: {ticks}, on an agent's word. A [verify] command checks each success."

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


def _print_phases(out: Output, phases: list[PhaseShare], *, show_all: bool) -> None:
    shown = phases
    if len(phases) > _MOST_SHOWN and not show_all:
        shown = [phase for phase in phases if phase.done < phase.total]
    if phases:
        out.say("")
    table(out, (), [_phase_row(phase) for phase in shown])

    hidden = len(phases) - len(shown)
    if hidden:
        out.say(f"and {count(hidden, 'finished phase')}; --all lists them")


def _phase_row(phase: PhaseShare) -> Row:
    meter = Meter(phase.done, phase.total)
    return [meter, f"{phase.done}/{phase.total}", phase.name]


def _decided_plans(decided: Sequence[Decided], *, show_all: bool) -> Iterator[str]:
    """One example for each reason. A project may have hundreds of plans with summaries."""
    alike: dict[tuple[str, str], list[Decided]] = {}
    for plan in decided:
        alike.setdefault((plan.ruling, plan.reason), []).append(plan)
    if alike:
        yield "\nWhatever their boxes say"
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


_MOST_TASKS = 6
_MOST_WITH_DETAILS = 3
_MOST_REFS = 4
_LONGEST_LINE = 160


class _Entry(Struct, frozen=True):
    text: str
    detail: str = ""
    command: str = ""


class Section(Struct, frozen=True):
    title: str
    items: Sequence[_Entry]
    most_shown: int


def as_text(status: Status, *, show_all: bool) -> Iterator[str]:
    yield from _headlines(status)
    for title, items, hidden in _shown(status, show_all):
        yield f"\n{title}"
        for item in items:
            yield f"  {one_line(item.text, _LONGEST_LINE)}"
            details = filter(None, (one_line(item.detail, _LONGEST_LINE), item.command))
            yield from (f"    {line}" for line in details)
        if hidden:
            yield f"  and {hidden} more; --all lists them"
    yield f"\n{_what_follows(status)}"


def as_markdown(status: Status, *, show_all: bool) -> Iterator[str]:
    yield " ".join(map(_literal, _headlines(status)))
    for title, items, hidden in _shown(status, show_all):
        yield f"\n**{title}**\n"
        for item in items:
            yield f"- {_literal(item.text)}"
            if item.detail:
                yield f"  - {_literal(item.detail)}"
            if item.command:
                yield f"  - {_as_code(item.command)}"
        if hidden:
            yield f"- and {hidden} more"
    yield f"\n{_literal(_what_follows(status))}"


def _literal(text: str) -> str:
    """An invisible word joiner keeps a host from making `@name` a mention, or `#3` a link."""
    return re.sub(r"(?<!&)([@#])(?=\w)", r"\1&#8288;", markdown(text, 2 * _LONGEST_LINE))


def _as_code(text: str) -> str:
    quote = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    gap = " " if len(quote) > 1 else ""
    return f"{quote}{gap}{one_line(text, 1000)}{gap}{quote}"


def _headlines(status: Status) -> Iterator[str]:
    recent = _recent_of(status)
    opening = f"In the last {recent.since}" if is_age(recent.since) else f"Since {recent.since}"
    failures = sum(cause.failures for cause in recent.failed)
    landed = count(len(recent.landed), "task")
    yield f"{opening}: {landed} landed, {count(failures, 'attempt')} failed."
    figures = [f"Done: {status.tasks_done}/{status.tasks_total}."]
    if recent.total_cost_usd is not None:
        figures.append(f"Cost: {dollars(recent.total_cost_usd)}.")
    if recent.total_duration_ms:
        figures.append(f"Agents' time: {duration(recent.total_duration_ms)}.")
    yield " ".join(figures)


def _shown(status: Status, show_all: bool) -> Iterator[tuple[str, Sequence[_Entry], int]]:
    for section in _sections(status):
        items = section.items if show_all else section.items[: section.most_shown]
        if items:
            yield section.title, items, len(section.items) - len(items)


def _sections(status: Status) -> list[Section]:
    recent = _recent_of(status)
    claimed = _claimed_by_others(status)
    in_progress = [_Entry(f"{item.task.ref} {item.task.title} ({item.reason})") for item in claimed]
    newest_first = recent.landed[::-1]
    doubtful = [_landed(task) for task in newest_first if task.deserves_a_look]
    others = [_landed(task) for task in newest_first if not task.deserves_a_look]
    live = [entry for run in status.live_runs for entry in _entries_about(run)]
    runs = [_Entry(note.message, command=note.command or "") for note in recent.runs]
    return [
        Section("Needs a person", list(map(_need, recent.needs_person)), _MOST_WITH_DETAILS),
        Section("Unattended runs", live + runs, len(live) + _MOST_WITH_DETAILS),
        Section("Landed, and deserves a look", doubtful, _MOST_TASKS),
        Section("Failed", list(map(_cause, recent.failed)), _MOST_WITH_DETAILS),
        Section("Landed", others, _MOST_TASKS),
        Section("In progress", in_progress, _MOST_WITH_DETAILS),
    ]


def _entries_about(run: LastRun) -> Iterator[_Entry]:
    yield _Entry(f"`plansync work` is running on {run.branch}. {run.spend}".strip())
    if run.why_it_waits:
        yield _Entry(run.why_it_waits)
    for at_work in run.workers:
        so_far = duration(1000 * (time.time() - at_work.started))
        name = f"{at_work.task} {one_line(at_work.title, 80)}"
        yield _Entry(f"Worker {at_work.worker}: {name} ({at_work.stage}, {so_far})")


def _recent_of(status: Status) -> Recent:
    assert status.recent
    return status.recent


def _need(need: Need) -> _Entry:
    if need.state == State.NEEDS_PERSON:
        return _Entry(
            f"{need.task} {need.title}", _unless_obvious(need.reason), command=need.command
        )
    return _Entry(f"{need.task} {need.title} ({need.state})", need.reason, need.command)


def _unless_obvious(reason: str) -> str:
    return "" if FOR_A_PERSON in reason else reason


def _cause(cause: Cause) -> _Entry:
    refs = [f"{task.task} (done since)" if task.is_done else task.task for task in cause.tasks]
    named = ", ".join(refs[:_MOST_REFS])
    if len(refs) > _MOST_REFS:
        named += f" and {len(refs) - _MOST_REFS} more"
    return _Entry(cause.reason, f"{count(cause.failures, 'attempt')} at {named}", cause.command)


def _landed(task: RecentTask) -> _Entry:
    facts = ", ".join(filter(None, [(task.commit or "")[:7], task.evidence_source]))
    name = f"{task.task} {one_line(task.title, _LONGEST_NAME - 20)}"
    return _Entry(f"{name} ({facts})" if facts else name, task.remark)


def _what_follows(status: Status) -> str:
    if status.next:
        return f"Next: {status.next.ref} {one_line(status.next.title, _LONGEST_LINE)}"
    return status.message or ""
