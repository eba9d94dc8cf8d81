"""Writing a report, and small made-up inputs in each format."""

import io
import json
import re

from tests.support import GITHUB_KEY

# The pattern that docs/workflows.md publishes.
FENCED_JSON = re.compile(r"```json\n(.*?)\n```", re.DOTALL)


def write(project, given, **options):
    """Write a report from text, or from session data."""
    if not isinstance(given, str):
        given = json.dumps(given)
    return project.api().write_feedback(io.BytesIO(given.encode()), **options)


def data_in(project, report):
    fenced = FENCED_JSON.search(project.read(report.path))
    return json.loads(fenced.group(1))


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


SESSION = {
    "metadata": {
        "session_id": "s1",
        "start_time": "2026-03-04T10:00:00Z",
        "end_time": "2026-03-04T10:02:00Z",
    },
    "exchanges": [
        {
            "user_prompt": "Fix the build",
            "assistant_response": "It is fixed.",
            "tool_calls": [
                {
                    "name": "shell",
                    "parameters": {"env": {"API_KEY": "abc"}},
                    "duration_ms": 10,
                    "error": "Exit 1",
                },
                {
                    "name": "shell",
                    "parameters": {},
                    "duration_ms": 30,
                    "result": f"{GITHUB_KEY} acme-7",
                },
                {"name": "read", "parameters": {}},
            ],
        }
    ],
    "errors": [{"type": "ToolError", "message": "Exit 1"}],
    "statistics": {"total_exchanges": 99},
}


def claude_user(content, **envelope):
    return {"type": "user", "message": {"content": content}, **envelope}


def claude_assistant(block, tokens=0, **envelope):
    message = {"id": "m1", "model": "m", "content": [block], "usage": {"output_tokens": tokens}}
    return {"type": "assistant", "message": message, **envelope}


def text_block(text):
    return {"type": "text", "text": text}


def tool_use(call_id, name):
    return {"type": "tool_use", "id": call_id, "name": name, "input": {}}


def tool_result(call_id, content, **more):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **more}


CLAUDE_CODE = [
    {"type": "something-new"},
    claude_user("<command-name>/clear</command-name>", timestamp="2026-03-04T10:00:00Z"),
    claude_user("<ide_selection>x</ide_selection>Fix it", uuid="u1", cwd="/app", version="2.0"),
    claude_user("Fix it", uuid="u1"),
    claude_assistant(tool_use("a", "Bash"), 3),
    claude_assistant(tool_use("b", "Task"), 40),
    claude_user("Look around", isSidechain=True, uuid="u2", parentUuid="u1"),
    claude_assistant(tool_use("c", "Read"), 40, isSidechain=True),
    claude_user([tool_result("b", "ok")]),
    claude_user([tool_result("a", "denied", is_error=True)]),
    claude_user("Earlier, we…", isCompactSummary=True),
    {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And quickly"}},
    claude_user("Again"),
    claude_assistant(text_block("Overloaded"), isApiErrorMessage=True),
]


def codex_item(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, **payload}}


def codex_event(kind, **payload):
    return {"type": "event_msg", "payload": {"type": kind, **payload}}


def codex_tokens(total):
    return codex_event("token_count", info={"total_token_usage": {"output_tokens": total}})


CODEX = [
    {"type": "session_meta", "payload": {"id": "s", "git": {"branch": "main"}}},
    {"type": "turn_context", "timestamp": "2026-03-04T10:00:00Z", "payload": {"model": "m"}},
    codex_item("message", role="user", content=[{"text": "<environment_context>x"}]),
    codex_item("message", role="user", content=[{"text": "Fix it"}]),
    codex_event("user_message", message="Fix it"),
    codex_item("function_call", call_id="a", name="shell", arguments='{"cmd": "make"}'),
    codex_item("function_call_output", call_id="a", output="Exit code: 2\nOutput:\nno"),
    codex_item("custom_tool_call", call_id="b", name="patch", input="*** Begin"),
    codex_item(
        "custom_tool_call_output", call_id="b", output="Exit code: 0\nOutput:\nExit code: 1"
    ),
    codex_tokens(5),
    codex_tokens(9),
    codex_tokens(9),
    codex_event("turn_aborted"),
]


def copilot_event(kind, second=0, **data):
    return {"type": kind, "timestamp": f"2026-03-04T10:00:0{second}Z", "data": data}


COPILOT = [
    copilot_event("session.start", selectedModel="auto", context={"cwd": "/app"}),
    copilot_event("user.message", content="Fix it"),
    copilot_event("user.message", content="Injected", source="skill-x"),
    copilot_event(
        "assistant.message",
        content="",
        model="m",
        outputTokens=7,
        toolRequests=[{"toolCallId": "a", "name": "bash", "arguments": {}}],
    ),
    copilot_event("tool.execution_start", 1, toolCallId="a", toolName="bash", arguments={}),
    copilot_event(
        "tool.execution_complete",
        3,
        toolCallId="a",
        success=True,
        result={"content": "<completed with exit code 1>"},
    ),
]
