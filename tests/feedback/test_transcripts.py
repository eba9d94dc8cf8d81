import pytest

from tests.feedback.support import (
    CLAUDE_CODE,
    CODEX,
    COPILOT,
    as_lines,
    claude_assistant,
    claude_user,
    data_in,
    text_block,
    tool_use,
    write,
)
from tests.support import codes


def figures(data):
    calls = []
    for exchange in data["exchanges"]:
        calls.extend(exchange["tool_calls"])
    return {
        "prompts": [exchange["user_prompt"] for exchange in data["exchanges"]],
        "failed": [call["name"] for call in calls if call["error"]],
        "calls": len(calls),
        "errors": data["statistics"]["error_breakdown"],
        "output": data["statistics"]["token_estimates"]["total_output"],
    }


def test_a_claude_code_transcript(empty):
    report = write(empty, as_lines(CLAUDE_CODE) + '{"type": "assis')

    assert figures(data_in(empty, report)) == {
        "prompts": ["Fix it", "And quickly", "Again"],
        "failed": ["Bash"],
        "calls": 3,
        "errors": {"ToolError": 1, "APIError": 1},
        "output": 40,
    }
    assert report.outcome == "failure"
    assert codes(report.warnings) == ["cut-off"]


def test_a_codex_transcript(empty):
    report = write(empty, as_lines(CODEX))
    data = data_in(empty, report)

    assert figures(data) == {
        "prompts": ["Fix it"],
        "failed": ["shell"],
        "calls": 2,
        "errors": {"ToolError": 1},
        "output": 9,
    }
    assert report.outcome == "partial"
    assert data["metadata"]["git_branch"] == "main"


def test_a_copilot_transcript(empty):
    report = write(empty, as_lines(COPILOT))
    data = data_in(empty, report)

    assert figures(data) == {
        "prompts": ["Fix it"],
        "failed": ["bash"],
        "calls": 1,
        "errors": {"ToolError": 1},
        "output": 7,
    }
    assert data["metadata"]["model"] == "m"
    assert data["exchanges"][0]["tool_calls"][0]["duration_ms"] == 2000


def test_a_subagents_late_call_belongs_to_the_exchange_that_started_it(empty):
    records = [
        claude_user([text_block("One")]),
        claude_assistant(tool_use("a", "Task")),
        claude_user([text_block("[Request interrupted by user]"), text_block("Two")]),
        claude_assistant(tool_use("b", "Grep"), isSidechain=True),
    ]
    report = write(empty, as_lines(records))

    first, second = data_in(empty, report)["exchanges"]
    assert first["user_prompt"] == "One"
    assert len(first["tool_calls"]) == 2
    assert second["user_prompt"] == "Two"
    assert second["tool_calls"] == []


@pytest.mark.posix
def test_a_command_that_fails_inside_codexs_exec_is_an_error(empty):
    command = {"type": "CommandExecution", "command": ["sh", "-c", "make"], "exit_code": 2}
    call = {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "…"}
    output = {"type": "custom_tool_call_output", "call_id": "c", "output": "Script completed"}
    records = [
        {"type": "response_item", "payload": call},
        {"type": "event_msg", "payload": {"type": "item_completed", "item": command}},
        {"type": "response_item", "payload": output},
    ]
    report = write(empty, as_lines([*CODEX, *records]))
    assert figures(data_in(empty, report))["failed"][-1] == "exec"
