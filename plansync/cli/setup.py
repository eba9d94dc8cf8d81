"""The commands that set a project up, and that serve agents."""

import json
from collections.abc import Iterator

from plansync.agents import AGENTS, WITH_HOOKS
from plansync.cli.arguments import Arguments, Parser, chunks_of, project_of
from plansync.cli.output import Output
from plansync.core.errors import UsageError
from plansync.core.text import count
from plansync.install.agent_setup import INSTRUCTIONS
from plansync.install.init import FoundPlan, Setup
from plansync.integrations.schemas import SCHEMAS, STRICT_RESULT
from plansync.integrations.stop_hook import answer

_MOST_SHOWN = 30


def init_arguments(parser: Parser) -> None:
    """Set a project up. Optional, and safe to repeat.

    Writes a commented plansync.toml and the block in STATE.md. In a git repository
    it adds the pre-commit hook, .gitattributes and the merge driver.
    """
    parser.flag("--agents", "also keep the executor's instructions in AGENTS.md")
    for name, agent in sorted(WITH_HOOKS.items()):
        parser.flag(f"--{name}", f"also add the stop hook for {agent.title}")
    parser.flag("--companions", "also keep the files of GSD, BMAD and Conductor up to date")
    parser.flag("--pull-requests", "let branches write only records; add a GitHub workflow")
    parser.add_argument("--install-from", metavar="URL", help="where that workflow gets plansync")
    parser.flag("--remove", "undo the git and agent parts; keep settings, STATE.md and logs")


def run_init(args: Arguments, out: Output) -> int:
    project = project_of(args)
    if args.remove:
        setup = project.uninstall()
    else:
        setup = project.init(
            agents=args.agents,
            claude_code=args.claude_code,
            companions=args.companions,
            codex=args.codex,
            gemini=args.gemini,
            copilot=args.copilot,
            pull_requests=args.pull_requests,
            install_from=args.install_from,
        )
    out.result(setup, _describe(setup))
    out.warn(setup.warnings)
    return 0


def adopt_arguments(parser: Parser) -> None:
    """Give boxes to a plan's bullets, numbered steps or phase headings, and print the diff.

    It only inserts. What is struck out or marked done gets a ticked box.
    """
    parser.add_argument("file", metavar="FILE", help="a markdown file")
    parser.flag("--dry-run", "only print the diff")


def run_adopt(args: Arguments, out: Output) -> int:
    adopted = project_of(args).adopt(args.file, dry_run=args.dry_run)
    closing = "Nothing was written." if args.dry_run else "Nothing needed changing."
    lines = [adopted.diff.rstrip("\n"), adopted.message, "" if adopted.changed else closing]
    out.result(adopted, filter(None, lines))
    out.warn(adopted.warnings)
    return 0


def _describe(setup: Setup) -> Iterator[str]:
    if setup.plans:
        yield from _list_plans(setup.plans)
    if setup.untouched:
        plan_ids = ", ".join(setup.untouched[:_MOST_SHOWN])
        yield f"Not started: {plan_ids}."
        yield "  If one is abandoned, or finished without its ticks, run `plansync close PLAN`."
    for path in setup.changed:
        yield f"Changed {path}"
    if not setup.changed:
        yield "Nothing needed changing."


def _list_plans(plans: list[FoundPlan]) -> Iterator[str]:
    yield f"Found {count(len(plans), 'plan')}:"
    for plan in plans[:_MOST_SHOWN]:
        progress = f"{plan.done}/{plan.total}"
        line = f"  {progress:>7}  {plan.path}"
        if plan.retired:
            line += " (retired)"
        yield line
    if len(plans) > _MOST_SHOWN:
        yield "  … `plansync metrics --level plan` lists them all."


def instructions_arguments(parser: Parser) -> None:
    """Print the text that teaches an executor the loop. `init --agents` keeps it in AGENTS.md."""
    """There are none."""


def run_instructions(args: Arguments, out: Output) -> int:
    out.result({"instructions": INSTRUCTIONS}, INSTRUCTIONS.rstrip())
    return 0


def schema_arguments(parser: Parser) -> None:
    """Print the JSON Schema of a result, a step's response, or session data."""
    parser.add_argument("name", nargs="?", choices=list(SCHEMAS), default="result")
    parser.flag("--strict", "print the result's schema in the form that structured output needs")


def run_schema(args: Arguments, out: Output) -> int:
    if args.strict:
        if args.name != "result":
            raise UsageError("Only the result has a strict schema.")
        out.raw(json.dumps(STRICT_RESULT, indent=2) + "\n")  # Any further key would be refused.
        return 0
    schema = SCHEMAS[args.name]
    out.result(schema, json.dumps(schema, indent=2))
    return 0


def hook_arguments(parser: Parser) -> None:
    """Read an agent's stop event, and apply the result in its last message.

    `plansync init --claude-code` and the like set this up. Its own failures never
    block the agent.
    """
    parser.add_argument("agent", choices=sorted(WITH_HOOKS))


def run_hook(args: Arguments, out: Output) -> int:
    event = b"".join(chunks_of("-"))
    reply = answer(AGENTS[args.agent], event, at=args.at, lock_timeout=args.lock_timeout)
    if out.as_json:
        out.json(reply)
    elif reply:
        out.say(json.dumps(reply))
    return 0


def mcp_arguments(parser: Parser) -> None:
    """Serve apply_result, next_task, list_tasks, status and task_history over stdio.

    Needs the extra plansync[mcp].
    """
    """There are none."""


def run_mcp(args: Arguments, out: Output) -> int:
    try:
        from plansync.integrations.mcp import server
    except ImportError as error:
        message = f"The MCP server needs its extra: pip install 'plansync[mcp]'. ({error})"
        raise UsageError(message) from error
    server(project_of(args)).run()
    return 0
