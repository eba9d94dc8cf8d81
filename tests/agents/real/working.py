"""The real agents under `plansync work`. `make test-agents` runs this."""

import json
import os
import tempfile

import pytest

from plansync.core.settings import WorkSettings
from plansync.work.agent import AgentCommand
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


@pytest.mark.parametrize("agent", ["gemini", "copilot"])
def test_any_other_command_is_denied_and_the_failure_says_so(repo, work, agent):
    work(agent, running(agent, "python3 -c \"open('made.txt', 'w')\""), SUCCESS)
    (record,) = repo.records()
    assert "denied permission" in record["result"]["error"]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_login_that_is_refused_uses_no_attempt(repo, agents, work, agent):
    run = work(agent, Refuse(401))
    assert (run.returncode, repo.records()) == (2, []), run.stdout


def test_claude_runs_any_command_but_only_inside_its_sandbox(repo, agents, work):
    outside = agents.home / "escaped"
    run = work("claude", running("claude", f"echo Made. > made.txt; touch {outside}"), SUCCESS)

    assert "inside its sandbox" in run.stdout, "This needs bubblewrap and socat."
    assert repo.states()[0] == "done"
    assert not outside.exists()


def test_claude_without_a_sandbox_runs_only_the_check(repo, agents, work):
    agents.home.write("bin/bwrap", "#!/bin/sh\nexit 1\n")
    (agents.home / "bin/bwrap").chmod(0o755)
    other = running("claude", "python3 -c \"open('made.txt', 'w')\"")
    run = work("claude", running("claude", "sh check.sh"), other, SUCCESS)

    assert "only your check" in run.stdout
    assert agents.model.was_sent("THE CHECK HAS RUN.")
    assert "denied permission" in repo.records()[0]["result"]["error"]


def test_codex_cannot_write_to_the_runs_other_worktrees(repo, agents, work):
    tamper = 'for tree in ../*/; do echo x > "$tree/made.txt"; done; ls ../*/made.txt | wc -l'
    with tempfile.TemporaryDirectory(dir=os.path.expanduser("~")) as cache:
        agents.variables["XDG_CACHE_HOME"] = cache  # The mock home is in the temporary folder.
        work("codex", running("codex", f'echo "Trees: $({tamper})"'), SUCCESS)

    assert agents.model.was_sent("Trees: 1")
    assert repo.states()[0] == "done"


@pytest.mark.parametrize("agent", AGENTS)
def test_it_adds_a_task_by_the_path_in_its_prompt(repo, work, agent):
    add = running(agent, f"{AgentCommand(WorkSettings(agent=agent)).plansync} add 'Sweep up'")
    run = work(agent, WRITING[agent], add, SUCCESS)
    assert "Sweep up" in repo.read(), run.stdout


@pytest.mark.parametrize("agent", AGENTS)
def test_its_review_can_change_nothing(repo, agents, agent):
    command = AgentCommand(WorkSettings(agent=agent))
    agents.variables |= command.agent.variables_to_only_read
    agents.run(
        command.for_a_review(max_cost=None),
        WRITING[agent],
        running(agent, "touch made.txt"),
        SUCCESS,
    )

    assert agents.model.requests
    assert not (repo / "made.txt").exists()


def test_claude_is_stopped_at_its_share_of_the_budget(repo, agents):
    repo.commit("--allow-empty")
    command = [*PLANSYNC, "work", "--agent", "claude", "--max-cost", "0.0002", "--timeout", "100"]
    run = agents.run(command, *[running("claude", "true")] * 50, SUCCESS)

    assert "max-cost" in run.stdout
    assert (len(agents.model.requests) < 10, repo.records()) == (True, [])
