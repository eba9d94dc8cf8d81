"""Set a project up. Optional, and safe to repeat.

Writes a commented plansync.toml and the block in STATE.md. In a git repository
it adds the pre-commit hook, .gitattributes and the merge driver."""

from collections.abc import Iterator

from plansync import executors
from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.install.init import FoundPlan, Setup
from plansync.text import count

_MOST_SHOWN = 30


def arguments(parser: Parser) -> None:
    parser.flag("--agents", "also keep the executor's instructions in AGENTS.md")
    for name, agent in sorted(executors.WITH_HOOKS.items()):
        parser.flag(f"--{name}", f"also add the stop hook for {agent.title}")
    parser.flag("--companions", "also keep the files of GSD, BMAD and Conductor up to date")
    parser.flag("--pull-requests", "let branches write only records; add a GitHub workflow")
    parser.add_argument("--install-from", metavar="URL", help="where that workflow gets plansync")
    parser.flag("--remove", "undo the git and agent parts; keep settings, STATE.md and logs")


def run(args: Arguments, out: Output) -> int:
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
