import os
import re
import socket
import subprocess
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from plansync import Project
from tests.claims.conftest import CLAIMS
from tests.support import PLANSYNC, Sandbox
from tests.work.support import HONEST, Workshop, kinds, wait_for

pytestmark = pytest.mark.posix


def test_a_landing_that_another_machine_beats_is_checked_again(clone):
    first, second = clone("first"), clone("second")
    second.write("broken", "").commit()
    push_first = f"git -C {second.root} push -q"
    first.write(".git/hooks/pre-commit", f"#!/bin/sh\nunset GIT_DIR GIT_INDEX_FILE\n{push_first}\n")
    os.chmod(first / ".git/hooks/pre-commit", 0o755)
    first.work(HONEST, "--push", "--max-time", "10", code=3)
    assert first.states()[0] == "ready"
    assert first.git("rev-parse", "HEAD") == first.git("rev-parse", "origin/main")


def test_a_worker_whose_claim_was_taken_over_lands_nothing(clone):
    first, second = clone("first"), clone("second")
    take_over = f"plansync -C {second.root} --at 2026-03-04T12:00Z next --claim thief"
    events = first.work(f"{take_over} >&2; {HONEST}", "--push", "--max-tasks", "1", code=3)
    assert "dropped" in kinds(events)
    assert first.records() == []


def test_a_persons_commits_are_merged_and_never_rewritten(clone):
    first, second = clone("first"), clone("second")
    second.work(HONEST, "--push", "--max-tasks", "1", code=3)
    first.write("mine", "").commit()
    mine = first.git("rev-parse", "HEAD").strip()
    first.api().skip("4")
    first.work(HONEST, "--push")
    assert mine in first.git("rev-list", "origin/main")
    assert first.states() == ["done", "done", "done", "skipped"]
    assert first.api().check(strict=True) == []


def test_a_branch_that_refuses_pushes_keeps_the_change(clone):
    project = clone("first")
    hook = Sandbox(project.root.parent / "remote.git") / "hooks/update"
    hook.write_text('#!/bin/sh\ntest "$1" != refs/heads/main\n')
    hook.chmod(0o755)
    assert project.work(HONEST, "--push", code=3)[-1]["reason"] == "push-refused"
    assert project.records() == []
    hook.unlink()
    project.work("exit 1", "--push", "--max-tasks", "1", code=3)
    assert project.states()[0] == "done"


def test_a_commit_that_was_taken_off_the_remote_is_not_pushed_again(clone):
    first, second = clone("first"), clone("second")
    first.write("leak", "").commit()
    first.git("push", "-q")
    second.git("push", "-q", "--force")
    for _ in range(2):
        assert first.work(HONEST, "--push", code=3)[-1]["reason"] == "diverged"
    first.git("pull", "-q", "--rebase")
    first.work(HONEST, "--push", "--max-tasks", "1", code=3)
    assert first.git("ls-tree", "origin/main", "leak") == ""


def test_a_relative_url_and_a_slow_pre_push_hook(clone):
    project = clone("first")
    project.git("remote", "set-url", "origin", "../remote.git")
    project.replace(CLAIMS, f"{CLAIMS}\ntimeout = 4", "plansync.toml")
    project.commit()
    project.git("push", "-q")
    project.write(".git/hooks/pre-push", "#!/bin/sh\nsleep 4.5\n")
    os.chmod(project / ".git/hooks/pre-push", 0o755)
    events = project.work(HONEST, "--push", "--max-tasks", "1", code=3)
    assert kinds(events) == ["started", "landed", "finished"]


def test_a_landing_that_a_killed_run_could_not_tell_is_told_by_the_next(clone):
    first, second = clone("first"), clone("second")
    runner = first.begin("sleep 300")
    assert "started" in runner.stdout.readline()
    runner.kill()
    runner.communicate()
    # This leaves what such a run leaves: a record on the branch that the board lacks.
    first.replace(CLAIMS, "", "plansync.toml")
    first.apply(1)
    first.git("checkout", "plansync.toml")
    first.commit()
    first.work(HONEST, "--max-tasks", "1", code=3)
    assert second.api().next(claim="other").task.id == "3"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def git_daemon(folder, port):
    program = os.path.join(Sandbox(folder).git("--exec-path").strip(), "git-daemon")
    options = ["--reuseaddr", "--export-all", "--enable=receive-pack", "--listen=127.0.0.1"]
    command = [program, *options, f"--port={port}", f"--base-path={folder}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
        try:
            wait_for(lambda: is_listening(port))
            yield
        finally:
            daemon.kill()


@pytest.mark.sweep
def test_eight_clones_share_a_plan_though_one_is_killed_and_the_server_stops(tmp_path):
    titles = [f"part{number}" for number in range(40)]
    seed = Workshop(tmp_path / "seed").set_up(*titles, settings=CLAIMS, check=None)
    seed.git("clone", "-q", "--bare", ".", tmp_path / "remote.git")
    remote = Sandbox(tmp_path / "remote.git")
    with socket.create_server(("127.0.0.1", 0)) as free:
        _, port = free.getsockname()
    calls = tmp_path / "calls"

    def agent(number):
        return f'echo "$PLANSYNC_TITLE {number}" >> {calls}; {HONEST}'

    def commits():
        return int(remote.git("rev-list", "--count", "main"))

    runners = []
    try:
        with git_daemon(tmp_path, port):
            for number in range(8):
                project = Workshop(tmp_path / f"clone{number}")
                project.git("clone", "-q", f"git://127.0.0.1:{port}/remote.git", ".")
                script = agent(number) if number else f"{agent(0)}; sleep 300"
                command = [*PLANSYNC, "work", "--push", "--command", script]
                with open(tmp_path / f"events{number}", "w") as events:
                    runners.append(subprocess.Popen(command, cwd=project.root, stdout=events))
            wait_for(lambda: commits() > 10 and " 0\n" in calls.read_text())
            runners[0].kill()
            # Its claim would last for half an hour.
            (title,) = re.findall(r"(\w+) 0\n", calls.read_text())
            Project.open(tmp_path / "clone0").release(title)
        time.sleep(2)
        with git_daemon(tmp_path, port):
            assert [runner.wait(600) for runner in runners] == [-9] + [0] * 7
    finally:
        for runner in runners:
            runner.kill()

    lines = [line.split() for line in calls.read_text().splitlines()]
    assert Counter(title for title, number in lines if number != "0") == Counter(titles)
    seed.git("pull", "-q", remote.root, "main")
    status = seed.api().status()
    assert (status.tasks_done, status.tasks_succeeded, status.tasks_executed) == (40, 40, 40)
    assert all((seed / title).exists() for title in titles)
    assert commits() == 41
