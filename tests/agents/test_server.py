import asyncio
import os
import sys

from mcp import Client, StdioServerParameters, stdio_client

from tests.support import DATED, NOW, box_plan, result


async def call(client, tool, **arguments):
    reply = await client.call_tool(tool, arguments)
    return reply.structured_content


async def check_the_tools_at_the_start(client):
    listing = await client.list_tools()
    names = {tool.name for tool in listing.tools}
    assert names == {
        "add_task",
        "apply_result",
        "next_task",
        "list_tasks",
        "status",
        "task_history",
    }
    assert all(tool.annotations.open_world_hint is False for tool in listing.tools)
    status = await call(client, "status")
    assert status["tasks_done"] == 0


async def apply_sixteen_results_at_once(client, project):
    """Half of them by command, and half through the server."""
    writers = [project.start("apply", input=result(task)) for task in range(1, 9)]
    calls = [call(client, "apply_result", result=result(task)) for task in range(9, 17)]
    for receipt in await asyncio.gather(*calls):
        assert receipt["outcome"] == "recorded"
    for writer in writers:
        _, stderr = writer.communicate()
        assert stderr == ""
        assert writer.returncode == 0


async def check_the_answers(client, project):
    assert await call(client, "status") == project.json("status")
    assert await call(client, "list_tasks") == project.json("tasks")
    assert await call(client, "task_history", task="3") == project.json("log", "--task", "3")
    assignment = await call(client, "next_task", claim="a")
    assert assignment["task"]["id"] == "17"
    added = await call(client, "add_task", title="Mend the hinge", after="17")
    assert ": Mend the hinge\n" in project.read()
    assert added["task"]["state"] == "ready"


async def check_the_refusals(client):
    reply = await client.call_tool("apply_result", {"result": "status: success\ntask: 1.10"})
    assert reply.is_error
    assert reply.structured_content["route"] == "fix_result"
    reply = await client.call_tool("task_history", {"task": "Nothing like it"})
    assert reply.is_error


def test_the_server_works_beside_command_line_writers(empty):
    project = empty.write("PLAN.md", box_plan(17))
    arguments = ["-m", "plansync", "-C", str(project.root), "--at", NOW, "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments)

    async def drive():
        async with Client(stdio_client(server)) as client:
            await check_the_tools_at_the_start(client)
            await apply_sixteen_results_at_once(client, project)
            await check_the_answers(client, project)
            await check_the_refusals(client)

    asyncio.run(drive())
    assert project.read().count(DATED) == 16
    assert len(project.records()) == 16 + 1


def test_without_the_extra_the_message_says_what_to_install(project):
    project.write("shadow/mcp.py", "raise ImportError('No module named mcp')")
    environment = os.environ | {"PYTHONPATH": str(project / "shadow")}
    assert "[mcp]" in project.run("mcp", code=2, env=environment)
