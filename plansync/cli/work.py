"""Have agents work through the plans, each task in a git worktree of its own.

A task is ticked only in the commit that lands its code, once the [verify]
command has passed with it. Exit 0 when nothing is left, and 3 when something is.
Every flag is also a setting under [work] in plansync.toml."""

import gc
from collections.abc import Iterator

from plansync.cli.arguments import Arguments, Parser, seconds, whole_number
from plansync.cli.output import Output, short_name
from plansync.cli.work_display import ending_lines, watching
from plansync.config import Work
from plansync.engine.clock import Clock
from plansync.executors import BY_PROGRAM
from plansync.text import indented
from plansync.work.preview import Preview, preview
from plansync.work.session import Session
from plansync.work.site import Site


def positive_number(text: str) -> int:
    if not whole_number(text):
        raise ValueError(text)
    return int(text)


def dollars(text: str) -> float:
    return seconds(text.removeprefix("$"))


def arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("--agent", metavar="NAME", help=", ".join(sorted(BY_PROGRAM)))
    add("--command", help="a shell line of your own; it gets the prompt on standard input")
    add("-j", "--jobs", type=positive_number, metavar="N", help="agents at once (default: 1)")
    parser.plan_option("work only on this plan")
    add("--branch", metavar="NAME", help="land there, and leave this checkout alone")
    add("--timeout", type=seconds, metavar="SECONDS", help="for one attempt (default: 1800)")
    add("--max-cost", type=dollars, metavar="USD", help="start nothing once this is spent")
    add("--max-tasks", type=positive_number, metavar="N", help="take at most N tasks")
    add("--max-time", type=seconds, metavar="SECONDS", help="start nothing after this long")
    switches = {
        "--push": "follow the remote's branch, and push each landing",
        "--keep-going": "also start the phases and stages after an escalated task",
        "--allow-red": "go on though the check fails before any work",
        "--dry-run": "show the order, the command and the first prompt",
    }
    for name, help in switches.items():
        add(name, action="store_true", default=None, help=help)


def run(args: Arguments, out: Output) -> int:
    flags = {name: value for name, value in vars(args).items() if name in Work._fields}
    site = Site(".", flags, Clock(args.at))
    if site.settings.dry_run:
        planned = preview(site)
        out.result(planned, _describe(planned))
        return 0
    gc.freeze()  # The runner collects after each attempt, and can pass over all that is imported.
    with watching(out) as watcher:
        ending = Session(site, watcher).run()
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
