import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from plansync import Busy
from tests.support import GITHUB_KEY, NOW, Sandbox, codes


def at(minutes):
    return f"2026-03-04T{10 + minutes // 60}:{minutes % 60:02}:00+00:00"


def claimed(project, minutes=0, name="worker"):
    answer = project.api(at(minutes)).next(claim=name)
    return answer.task.id if answer.task else answer.reason


def remote_of(project):
    return Sandbox(project.root.parent / "remote.git")


def shard_refs(project):
    return remote_of(project).git("for-each-ref", "--format=%(refname)", "refs/plansync").split()


def board(project):
    """All shards as one."""
    texts = [remote_of(project).git("show", f"{ref}:board.json") for ref in shard_refs(project)]
    shards = list(map(json.loads, texts))
    parts = {
        part: [each for shard in shards for each in shard[part]] for part in ("claims", "records")
    }
    return shards[0] | parts


def put_on_the_board(project, text):
    """As the only shard, where 0.2.0 kept everything."""
    refs = shard_refs(project)
    for ref in refs:
        remote_of(project).git("update-ref", "-d", ref)
    script = f"""blob=$(git hash-object -w --stdin)
        tree=$(printf '100644 blob %s\\tboard.json\\n' $blob | git mktree)
        git update-ref {refs[0].rpartition("/")[0]}/board $(git commit-tree -m x $tree)"""
    subprocess.run(
        ["sh", "-c", script], cwd=remote_of(project).root, input=text.encode(), check=True
    )


def hook(project, path, script):
    os.chmod(project.write(path, f"#!/bin/sh\n{script}\n") / path, 0o755)


@pytest.mark.posix
def test_one_name_on_two_machines_is_two_executors(clone):
    first, second = clone("first"), clone("second")
    hook(first, ".git/hooks/pre-push", "exit 1")
    branches = first.git("for-each-ref", "refs/heads", "refs/remotes")
    assert [claimed(first), claimed(second), claimed(first)] == ["1", "2", "1"]
    assert "held by worker on " in second.api().status().attention[0].reason
    assert first.git("for-each-ref", "refs/heads", "refs/remotes") == branches


@pytest.mark.posix
def test_a_claim_takes_two_round_trips_and_reading_takes_none(clone, monkeypatch, tmp_path):
    project = clone("first")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    claimed(project)
    assert project.api(at(7)).status().remote.age_seconds == 420
    assert "last seen" in project.run("tasks")
    trace = (tmp_path / "trace").read_text()
    assert [trace.count(f"built-in: git {verb} ") for verb in ("fetch", "push")] == [1, 1]


def test_without_the_setting_nothing_is_sent(clone):
    project = clone("first").write("plansync.toml", "")
    claimed(project)
    project.apply(1)
    assert shard_refs(project) == []


def test_claims_expire_but_not_because_a_clock_is_a_little_off(clone):
    first, second = clone("first"), clone("second")
    claimed(first)
    assert claimed(second, minutes=33, name="a") == "2"
    assert claimed(second, minutes=36, name="b") == "1"

    first.apply(1, "failure", at=at(37))  # The old holder's failure does not free the task.
    assert claimed(first, minutes=38) == "3"


def test_attempts_blocks_and_answers_cross_machines_without_secrets(clone):
    first, second = clone("first"), clone("second")
    first.apply(1, "failure", error=f"Bad {GITHUB_KEY} " + "x" * 9000)
    first.apply(2, "blocked", error="Which key?")
    assert GITHUB_KEY not in json.dumps(board(first))
    assert len(json.dumps(board(first))) < 6000
    assert second.json("next", "--fetch")["task"]["attempt"] == 2
    assert second.states()[1] == "blocked"
    second.api().reopen("2", note="The blue one.")
    assert first.api().next(claim="a", task="2").task.notes[0].note == "The blue one."


def test_finished_work_frees_nothing_until_it_is_merged_and_is_then_pruned(clone):
    first = clone("first")
    first.replace("part 2", "part 2 (after Task 1)")
    first.commit()
    first.git("push", "-q")
    second = clone("second")
    claimed(first)
    first.apply(1)
    assert len(first.api().status().remote.unmerged) == 1
    assert claimed(second) == "3"
    assert "finished in the clone " in second.run("status")

    first.commit()
    first.git("push", "-q")
    assert claimed(second, name="other") == "4"
    assert board(second)["records"] == []
    assert "default branch of origin" in second.api().next(task="1").message
    second.git("pull", "-q")
    assert claimed(second, name="third") == "2"


def test_a_stale_clone_honours_records_that_were_archived(clone):
    first, stale = clone("first"), clone("stale")
    first.apply(1, at="2026-01-01T10:00:00+00:00")
    first.api().archive()
    first.commit()
    first.git("push", "-q")
    assert claimed(stale) == "2"
    assert board(stale)["records"] == []


