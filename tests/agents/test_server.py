import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

from tests.support import DATED, NOW, box_plan, result


def test_the_server_works_beside_command_line_writers(empty):
    empty.write("PLAN.md", box_plan(17))
    arguments = ["-m", "plansync", "-C", str(empty.root), "--at", NOW, "mcp"]

    async def drive():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:

            async def call(name, **given):
                return (await client.call_tool(name, given)).structured_content

            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {"apply_result", "next_task", "list_tasks", "status", "task_history"}
            assert (await call("status"))["tasks_done"] == 0
            writers = [empty.start("apply", input=result(task)) for task in range(1, 9)]
            receipts = await asyncio.gather(
                *(call("apply_result", result=result(task)) for task in range(9, 17))
            )
            assert [receipt["outcome"] for receipt in receipts] == ["recorded"] * 8
            assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [
                ("", 0)
            ] * 8
            assert await call("status") == empty.json("status")
            assert await call("list_tasks") == empty.json("tasks")
            assert await call("task_history", task="3") == empty.json("log", "--task", "3")
            assert (await call("next_task", claim="a"))["task"]["id"] == "17"
            assert (await call("apply_result", result="status: success\ntask: 1.10"))[
                "route"
            ] == "fix_result"
            assert (await client.call_tool("task_history", {"task": "Nothing like it"})).is_error

    asyncio.run(drive())
    assert empty.read().count(DATED) == len(empty.records()) == 16


def test_without_the_extra_the_message_says_what_to_install(project):
    project.write("shadow/mcp.py", "raise ImportError('No module named mcp')")
    assert "[mcp]" in project.run(
        "mcp", code=2, env=os.environ | {"PYTHONPATH": str(project / "shadow")}
    )
