import json
import os
import re
import subprocess
from collections import Counter

import portalocker
import pytest

from plansync import StorageError
from tests.support import REPOSITORY, box_plan
from tests.work.support import wait_for


def claim(project, name, **options):
    return project.api(**options).next(claim=name).task.id


def test_claims_are_exclusive_renewed_and_expire(project):
    assert [claim(project, name) for name in "aba"] == ["1", "2", "1"]
    assert claim(project, "a", at="2026-03-04T10:20:00Z") == "1"
    assert claim(project, "c", at="2026-03-04T10:31:00Z") == "2"


@pytest.mark.parametrize("end", [lambda p: p.api().release("1"), lambda p: p.apply(1, "failure")])
def test_a_release_or_a_result_ends_a_claim(project, end):
    claim(project, "a")
    end(project)
    assert claim(project, "b") == "1"


def test_parallel_claims_across_worktrees_never_overlap(empty):
    empty.write("PLAN.md", box_plan(12)).start_repository()
    trees = [empty, empty.worktree("second")]
    processes = [trees[n % 2].start("next", "--claim", f"w{n}", "--json") for n in range(12)]
    assert len({json.loads(process.communicate()[0])["task"]["id"] for process in processes}) == 12


def test_worktrees_share_attempts_and_feedback(repo):
    other = repo.worktree("other")
    other.apply(1, "failure", error="Seen over there")
    assert repo.api().next().task.failures[0].error == "Seen over there"
    assert repo.apply(1, "failure").attempt == 2


@pytest.mark.parametrize("ending", ["merge", "release", "reopen", "removal"])
def test_a_task_finished_in_another_worktree_waits(empty, ending):
    empty.write("PLAN.md", "- [ ] T001 A\n- [ ] T002 B (depends on T001)\n").start_repository()
    other = empty.worktree("other")
    other.apply("T001")
    other.commit()
    answer = empty.api().next()
    assert (answer.reason, str(other.root) in answer.message) == ("waiting", True)
    {
        "merge": lambda: empty.git("merge", "other"),
        "release": lambda: empty.api().release("T001"),
        "reopen": lambda: empty.api().reopen("T001"),
        "removal": lambda: empty.git("worktree", "remove", other.root),
    }[ending]()
    assert empty.api().next().task.id == ("T002" if ending == "merge" else "T001")


# Every tenth task fails once, 15 is blocked by 40, 21 always fails, and 32 is blocked for good.
EXECUTOR = r"""
executor() {
  read -r task
  id=${task#*\"id\": \"}; id=${id%%\"*}
  echo "$id" >> started
  case "$id=$task" in
    21=* | *0=*'"attempt": 1, "failures": []'*) status='failure, error: Red' ;;
    32=*) status='blocked, error: No access' ;;
    15=*) mkdir once 2>/dev/null && status='blocked, blocked_by: ["40"]' || status=success ;;
    *) status=success ;;
  esac
  echo "{task: $id, status: $status}"
}
"""


@pytest.mark.sweep
@pytest.mark.posix
def test_eight_workers_drain_a_plan_with_the_loop_from_the_docs(empty):
    loop = re.search(
        r"```sh\n(while .*?)```", (REPOSITORY / "docs/results.md").read_text("utf-8"), re.S
    )[1]
    assert loop.count("\n") == 5
    empty.write("PLAN.md", box_plan(50))
    workers = [
        subprocess.Popen(
            ["sh", "-c", f"WORKER=w{n}\n{EXECUTOR}{loop}"], cwd=empty.root, stdout=subprocess.PIPE
        )
        for n in range(8)
    ]
    endings = [
        json.loads(worker.communicate(timeout=900)[0].splitlines()[-1]) for worker in workers
    ]
    assert [ending["reason"] for ending in endings] == ["stuck"] * 8
    starts = {n: 2 if n % 10 == 0 or n == 15 else 3 if n == 21 else 1 for n in range(1, 51)}
    assert Counter(map(int, empty.read("started").split())) == starts
    assert Counter(empty.states()) == {"done": 48, "escalated": 1, "blocked": 1}
    assert len(empty.records()) == sum(starts.values())


def test_only_a_release_and_not_a_failure_frees_a_task_finished_elsewhere(repo):
    repo.worktree("other").apply(1)
    repo.apply(1, "failure")
    assert claim(repo, "a") == "2"
    repo.api().release("1")
    for name, blocker in ("b3", "c4"):
        assert claim(repo, name) == "1"
        repo.apply(1, "blocked", blocked_by=[blocker])
        repo.apply(blocker)


def test_a_failure_resent_in_another_worktree_counts_once(repo):
    repo.worktree("other").apply(1, "failure", result_id="r")
    assert repo.apply(1, "failure", result_id="r").outcome == "duplicate"


def claim_in_a_sandbox(project, name):
    """As Codex's sandbox does, which leaves all but git's folder writable."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "access", lambda path, mode: not os.fspath(path).endswith(".git"))
        return project.api().next(claim=name).task.id


def test_claims_from_inside_and_outside_a_sandbox_exclude_each_other(repo):
    assert repo.api().next(claim="a").task.id == "1"
    assert claim_in_a_sandbox(repo, "b") == "2"
    assert repo.api().next(claim="c").task.id == "3"
    assert claim_in_a_sandbox(repo, "d") == "4"


def test_a_sandbox_that_other_worktrees_cannot_hear_from_claims_nothing(repo):
    repo.worktree("other")
    with pytest.raises(StorageError, match="read-only"):
        claim_in_a_sandbox(repo, "a")


def test_a_waiter_outlasts_a_lock_that_stays_taken_and_then_notices_a_change(empty):
    empty.write("PLAN.md", "- [ ] Task 1: Build\n- [ ] Task 2: Ship (after Task 1)\n")
    empty.api().next(claim="a")
    with portalocker.Lock(empty / ".plansync/lock"):
        waiter = empty.start("next", "--claim", "b", "--wait", "60", "--lock-timeout", "0")
        wait_for((empty / ".plansync/cache/waiting").exists)
    empty.apply(1)
    stdout, _ = waiter.communicate(timeout=60)
    assert "Task 2: Ship" in stdout
