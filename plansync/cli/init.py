"""Set a project up. Optional, and safe to repeat.

Writes a commented plansync.toml and the block in STATE.md. In a git repository
it adds the pre-commit hook, .gitattributes and the merge driver."""

from collections.abc import Iterator

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.install.init import Setup
from plansync.text import count

_MOST_SHOWN = 30


def arguments(parser: Parser) -> None:
    parser.flag("--agents", "also keep the executor's instructions in AGENTS.md")
    parser.flag("--claude-code", "also add the stop hook to .claude/settings.json")
    parser.flag("--remove", "undo the git and agent parts; keep settings, STATE.md and logs")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    setup = (
        project.uninstall()
        if args.remove
        else project.init(agents=args.agents, claude_code=args.claude_code)
    )
    out.result(setup, _describe(setup))
    out.warn(setup.warnings)
    return 0


def _describe(setup: Setup) -> Iterator[str]:
    if setup.plans:
        yield f"Found {count(len(setup.plans), 'plan')}:"
    for plan in setup.plans[:_MOST_SHOWN]:
        yield f"  {f'{plan.done}/{plan.total}':>7}  {plan.path}" + " (retired)" * plan.retired
    if len(setup.plans) > _MOST_SHOWN:
        yield "  … `plansync metrics --level plan` lists them all."
    if setup.untouched:
        yield f"Not started: {', '.join(setup.untouched[:_MOST_SHOWN])}."
        yield "  If one is abandoned, or finished without its ticks, run `plansync close PLAN`."
    yield from (f"Changed {path}" for path in setup.changed)
    if not setup.changed:
        yield "Nothing needed changing."