@pytest.mark.parametrize("releaser", ["first", "second"])
def test_any_clone_can_release_finished_work(clone, releaser):
    clones = {name: clone(name) for name in ("first", "second")}
    clones["first"].apply(1)
    assert clones[releaser].api().release("1").message.startswith("Released")
    assert claimed(clones["second"]) == "1"


def test_a_result_is_recorded_while_the_remote_is_away_and_told_later(clone):
    first, second = clone("first"), clone("second")
    url = first.git("remote", "get-url", "origin").strip()
    first.git("remote", "set-url", "origin", url + "-gone")
    receipt = first.apply(1)
    assert (receipt.outcome, codes(receipt.warnings)) == ("recorded", ["not-told"])
    assert "does not appear to be a git repository" in first.run("next", "--claim", "a", code=75)
    assert first.api().status().remote.untold == 1
    assert "claimed" not in first.states()

    first.git("remote", "set-url", "origin", url)
    first.api().sync()
    assert claimed(second) == "2"


@pytest.mark.posix
def test_a_remote_that_refuses_or_hangs_is_named(clone):
    project = clone("first")
    project.replace('"origin"', '"origin"\ntimeout = 1', "plansync.toml")
    hook(remote_of(project), "hooks/pre-receive", "echo Only branches here; exit 1")
    with pytest.raises(Busy, match="Only branches here"):
        claimed(project)
    project.git("config", "remote.origin.uploadpack", "sleep 300; true")
    with pytest.raises(Busy, match="did not answer within 1 s"):
        claimed(project)
    assert "claimed" not in project.states()


def test_a_remote_that_asks_for_a_password_gets_no_prompt(clone, monkeypatch):
    class AsksForAPassword(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), AsksForAPassword) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project = clone("first")
        project.git("remote", "set-url", "origin", f"http://127.0.0.1:{server.server_port}/x")
        assert "Username" in project.run("next", "--claim", "a", code=75)
        server.shutdown()


def each_spoiled(value):
    """Copies of `value`, each with one part replaced by something that does not belong there."""
    yield from (None, -1, 10**30, "../\x1b[2J", [[]], {"a": 1})
    if isinstance(value, dict):
        for key in value:
            yield from (value | {key: spoiled} for spoiled in each_spoiled(value[key]))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from ([*value[:index], s, *value[index + 1 :]] for s in each_spoiled(item))


@pytest.mark.posix
def test_whatever_is_on_the_board_is_only_input(clone):
    first, second = clone("first"), clone("second")
    first.apply(2, "blocked", blocked_by=["Task 3"])
    claimed(first)
    good = board(first)
    spoiled = {part: list(each_spoiled(good[part][0])) for part in ("claims", "records")}
    for text in (json.dumps(good | spoiled), "{", "[]"):
        put_on_the_board(first, text)
        assert "\x1b" not in second.run("status", "--fetch") + second.run("next", "--claim", "b")
        assert second.apply(4, "blocked").outcome == "recorded"
    assert second.records()[-1]["sequence"] < 10**17

    put_on_the_board(first, json.dumps(good | {"format": 3}))
    assert "newer plansync" in second.run("next", "--claim", "b", code=75)
    assert second.apply(4).outcome == "recorded"


@pytest.mark.posix
def test_the_claims_that_the_last_release_left_hold_until_they_are_answered(clone):
    first, second = clone("first"), clone("second")
    claimed(first)
    stored = board(first)
    del stored["claims"][0]["top"]
    put_on_the_board(first, json.dumps(stored | {"format": 1}))

    assert second.api().next(claim="b").task.id == "2"
    assert (
        remote_of(first)
        .git("show", f"{shard_refs(first)[-1]}:board.json")
        .startswith('{"format":2')
    )
    first.apply(1)
    assert [claim["executor"] for claim in board(first)["claims"]] == ["b"]


@pytest.mark.posix
def test_a_renewal_does_not_wait_for_other_tasks_claims(clone):
    first, second = clone("first"), clone("second")
    first.api().next(claim="a")
    second.api().next(claim="b")
    later = NOW.replace("10:00:00", "10:10:00")
    before = set(remote_of(first).git("for-each-ref", "refs/plansync").splitlines())
    first.api(at=later).next(claim="a")
    after_one = set(remote_of(first).git("for-each-ref", "refs/plansync").splitlines())
    second.api(at=later).next(claim="b")
    after_both = set(remote_of(first).git("for-each-ref", "refs/plansync").splitlines())

    assert len(after_one - before) == len(after_both - after_one) == 1
    assert after_one - before <= after_both
