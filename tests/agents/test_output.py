"""Agents' own JSON, cut down to the fields that matter. tests/agents/real has it whole."""

import json

import pytest

from tests.support import codes

SUCCESS = "Done.\n\n```yaml\nstatus: success\ntask_name: Task 1\n```\n"


def claude_code(has_failed):
    tokens = {"inputTokens": 60, "cacheReadInputTokens": 40, "outputTokens": 20}
    event = {"type": "result", "subtype": "success", "is_error": has_failed, "result": SUCCESS}
    return [event | {"total_cost_usd": 0.25, "modelUsage": {"small": tokens}}]


def codex(has_failed):
    end = {"type": "turn.completed", "usage": {"input_tokens": 100, "output_tokens": 20}}
    if has_failed:
        end = {"type": "turn.failed", "error": {"message": "Out of credit"}}
    message = {"type": "item.completed", "item": {"type": "agent_message", "text": SUCCESS}}
    return [{"type": "thread.started", "thread_id": "t"}, message, end]


def gemini(has_failed):
    stats = {"models": {"small": {"tokens": {"prompt": 100, "candidates": 15, "thoughts": 5}}}}
    error = {"error": {"message": "Out of quota"}} if has_failed else {}
    return [{"session_id": "s", "response": SUCCESS, "stats": stats} | error]


def opencode(has_failed):
    step = {"reason": "stop", "cost": 0.25, "tokens": {"input": 100, "output": 20}}
    events = [{"type": "text", "part": {"text": SUCCESS}}, {"type": "step_finish", "part": step}]
    if has_failed:
        events.append({"type": "error", "error": {"name": "APIError"}})
    return [event | {"sessionID": "s"} for event in events]


def copilot(has_failed):
    message = {"type": "assistant.message", "data": {"content": SUCCESS, "model": "small"}}
    return [message, {"type": "result", "sessionId": "s", "exitCode": int(has_failed)}]


TOKENS = {"input_tokens": 100, "output_tokens": 20}
METADATA = {
    claude_code: TOKENS | {"model": "small", "cost_usd": 0.25},
    codex: TOKENS,
    gemini: TOKENS | {"model": "small"},
    opencode: TOKENS | {"cost_usd": 0.25},
    copilot: {"model": "small"},
}


def as_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


@pytest.mark.parametrize("agent", METADATA)
def test_the_result_and_its_cost_are_taken_from_the_output(project, agent):
    project.run("apply", input=as_lines(agent(has_failed=False)))
    (record,) = project.records()
    assert record["result"]["status"] == "success"
    assert record["result"]["metadata"] == METADATA[agent]


@pytest.mark.parametrize("agent", METADATA)
def test_a_run_that_reports_an_error_is_no_success(project, agent):
    receipt = project.json("apply", input=as_lines(agent(has_failed=True)), code=1)
    assert codes(receipt["errors"]) == ["agent-error"]
    assert not project.records()


@pytest.mark.parametrize("agent", [codex, opencode, copilot])
def test_a_run_that_is_cut_off_is_no_success(project, agent):
    project.run("apply", input=as_lines(agent(has_failed=False)[:-1]), code=1)
    assert not project.records()


@pytest.mark.parametrize("level", ["task", "plan", "phase", "project", "day"])
def test_costs_add_up_at_every_level_and_are_never_guessed(project, level):
    def totals():
        row = project.api().metrics(level)[0]
        return row.total_cost_usd, row.total_input_tokens, row.total_output_tokens

    project.apply(1, "failure")
    assert totals() == (None, None, None)
    project.apply(1, "failure", metadata={"cost_usd": 0.1, "input_tokens": 5})
    project.apply(1, metadata={"cost_usd": 0.2, "input_tokens": 7})
    assert totals() == (0.3, 12, None)
