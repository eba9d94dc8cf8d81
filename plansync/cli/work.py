"""`plansync work`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from plansync.agents import BY_PROGRAM
from plansync.cli.arguments import Arguments, Parser, seconds, whole_number
from plansync.cli.output import Output, short_name
from plansync.commands.workspace import Clock
from plansync.core.settings import WorkSettings
from plansync.core.text import count, dollars, duration, indented, one_line
from plansync.work.events import Event, EventKind, Moment, RunEnd, Watcher
from plansync.work.preview import Preview, preview
from plansync.work.run import Run
from plansync.work.supervisor import Supervisor

_MOST_LANDED_SHOWN = 20
_TIME_OF_DAY = slice(11, 19)


class PlainDisplay:
    def __init__(self, out: Output) -> None:
        self._out = out

    def on_event(self, event: Event) -> None:
        self._out.result(event, " ".join(filter(None, parts_of(event))))

    def on_moment(self, moment: Moment) -> None:
        pass


@contextmanager
def watching(out: Output) -> Iterator[Watcher]:
    if out.as_json or not out.is_terminal:
        yield PlainDisplay(out)
        return
    from plansync.cli.work_table import live_table

    with live_table(parts_of) as table:
        yield table


def parts_of(event: Event) -> tuple[str, str, str]:
    """The time, the kind, and the rest."""
    words = []
    if event.task:
        words.append(f"{event.task} {one_line(event.title or '', 60)}")
    if event.event == EventKind.LANDED and event.commit:
        words.append(f"({event.commit[:7]})")
    detail = event.command or event.message
    if detail:
        words.append(f"- {detail}" if words else detail)
    kind = "person" if event.event == EventKind.NEEDS_PERSON else event.event
    return event.at[_TIME_OF_DAY], kind.ljust(7), " ".join(words)


def ending_lines(ending: RunEnd) -> Iterator[str]:
    yield ""
    if ending.landed:
        yield f"Landed on {ending.branch}: {count(len(ending.landed), 'task')}"
    elif not ending.pull_requests:
        yield "Nothing landed."
    for task in ending.landed[-_MOST_LANDED_SHOWN:]:
        name = f"{task.task}  {one_line(task.title, 100)}"
        yield f"  {task.commit[:7]}  {task.evidence_source:7}  {name}"
    if len(ending.landed) > _MOST_LANDED_SHOWN:
        yield f"  and {len(ending.landed) - _MOST_LANDED_SHOWN} before those"
    if ending.pull_requests:
        yield f"Awaiting a merge into {ending.branch}:"
    for awaited in ending.pull_requests:
        yield f"  {awaited.task}  {one_line(awaited.title, 100)} ({awaited.branch})"
    if ending.unmerged:
        yield f"{ending.unmerged.message} When you are ready:"
        yield f"  {ending.unmerged.command}"
    if ending.needs_person:
        yield "Needs a person:"
    for need in ending.needs_person:
        yield f"  {need.task}  {one_line(need.title, 100)} ({need.state})"
        yield f"    {one_line(need.reason, 200)}"
        yield f"    {need.command}"
    cost = "not reported" if ending.cost_usd is None else dollars(ending.cost_usd)
    progress = f"{ending.tasks_done}/{ending.tasks_total}"
    yield f"Tasks done: {progress}. Time: {duration(ending.duration_ms)}. Cost: {cost}."
    if ending.unmerged and ending.unmerged.message == ending.message:
        return
    if ending.exit_code == 3:
        yield f"Stopped ({ending.reason}). {ending.message}"
    elif ending.exit_code == 0:
        yield ending.message


def positive_number(text: str) -> int:
    if not whole_number(text):
        raise ValueError(text)
    return int(text)


def amount(text: str) -> float:
    return seconds(text.removeprefix("$"))


def work_arguments(parser: Parser) -> None:
    """Have agents work through the plans, each task in a git worktree of its own.

    A task is ticked only in the commit that lands its code, once the [verify]
    command has passed with it. Exit 0 when nothing is left, and 3 when something is.
    Every flag is also a setting under [work] in plansync.toml.
    """
    add = parser.add_argument
    add("--agent", metavar="NAME", help=", ".join(sorted(BY_PROGRAM)))
    add("--command", help="a shell line of your own; it gets the prompt on standard input")
    add("-j", "--jobs", type=positive_number, metavar="N", help="agents at once (default: 1)")
    parser.plan_option("work only on this plan")
    add("--task", metavar="TASK", help="work only on this task")
    add("--branch", metavar="NAME", help="land there, and leave this checkout alone")
    add("--timeout", type=seconds, metavar="SECONDS", help="for one attempt (default: 1800)")
    add(
        "--idle-timeout",
        type=seconds,
        metavar="SECONDS",
        help="end an agent that is silent so long",
    )
    add(
        "--review",
        choices=("doubts", "always", "person"),
        help="who reviews what (default: doubts)",
    )
    add("--max-cost", type=amount, metavar="USD", help="the most that the run may spend")
    add("--max-tasks", type=positive_number, metavar="N", help="take at most N tasks")
    add("--max-time", type=seconds, metavar="SECONDS", help="start nothing after this long")
    switches = {
        "--push": "follow the remote's branch, and push each landing",
        "--pull-requests": "push each change as a branch of its own, and open a pull request",
        "--keep-going": "also start the phases and stages after an escalated task",
        "--allow-red": "go on though the check fails before any work",
        "--dry-run": "show the order, the command and the first prompt",
    }
    for name, help in switches.items():
        add(name, action="store_true", default=None, help=help)


def run_work(args: Arguments, out: Output) -> int:
    flags = {
        name: value for name, value in vars(args).items() if name in WorkSettings.__struct_fields__
    }
    run = Run(".", flags, Clock(args.at))
    if run.settings.dry_run:
        planned = preview(run)
        out.result(planned, _describe(planned))
        return 0
    gc.freeze()  # The runner collects after each attempt, and can pass over all that is imported.
    with watching(out) as watcher:
        ending = Supervisor(run, watcher).run()
    out.result(ending, ending_lines(ending))
    if ending.exit_code not in (0, 3):
        out.complain(ending.message)
    return ending.exit_code


def _describe(planned: Preview) -> Iterator[str]:
    if planned.message:
        yield f"No task is ready. {planned.message}"
    else:
        yield f"These would land on {planned.branch}, in this order with one worker:"
    for task in planned.order:
        yield f"  {task.ref}  {short_name(task)}"
    if planned.has_more:
        yield "  and more"
    yield f"\nThe command:\n  {planned.command}"
    if planned.prompt:
        yield f"\nThe first prompt:\n{indented(planned.prompt, width=2)}"
