import os
import shutil

import pytest
import yaml

from tests.support import Sandbox, box_plan, codes

SOURCE = "git+https://git.example.invalid/tools/plansync@v1"
WORKFLOW = ".github/workflows/plansync.yml"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def is_a_lie_refused(project):
    project.apply(1, "failure")
    project.replace("[ ] Task 1", "[x] Task 1")
    return "tick-contradicts-record" in project.commit(code=None)


def test_init_for_pull_requests(repo):
    repo.git("remote", "add", "origin", "elsewhere")
    assert repo.api().init().warnings == []
    assert repo.api().init(pull_requests=True, install_from=SOURCE).warnings == []
    assert '\nbranch_writes = "records"\ndefault_branch = "main"\n' in repo.read("plansync.toml")
    workflow = yaml.safe_load(repo.read(WORKFLOW))
    assert workflow["env"]["PLANSYNC_SOURCE"] == SOURCE
    assert workflow["permissions"] == {}
    assert repo.api().init(pull_requests=True).changed == []


def test_the_workflow_never_installs_by_name(repo):
    repo.run("init", "--pull-requests", "--install-from", "plansync==1", code=2)
    assert codes(repo.api().init(pull_requests=True).warnings) == ["no-source"]
    assert "vars.PLANSYNC_SOURCE" in repo.read(WORKFLOW)
    repo.api().init(pull_requests=True, install_from=SOURCE)
    assert SOURCE in repo.read(WORKFLOW)


@pytest.mark.posix
@needs("actionlint")
def test_actionlint_accepts_the_workflow(repo):
    repo.api().init(pull_requests=True, install_from=SOURCE)
    assert repo.shell("actionlint") == ""


@pytest.mark.posix
def test_the_workflows_sync_starts_again_if_a_merge_gets_in_first(team):
    team.api().init(pull_requests=True, install_from=SOURCE)
    team.commit()
    for task in (1, 2):
        with team.branch(f"pr{task}"):
            team.apply(task)
    team.git("merge", "pr1")
    team.git("config", "receive.denyCurrentBranch", "updateInstead")
    runner = Sandbox(team.root.parent / "runner")
    runner.git("clone", team.root, ".")
    merge = f"env -u GIT_DIR git -C '{team.root}' merge --no-edit pr2"
    runner.write(".git/hooks/post-commit", f"#!/bin/sh\n{merge}\n")
    os.chmod(runner / ".git/hooks/post-commit", 0o755)

    script = yaml.safe_load(team.read(WORKFLOW))["jobs"]["sync"]["steps"][-1]["run"]
    variables = "set -e; PROJECT=. GITHUB_REF=refs/heads/main GITHUB_REF_NAME=main"
    assert "rejected" in runner.shell(f"{variables}\n{script}")
    assert team.read().count("[x]") == 2


def test_logs_are_marked_as_generated_and_refused_input_is_ignored(repo):
    record = repo.apply(1).record
    assert "set" in repo.git("check-attr", "linguist-generated", record)
    repo.git("check-ignore", repo.apply(99).kept)


@pytest.mark.posix
def test_status_notices_a_lost_hook_or_driver(repo):
    assert repo.api().status().warnings == []
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\n")
    repo.git("config", "--remove-section", "merge.plansync")
    assert codes(repo.api().status().warnings) == ["no-hook", "no-driver"]
    repo.api().init()
    assert repo.api().status().warnings == []


@pytest.mark.posix
def test_the_check_outlives_a_repeated_pre_commit_install(project):
    project.write(".pre-commit-config.yaml", "repos: []\n").git("init", "-q", "-b", "main")
    project.shell("pre-commit install")
    project.start_repository().shell("pre-commit install")
    assert project.api().status().warnings == []
    assert is_a_lie_refused(project)


@pytest.mark.posix
@needs("husky")
@pytest.mark.parametrize("folder", [".husky", "tools/hooks"])
def test_husky_keeps_the_check(project, folder):
    project.start_repository().shell(f"husky {folder}")
    assert codes(project.api().status().warnings) == ["no-hook"]
    project.api().init()
    project.shell(f"husky {folder}")
    assert is_a_lie_refused(project)


def test_husky_in_any_folder_gets_the_check_beside_its_own_files(repo):
    repo.write("tools/hooks/_/h", "").git("config", "core.hooksPath", "tools/hooks/_")
    assert "tools/hooks/pre-commit" in repo.api().init().changed


@pytest.mark.posix
def test_a_project_with_lefthook_is_told_what_to_add(repo):
    repo.write("lefthook.yml", {"pre-commit": {"commands": {"lint": {"run": "true"}}}})
    (warning,) = repo.api().init().warnings
    _, _, lines = warning.fix.partition("\n")
    settings = yaml.safe_load(lines)
    assert settings["pre-commit"]["commands"]["plansync"]["run"] == "plansync check --staged"
    if shutil.which("lefthook"):
        repo.shell("lefthook install")
        assert codes(repo.api().status().warnings) == ["no-hook"]
        repo.write("lefthook.yml", settings).shell("lefthook install")
        assert repo.api().status().warnings == []
        assert is_a_lie_refused(repo)


@pytest.mark.parametrize("branch", ["main", "work"])
def test_auto_checks_a_subfolder_at_a_commit_and_in_ci(empty, branch):
    app = Sandbox(empty / "app").write("PLAN.md", box_plan(2)).write("plansync.toml", "")
    empty.git("init", "-q", "-b", "main")
    empty.commit()
    empty.git("checkout", "-qB", branch)
    app.apply(1, "failure")
    app.replace("[ ] Task 1", "[x] Task 1")
    empty.git("add", "-A")
    assert "app/PLAN.md:3: tick-contradicts-record" in empty.run("check", "--auto", code=1)
    empty.commit()
    assert "app/PLAN.md:3: tick-contradicts-record" in empty.run("check", "--auto", code=1)


@pytest.mark.posix
def test_an_old_git_is_named(repo, monkeypatch):
    script = '#!/bin/sh\n[ "$1" = --version ] && echo git version 2.9.5 || exit 129\n'
    os.chmod(repo.write("bin/git", script) / "bin/git", 0o755)
    monkeypatch.setenv("PATH", str(repo / "bin"), prepend=os.pathsep)
    assert "needs git 2.17 or newer, and this is 2.9" in repo.shell("plansync check --staged", 2)


@pytest.mark.posix
def test_the_workflow_keeps_one_pull_request_if_it_may_not_push(team):
    team.api().init(pull_requests=True, install_from=SOURCE)
    team.commit()
    runner = Sandbox(team.root.parent / "runner")
    runner.git("clone", team.root, ".")  # A push to a branch that is checked out is refused.
    script = yaml.safe_load(team.read(WORKFLOW))["jobs"]["sync"]["steps"][-1]["run"]
    gh = """gh() {
        if [ $2 = create ]; then echo "$*" >> ../opened; elif [ -e ../opened ]; then echo true; fi
    }"""
    variables = "set -e; PROJECT=. GITHUB_REF=refs/heads/main GITHUB_REF_NAME=main"
    for task in (1, 2):
        with team.branch(f"pr{task}"):
            team.apply(task)
        team.git("merge", f"pr{task}")
        runner.shell(f"{gh}; {variables}\n{script}")

    assert team.git("show", "plansync/sync:PLAN.md").count("[x]") == 2
    assert (team.root.parent / "opened").read_text().count("--head plansync/sync ") == 1
