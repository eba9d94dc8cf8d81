"""List tasks. A result can name a task by its ref, its id or its title."""

from itertools import groupby

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.terminal import table


def arguments(parser: Parser) -> None:
    parser.plan_option()
    parser.flag("--open", "leave out tasks that are done")


def run(args: Arguments, out: Output) -> int:
    tasks = project_of(args).tasks(args.plan, open_only=args.open)
    if out.as_json or not tasks:
        out.result({"tasks": tasks}, f"No live plan has any {'open ' * args.open}tasks.")
        return 0
    for number, (plan, own) in enumerate(groupby(tasks, lambda task: task.plan)):
        out.say("\n" * bool(number) + plan)
        table(
            out,
            (),
            [(task.state, task.ref, "- " * (task.kind == "step") + task.name) for task in own],
        )
    return 0
