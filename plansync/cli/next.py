"""The commands that show tasks."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from plansync.cli.arguments import Arguments, Parser, seconds
from plansync.cli.cells import Row
from plansync.cli.output import Output, place_of
from plansync.cli.remote import fetch_option, fetched_project, say_how_old
from plansync.cli.tables import table
from plansync.core.errors import NoMatch
from plansync.core.text import count, indented
from plansync.plans.model import Kind
from plansync.state.idle import IN_WORDS
from plansync.state.views import Assignment, TaskView


def next_arguments(parser: Parser) -> None:
    """Show the next ready task, with its full text and earlier failures.

    Exit 3 if there is none. The reason is complete, waiting, stuck or empty.
    """
    parser.plan_option()
    fetch_option(parser)
    parser.add_argument("--claim", metavar="EXECUTOR", help="reserve the task under this name")
    parser.add_argument("--task", help="offer this task, or say why not")
    parser.flag("--whole", "offer a top-level box together with its sub-boxes")
    parser.add_argument(
        "--wait",
        type=seconds,
        default=0,
        metavar="SECONDS",
        help="keep asking while the reason is waiting",
    )


def run_next(args: Arguments, out: Output) -> int:
    project = fetched_project(args)
    answer = project.next(
        args.plan, claim=args.claim, wait=args.wait, task=args.task, whole=args.whole
    )
    if answer.task:
        out.result(answer, _describe(answer.task))
        exit_code = 0
    else:
        headline = "That task is not ready" if args.task else "No task is ready"
        out.result(answer, f"{headline} ({answer.reason}). {answer.message}")
        exit_code = NoMatch.exit_code
    out.warn(answer.warnings)
    if not (args.claim or args.fetch):
        say_how_old(out, answer.remote)
    return exit_code


def _describe(task: Assignment) -> Iterator[str]:
    yield f"{task.ref}  ({place_of(task)})"
    if task.claimed_by:
        yield f"Claimed by {task.claimed_by} until {task.claim_expires}."
    for name in task.part_of:
        yield f"Part of: {name}"
    if task.parts:
        yield f"With {count(len(task.parts), 'subtask')}; report with `plansync apply --whole`."
    yield f"\n{task.text}"
    if task.context:
        yield f"\nThe plan says around it:\n{indented(task.context, width=2)}"
    if task.just_landed:
        yield "\nJust done:"
        yield from (f"  {title}" for title in task.just_landed)
    for answer in task.notes:
        if answer.question:
            yield f"\nAn earlier attempt stopped at this:\n{indented(answer.question, width=2)}"
        yield f"\nA person's note:\n{indented(answer.note, width=2)}"
    for failure in task.failures:
        yield f"\nAttempt {failure.attempt} failed:"
        yield indented(failure.error or "no reason given", width=2)
        if failure.output:
            yield indented(failure.output, width=2)


def tasks_arguments(parser: Parser) -> None:
    """List tasks. A result can name a task by its ref, its id or its title."""
    parser.plan_option()
    parser.flag("--open", "leave out tasks that are done")
    fetch_option(parser)


def run_tasks(args: Arguments, out: Output) -> int:
    project = fetched_project(args)
    tasks = project.tasks(args.plan, open_only=args.open)
    remote = project.remote()
    if out.as_json:
        out.json({"tasks": tasks, "remote": remote} if remote else {"tasks": tasks})
    elif tasks:
        _print_by_plan(out, tasks)
    else:
        out.say(project.next(plan=args.plan).message or "No task is open.")
    if not args.fetch:
        say_how_old(out, remote)
    return 0


def _print_by_plan(out: Output, tasks: list[TaskView]) -> None:
    gap = ""
    for plan, tasks_of_plan in groupby(tasks, attrgetter("plan")):
        out.say(gap + plan)
        table(out, (), [_row(task) for task in tasks_of_plan])
        gap = "\n"


def _row(task: TaskView) -> Row:
    name = task.name
    if task.kind == Kind.STEP:
        name = f"- {name}"
    if task.waits_for:
        name += f"  (waits for {', '.join(task.waits_for)})"
    elif task.left_out and task.left_out != task.state:
        name += f"  (left out: {IN_WORDS[task.left_out]})"
    return [task.state, task.ref, name]
