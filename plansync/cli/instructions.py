"""Print the text that teaches an executor the loop. `init --agents` keeps it in AGENTS.md."""

from plansync.cli.arguments import Arguments, Parser
from plansync.cli.output import Output
from plansync.install.instructions import INSTRUCTIONS


def arguments(parser: Parser) -> None:
    """There are none."""


def run(args: Arguments, out: Output) -> int:
    out.result({"instructions": INSTRUCTIONS}, INSTRUCTIONS.rstrip())
    return 0
