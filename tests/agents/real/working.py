"""The real agents under `plansync work`. `make test-agents` runs this."""

import json

import pytest

from tests.agents.real.mock_model import Call, Refuse, Say
from tests.support import PLANSYNC

AGENTS = ["claude", "codex", "gemini", "opencode", "copilot"]
SUCCESS = Say("Done.\n\n```yaml\nstatus: success\nfiles_modified: [made.txt]\n```\n")
PATCH = "*** Begin Patch\n*** Add File: made.txt\n+Made.\n*** End Patch"
WRITING = {
    "claude": Call("Write", {"file_path": "made.txt", "content": "Made.\n"}),
    "codex": Call("exec", f"await tools.apply_patch({json.dumps(PATCH)})"),
    "gemini": Call("write_file", {"file_path": "made.txt", "content": "Made.\n"}),
    "opencode": Call("write", {"filePath": "made.txt", "content": "Made.\n"}),
    "copilot": Call("create", {"path": "made.txt", "file_text": "Made.\n"}),
}


def running(agent, command):
    if agent == "codex":
        return Call("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")
    tool = {"claude": "Bash", "gemini": "run_shell_command"}.get(agent, "bash")
    return Call(tool, {"command": command, "description": "Run it"})


@pytest.fixture
def work(repo, agents):
    repo.write("check.sh", "echo The check has run. | tr a-z A-Z\n")
    repo.write("plansync.toml", 'max_attempts = 1\n[verify]\ncommand = "sh check.sh"\n')
    repo.run("init", "--agents", "--claude-code", "--codex", "--gemini", "--copilot")
    repo.commit()

    def run(agent, *script):
        command = [*PLANSYNC, "work", "--agent", agent, "--max-tasks", "1", "--timeout", "100"]
        return agents.run(command, *script)

    return run


@pytest.mark.parametrize("agent", AGENTS)
def test_it_edits_runs_the_check_and_lands_a_task(repo, agents, work, agent):
    run = work(agent, WRITING[agent], running(agent, "sh check.sh"), SUCCESS)
    assert repo.states()[0] == "done", run.stdout
    assert repo.git("show", "HEAD:made.txt") == "Made.\n"
    assert agents.model.was_sent("Task 1: Build part 1")
    assert agents.model.was_sent("THE CHECK HAS RUN.")
    assert len(repo.records()) == 1


@pytest.mark.parametrize("agent", ["claude", "gemini", "copilot"])
def test_any_other_command_is_denied_and_the_failure_says_so(repo, work, agent):
    work(agent, running(agent, "python3 -c \"open('made.txt', 'w')\""), SUCCESS)
    (record,) = repo.records()
    assert "denied permission" in record["result"]["error"]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_login_that_is_refused_uses_no_attempt(repo, agents, work, agent):
    run = work(agent, Refuse(401))
    assert (run.returncode, repo.records()) == (2, []), run.stdout
