"""How the real agents report to plansync. `make test-agents` runs this."""

import json
import shlex

import pytest

from plansync import Project
from tests.agents.real.mock_model import INPUT_TOKENS, Call, Refuse, Say
from tests.support import PLANSYNC, result

COMMANDS = {
    "claude-code": ["claude", "-p", "--output-format", "json"],
    "codex": ["codex", "exec", "--json", "-s", "workspace-write", "-"],
    "gemini": ["env", "GEMINI_CLI_TRUST_WORKSPACE=true", "gemini", "-o", "stream-json"],
    "opencode": ["opencode", "run", "--format", "json"],
    "copilot": ["copilot", "--allow-all-tools", "--trust-folder", "--output-format", "json"],
}
# Codex runs a project's hooks only once a person has approved them, and here there is none.
CODEX_WITH_HOOKS = [*COMMANDS["codex"][:-1], "--trust", "--dangerously-bypass-hook-trust", "-"]
WITH_HOOKS = COMMANDS | {"codex": CODEX_WITH_HOOKS}
del WITH_HOOKS["opencode"]


def report(status, task=1):
    return Say(f"That is all.\n\n```yaml\nstatus: {status}\ntask_name: Task {task}\n```\n")


@pytest.mark.parametrize("agent", COMMANDS)
def test_its_output_can_be_piped_in(repo, agents, agent):
    repo.run("apply", input=agents.run(COMMANDS[agent], report("success")).stdout)
    (record,) = repo.records()
    assert record["result"]["status"] == "success"
    if agent != "copilot":
        assert record["result"]["metadata"]["input_tokens"] >= INPUT_TOKENS


@pytest.mark.parametrize("agent", COMMANDS)
def test_an_error_of_the_api_ticks_nothing(repo, agents, agent):
    output = agents.run(COMMANDS[agent], Refuse(400)).stdout
    assert "did not finish" in repo.run("apply", input=output, code=1)


@pytest.mark.parametrize("agent", WITH_HOOKS)
def test_its_hook_sends_a_refused_result_back_and_records_the_next(repo, agents, agent):
    repo.run("init", f"--{agent}")
    agents.run(WITH_HOOKS[agent], report("success", task=9), report("success"))
    assert agents.model.was_sent("plansync refused your result")
    assert repo.states()[0] == "done"


@pytest.mark.parametrize("agent", WITH_HOOKS)
def test_a_failure_from_both_hook_and_output_counts_once(repo, agents, agent):
    repo.run("init", f"--{agent}", "--claude-code")
    output = agents.run(WITH_HOOKS[agent], report("failure")).stdout
    assert repo.json("apply", input=output)["outcome"] == "duplicate"
    assert len(repo.records()) == 1


@pytest.mark.parametrize("agent", COMMANDS)
def test_the_instructions_reach_it(repo, agents, agent):
    repo.write("CLAUDE.md", "# Ours\n").write("GEMINI.md", "# Ours\n").run("init", "--agents")
    agents.run(COMMANDS[agent], Say("Hello."))
    assert agents.model.was_sent("plansync keeps the plan true")


def test_codex_may_use_the_mcp_tools(repo, agents):
    server = 'mcp_servers.plansync={command="plansync", args=["mcp"], required=true}'
    script = f"await tools.mcp__plansync__apply_result({json.dumps({'result': result(1)})})"
    command = ["codex", "exec", "--json", "-c", server, "-"]
    agents.run(command, Call("exec", script), Say("Done."))
    assert repo.states()[0] == "done"


def test_a_claim_in_codexs_sandbox_excludes_one_outside(repo, agents):
    command = shlex.join([*PLANSYNC, "next", "--claim", "codex"])  # Its shell resets the PATH.
    script = f"await tools.exec_command({json.dumps({'cmd': command})})"
    agents.run(COMMANDS["codex"], Call("exec", script), Say("Done."))
    assert Project.open(repo.root).next(claim="outside").task.id == "2"


def test_claude_code_takes_the_strict_schema(repo, agents):
    schema = repo.run("schema", "result", "--strict")
    answer = dict.fromkeys(json.loads(schema)["properties"])
    answer |= {"status": "success", "task_name": "Task 1", "evidence": "Built it."}
    answer |= {"files_modified": [], "blocked_by": []}
    command = [*COMMANDS["claude-code"], "--json-schema", schema]
    output = agents.run(command, Call("StructuredOutput", answer), Say("Done.")).stdout
    repo.run("apply", input=output)
    assert repo.states()[0] == "done"


def test_a_feedback_report_has_the_commands_that_failed_in_codex(repo, agents):
    script = 'await tools.exec_command({cmd: "exit 7"})'
    agents.run(COMMANDS["codex"], Call("exec", script), Say("Done."))
    (transcript,) = agents.home.root.glob(".codex/sessions/**/*.jsonl")
    report = repo.api().write_feedback(transcript)
    assert "exited with 7" in repo.read(report.path)
