import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plansync import InvalidInput
from plansync.scrub import Scrubber
from tests.support import GITHUB_KEY, codes, scratch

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


def write(project, given_data, **options):
    text = given_data if isinstance(given_data, str) else json.dumps(given_data)
    report = project.api().write_feedback(io.BytesIO(text.encode()), **options)
    return report, json.loads(re.search(r"```json\n(.*?)\n```", project.read(report.path), re.S)[1])


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_the_layout_and_computed_statistics(empty):
    report, data = write(empty, SESSION, scrub=["acme-[0-9]"])
    text = empty.read(report.path)
    assert report.path == "logs/feedback/feedback-2026-03-04-1000.md"
    headings = [
        "CLI Session Feedback",
        "Summary",
        "Task Attempted",
        "Problems Encountered",
        "Outcome",
        "Statistics",
    ]
    assert re.findall(r"(?m)^#+ (.*)", text) == [*headings, "Full Session Data (Machine Readable)"]
    assert data["statistics"] == {
        "total_exchanges": 1,
        "total_tool_calls": 3,
        "total_errors": 1,
        "duration_seconds": 120,
        "token_estimates": {"total_input": 3, "total_output": 3, "total": 6},
        "tool_performance": {"avg_duration_ms": 20, "tool_usage": {"shell": 2, "read": 1}},
        "error_breakdown": {"ToolError": 1},
    }
    assert set(data["environment"].values()) == {None}
    assert not re.search(f'"abc"|acme-7|{GITHUB_KEY}', text)
    assert json.loads(empty.run("feedback", "extract", report.path)) == data


def test_a_report_is_never_overwritten(empty):
    assert len({write(empty, SESSION)[0].path for _ in range(3)}) == 3


TEXT = st.lists(
    st.one_of(
        st.text(), st.sampled_from(["```json\n", "\n```", "`", "\\", "\r", "\u2028", GITHUB_KEY])
    )
).map("".join)


