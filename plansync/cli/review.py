"""`plansync show`, `approve`, `undo` and `stop`."""

import time
from collections.abc import Iterator

from plansync.api import Project
from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output, place_of
from plansync.core import files
from plansync.core.text import dollars, duration, indented
from plansync.reports.last_run import about_stopping
from plansync.reports.story import Step, Story

_SECONDS_BETWEEN_LOOKS = 0.5
_OVERLAP = 2000


def show_arguments(parser: Parser) -> None:
    """Show a task: its text, each attempt, the whole question or error, and its commit."""
    parser.add_argument("task", metavar="TASK", help="a ref, an id or a title")
    parser.flag("--diff", "print its latest change, whether that has landed or not")
    parser.flag("--follow", "print its agent's output as it comes, until the attempt ends")
    parser.plan_option()


def run_show(args: Arguments, out: Output) -> int:
    project = project_of(args)
    story = project.show(args.task, plan=args.plan, diff=args.diff)
    if args.follow:
        _follow(project, story, out)
        return 0
    out.result(story, _describe(story))
    return 0


def _describe(story: Story) -> Iterator[str]:
    task = story.task
    state = f"finished in {story.finished_in}" if story.finished_in else task.state
    yield f"{task.ref}  {state}  ({place_of(task)})"
    yield f"\n{story.text.rstrip()}"
    for step in story.steps:
        yield f"\n{_headline(step)}"
        yield from (indented(detail, width=2) for detail in _details(step) if detail)
    if at_work := story.at_work:
        so_far = duration(1000 * (time.time() - at_work.started))
        yield f"\nWorker {at_work.worker} has had it for {so_far}. --follow prints its output."
    if story.need:
        yield f"\nIt needs a person:\n  {story.need.command}"
    if story.diff is not None:
        yield f"\n{story.diff.rstrip() or 'There is no change to show.'}"


def _headline(step: Step) -> str:
    what = f"attempt {step.attempt}: {step.status}" if step.attempt else step.status
    figures = [step.evidence_source, step.commit and f"commit {step.commit[:7]}"]
    figures += [step.duration_ms and duration(step.duration_ms) or None]
    figures += [None if step.cost_usd is None else dollars(step.cost_usd)]
    return f"{step.at[:19].replace('T', ' ')}  {', '.join(filter(None, [what, *figures]))}"


def _details(step: Step) -> Iterator[str]:
    yield from (step.text, step.evidence, *step.remarks)
    if step.review:
        yield f"Review: {step.review}"
    if step.output:
        yield f"The check's output ends:\n{indented(step.output, width=2)}"
    if step.files:
        yield "Files:"
    # If the agent listed none, marking each would say nothing.
    marked = step.undeclared if len(step.undeclared) < len(step.files) else ()
    yield from (f"  {path}{' (not declared)' * (path in marked)}" for path in step.files)
    if step.change:
        yield f"Its change is kept: {step.change}"
    if step.undoes:
        yield f"It undoes commit {step.undoes[:7]}."


def _follow(project: Project, story: Story, out: Output) -> None:
    """Of an attempt that has ended, it prints all that is kept."""
    kept = [step.agent_output for step in story.steps if step.agent_output]
    path = story.at_work.output if story.at_work else next(reversed(kept), None)
    if path is None:
        out.result({"output": ""}, f"No agent of `plansync work` has had {story.task.ref}.")
        return
    shown = ""
    is_going = True
    while is_going:
        is_going = any(at.output == path for run in project.live_runs() for at in run.workers)
        text = (files.read(f"{project.root}/{path}") or b"").decode("utf-8", "replace")
        # The file holds only the end of a long output, so its start moves.
        end = shown[-_OVERLAP:]
        news = text[len(shown) :] if text.startswith(shown) else text.rpartition(end)[2]
        if news.strip():
            out.result({"output": news}, news.strip("\n"))
        shown = text
        time.sleep(_SECONDS_BETWEEN_LOOKS * is_going)


def approve_arguments(parser: Parser) -> None:
    """Check and land a change that waits for review. `reopen --note` turns it down."""
    parser.add_argument("task", metavar="TASK", help="a ref, an id or a title")
    parser.plan_option()


def run_approve(args: Arguments, out: Output) -> int:
    correction = project_of(args).approve(args.task, plan=args.plan)
    out.result(correction, str(correction))
    return 0


def undo_arguments(parser: Parser) -> None:
    """Revert the code that `work` landed for tasks, and reopen them, in one checked commit."""
    parser.add_argument("task", nargs="+", metavar="TASK", help="a ref, an id or a title")
    parser.add_argument("--note", metavar="TEXT", help="what the next attempt should do")
    parser.plan_option()


def run_undo(args: Arguments, out: Output) -> int:
    correction = project_of(args).undo(args.task, plan=args.plan, note=args.note)
    out.result(correction, str(correction))
    return 0


def stop_arguments(parser: Parser) -> None:
    """Have `work` finish and land the attempts in hand, and start no more."""


def run_stop(args: Arguments, out: Output) -> int:
    branches = project_of(args).stop()
    out.result({"stopping": branches}, about_stopping(branches))
    return 0
