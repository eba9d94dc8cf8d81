"""Serve apply_result, next_task, list_tasks, status and task_history over stdio.

Needs the extra plansync[mcp]."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.errors import UsageError


def arguments(parser: Parser) -> None:
    """There are none."""


def run(args: Arguments, out: Output) -> int:
    try:
        from plansync.agents.server import server
    except ImportError as error:
        message = f"The MCP server needs its extra: pip install 'plansync[mcp]'. ({error})"
        raise UsageError(message) from error
    server(project_of(args)).run()
    return 0
