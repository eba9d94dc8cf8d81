"""The MCP server: five tools that return the same JSON as the commands."""

from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from plansync import __version__
from plansync.errors import PlansyncError
from plansync.project import Project
from plansync.text import envelope

_INSTRUCTIONS = (
    "Take a task with next_task, do it, and always report with apply_result, also a failure or a block. "
    "Then follow the receipt's route. Never tick a plan's boxes by hand."
)


def _json(operation: Callable[[], Any]) -> dict[str, Any]:
    try:
        return envelope(operation())
    except PlansyncError as error:
        candidates = "".join(
            f"\nclosest: {task.ref}  {task.name}" for task in getattr(error, "candidates", ())
        )
        raise ToolError(f"{error}{candidates}") from error


def server(project: Project) -> MCPServer:
    app = MCPServer(
        "plansync", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    reads = ToolAnnotations(read_only_hint=True)

    @app.tool()
    def apply_result(result: dict[str, Any] | str, plan: str | None = None) -> dict[str, Any]:
        """Record a task's result, given as an object or as YAML text, and tick the task if it succeeded.

        Required: status (success, failure or blocked) and task_name (best, the task's ref). For a success
        add evidence and verification {command, exit_code, output_summary}; otherwise add error.
        The receipt's route says what to do: next, retry, reorder, escalate or fix_result.
        """
        return _json(lambda: project.apply(result, plan=plan))

    @app.tool()
    def next_task(plan: str | None = None, claim: str | None = None) -> dict[str, Any]:
        """The next ready task with its text and earlier failures. Give your name as claim to reserve it."""
        return _json(lambda: project.next(plan, claim=claim))

    @app.tool(annotations=reads)
    def list_tasks(plan: str | None = None, open_only: bool = False) -> dict[str, Any]:
        """The tasks of all live plans, or of one, with their refs and states."""
        return _json(lambda: {"tasks": project.tasks(plan, open_only=open_only)})

    @app.tool(annotations=reads)
    def status() -> dict[str, Any]:
        """Progress by phase, and what needs attention."""
        return _json(project.status)

    @app.tool(annotations=reads)
    def task_history(task: str | int, plan: str | None = None) -> dict[str, Any]:
        """Every record of a task (a ref, an id or a title), newest first."""
        return _json(lambda: {"records": project.log(task=str(task), plan=plan)})

    return app