@settings(max_examples=settings().max_examples // 2)
@given(TEXT, TEXT, TEXT)
def test_the_published_pattern_returns_the_scrubbed_data(prompt, reply, output):
    call = {"name": "t", "parameters": {"text": output}, "result": output}
    session = {
        "exchanges": [{"user_prompt": prompt, "assistant_response": reply, "tool_calls": [call]}],
        "errors": [output],
    }
    with scratch() as project:
        report, data = write(project, session, task=prompt)
        assert project.read(report.path).count("```") == 2
    (exchange,), scrub = data["exchanges"], Scrubber().text
    assert (exchange["user_prompt"], exchange["assistant_response"]) == (
        scrub(prompt),
        scrub(reply),
    )
    assert exchange["tool_calls"][0].items() >= Scrubber().data(call).items()


@pytest.mark.parametrize(
    ("given_data", "missing"),
    [
        ("summary: It went well", "no exchanges"),
        (
            {"exchanges": [{"user_prompt": "a", "tool_calls": [{}]}]},
            r"tool_calls\[0\].name.*parameters is missing",
        ),
        ('{"exchanges": [', "cut off"),
        (
            {"exchanges": [{"user_prompt": "a", "exchange_duration_ms": 10**400}]},
            "must be a number",
        ),
    ],
)
def test_incomplete_input_is_refused(empty, given_data, missing):
    with pytest.raises(InvalidInput, match=missing):
        write(empty, given_data)
    assert empty.files() == {}


def test_a_task_and_a_run_link_to_the_report(project):
    project.api().capture(
        {"status": "success", "message": "Ok"}, run="r", phase="p", step="s", task="2"
    )
    path = project.json(
        "feedback", "write", "-", "--task", "Build part 2", "--run", "r", input=SESSION
    )["path"]
    for printed in (
        project.run("log", "--task", "2"),
        project.run("run", "show", "r"),
        project.api().html(),
    ):
        assert path in printed


def test_debug_logs_keep_the_lines_that_matter(empty):
    empty.write("debug/a.log", f"starting\nPOST /v1/messages took 120ms {GITHUB_KEY}\n").write(
        "debug/b.txt", "error"
    )
    (log,) = write(empty, SESSION, log_dir=str(empty / "debug"))[1]["debug_logs"]
    assert [entry["raw"] for entry in log["entries"]] == ["POST /v1/messages took 120ms [REDACTED]"]


def figures(data):
    calls = [call for exchange in data["exchanges"] for call in exchange["tool_calls"]]
    return {
        "prompts": [exchange["user_prompt"] for exchange in data["exchanges"]],
        "failed": [call["name"] for call in calls if call["error"]],
        "calls": len(calls),
        "errors": data["statistics"]["error_breakdown"],
        "output": data["statistics"]["token_estimates"]["total_output"],
    }


def test_a_claude_code_transcript(empty):
    def user(content, **more):
        return {"type": "user", "message": {"content": content}, **more}

    def assistant(block, tokens, **more):
        message = {"id": "m1", "model": "m", "content": [block], "usage": {"output_tokens": tokens}}
        return {"type": "assistant", "message": message, **more}

    transcript = lines(
        {"type": "something-new"},
        user("<command-name>/clear</command-name>"),
        user("<ide_selection>x</ide_selection>Fix it", uuid="u1"),
        user("Fix it", uuid="u1"),
        assistant({"type": "tool_use", "id": "a", "name": "Bash", "input": {}}, 3),
        assistant({"type": "tool_use", "id": "b", "name": "Task", "input": {}}, 40),
        user("Look around", isSidechain=True),
        assistant(
            {"type": "tool_use", "id": "c", "name": "Read", "input": {}}, 40, isSidechain=True
        ),
        user([{"type": "tool_result", "tool_use_id": "b", "content": "ok"}]),
        user([{"type": "tool_result", "tool_use_id": "a", "content": "denied", "is_error": True}]),
        user("Earlier, we…", isCompactSummary=True),
        user("Again"),
        assistant({"type": "text", "text": "Overloaded"}, 0, isApiErrorMessage=True),
    )
    report, data = write(empty, transcript + '{"type": "assis')
    errors = {"ToolError": 1, "APIError": 1}
    assert figures(data) == {
        "prompts": ["Fix it", "Again"],
        "failed": ["Bash"],
        "calls": 3,
        "errors": errors,
        "output": 40,
    }
    assert (report.outcome, codes(report.warnings)) == ("failure", ["cut-off"])


def test_a_codex_transcript(empty):
    def item(kind, **payload):
        return {"type": "response_item", "payload": {"type": kind, **payload}}

    def event(kind, **payload):
        return {"type": "event_msg", "payload": {"type": kind, **payload}}

    transcript = lines(
        {"type": "session_meta", "payload": {"id": "s", "git": {"branch": "main"}}},
        item(
            "message",
            role="user",
            content=[{"text": "<environment_context>x</environment_context>"}],
        ),
        item("message", role="user", content=[{"text": "Fix it"}]),
        event("user_message", message="Fix it"),
        item("function_call", call_id="a", name="shell", arguments='{"cmd": "make"}'),
        item("function_call_output", call_id="a", output="Exit code: 2\nOutput:\nno"),
        item("custom_tool_call", call_id="b", name="patch", input="*** Begin"),
        item("custom_tool_call_output", call_id="b", output="Exit code: 0\nOutput:\nExit code: 1"),
        *(
            event("token_count", info={"total_token_usage": {"output_tokens": n}})
            for n in (5, 9, 9)
        ),
        event("turn_aborted"),
    )
    report, data = write(empty, transcript)
    assert figures(data) == {
        "prompts": ["Fix it"],
        "failed": ["shell"],
        "calls": 2,
        "errors": {"ToolError": 1},
        "output": 9,
    }
    assert (report.outcome, data["metadata"]["git_branch"]) == ("partial", "main")


def test_a_copilot_transcript(empty):
    def event(kind, second=0, **data):
        return {"type": kind, "timestamp": f"2026-03-04T10:00:0{second}Z", "data": data}

    call = {"toolCallId": "a", "arguments": {}}
    transcript = lines(
        event("session.start", selectedModel="auto"),
        event("user.message", content="Fix it"),
        event("user.message", content="Injected", source="skill-x"),
        event(
            "assistant.message",
            content="",
            model="m",
            outputTokens=7,
            toolRequests=[call | {"name": "bash"}],
        ),
        event("tool.execution_start", 1, toolName="bash", **call),
        event(
            "tool.execution_complete",
            3,
            toolCallId="a",
            success=True,
            result={"content": "<completed with exit code 1>"},
        ),
    )
    data = write(empty, transcript)[1]
    assert figures(data) == {
        "prompts": ["Fix it"],
        "failed": ["bash"],
        "calls": 1,
        "errors": {"ToolError": 1},
        "output": 7,
    }
    assert (data["metadata"]["model"], data["exchanges"][0]["tool_calls"][0]["duration_ms"]) == (
        "m",
        2000,
    )


def test_a_subagents_late_call_belongs_to_the_exchange_that_started_it(empty):
    def record(kind, *blocks, **more):
        return {"type": kind, "message": {"content": list(blocks)}, **more}

    interrupted = {"type": "text", "text": "[Request interrupted by user]"}
    transcript = lines(
        record("user", {"type": "text", "text": "One"}),
        record("assistant", {"type": "tool_use", "id": "a", "name": "Task", "input": {}}),
        record("user", interrupted, {"type": "text", "text": "Two"}),
        record(
            "assistant",
            {"type": "tool_use", "id": "b", "name": "Grep", "input": {}},
            isSidechain=True,
        ),
    )
    exchanges = write(empty, transcript)[1]["exchanges"]
    assert [(own["user_prompt"], len(own["tool_calls"])) for own in exchanges] == [
        ("One", 2),
        ("Two", 0),
    ]
