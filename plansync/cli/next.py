"""Show the next ready task, with its full text and earlier failures.

Exit 3 if there is none. The reason is complete, waiting, stuck or empty."""

from collections.abc import Iterator

from plansync.cli.arguments import Arguments, Parser, seconds
from plansync.cli.output import Output, place_of
from plansync.cli.remote import fetch_option, fetched_project, say_how_old
from plansync.errors import NoMatch
from plansync.schedule.views import Assignment
from plansync.text import count, indented


def arguments(parser: Parser) -> None:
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


def run(args: Arguments, out: Output) -> int:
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
    for answer in task.notes:
        if answer.question:
            yield f"\nAn earlier attempt stopped at this:\n{indented(answer.question, width=2)}"
        yield f"\nA person's note:\n{indented(answer.note, width=2)}"
    for failure in task.failures:
        yield f"\nAttempt {failure.attempt} failed:"
        yield indented(failure.error or "no reason given", width=2)
        if failure.output:
            yield indented(failure.output, width=2)
