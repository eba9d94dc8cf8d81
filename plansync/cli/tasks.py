"""List tasks. A result can name a task by its ref, its id or its title."""

from itertools import groupby
from operator import attrgetter

from plansync.cli.arguments import Arguments, Parser
from plansync.cli.cells import Row
from plansync.cli.output import Output
from plansync.cli.remote import fetch_option, fetched_project, say_how_old
from plansync.cli.terminal import table
from plansync.plans.model import Kind
from plansync.schedule.left_out import IN_WORDS
from plansync.schedule.views import TaskView


def arguments(parser: Parser) -> None:
    parser.plan_option()
    parser.flag("--open", "leave out tasks that are done")
    fetch_option(parser)


def run(args: Arguments, out: Output) -> int:
    project = fetched_project(args)
    tasks = project.tasks(args.plan, open_only=args.open)
    remote = project.remote()
    if out.as_json:
        out.json({"tasks": tasks, "remote": remote} if remote else {"tasks": tasks})
    elif tasks:
        _print_by_plan(out, tasks)
    elif args.open:
        out.say("No live plan has any open tasks.")
    else:
        out.say("No live plan has any tasks.")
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
