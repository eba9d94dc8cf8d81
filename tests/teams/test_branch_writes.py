import random

import pytest

from tests.support import DATED, NOW, box_plan, codes, result

LATER = "2026-03-09T10:00:00+00:00"


def merge(project, branch):
    project.git("merge", "-q", "--no-ff", "--no-edit", branch)


def merged_and_settled(project, branch):
    """Returns the merge commit."""
    merge(project, branch)
    commit = project.git("rev-parse", "HEAD").strip()
    project.api(LATER).sync()
    assert project.api(LATER).check() == []
    project.commit()
    return commit


def changes(project):
    return project.git("status", "--porcelain", "-uall").splitlines()


def test_a_branch_writes_one_record_and_its_task_counts_as_done(team):
    team.replace("Build part 2", "Build part 2 (after Task 1)")
    team.commit()
    team.git("checkout", "-qb", "work")
    receipt = team.apply(1)
    assert changes(team) == [f"?? {receipt.record}"]
    assert (receipt.tick_due, receipt.task.done, receipt.next.id) == (True, True, "2")
    assert (team.api().status().tasks_done, team.api().status().ticks_due) == (1, 1)
    assert team.apply(1).outcome == "duplicate"
    assert team.api().sync().changed == []
    team.git("add", "-A")
    for options in ({}, {"staged": True}, {"since": "main"}):
        assert team.api().check(strict=True, **options) == []


def test_ticks_mode_writes_the_plan_and_one_record(team):
    team.write("plansync.toml", 'branch_writes = "ticks"\n').commit()
    team.git("checkout", "-q", "--detach")
    receipt = team.apply(1)
    assert changes(team) == [" M PLAN.md", f"?? {receipt.record}"]
    assert team.api().check(strict=True) == []


@pytest.mark.posix
@pytest.mark.parametrize(
    ("setup", "branch", "writes_all"),
    [
        ("git branch -m master", "master", True),
        ("git branch master; git pack-refs --all", "master", False),
        ("git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk", "trunk", True),
        ("git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk", "main", False),
        ("echo 'default_branch = \"dev\"' >> plansync.toml", "dev", True),
    ],
)
def test_which_branch_is_the_default(team, setup, branch, writes_all):
    team.shell(setup)
    team.git("checkout", "-qB", branch)
    assert ("STATE.md" in team.apply(1).changed) == writes_all


def test_the_next_write_on_the_default_branch_settles_but_a_claim_or_a_refusal_does_not(team):
    with team.branch("work"):
        team.apply(1)
    merge(team, "work")
    assert team.api().next(claim="a").task.id == "2"
    assert changes(team) == []
    assert team.apply(99).outcome == "rejected"
    assert "[x]" not in team.read()

    team.apply(2, at=LATER)
    assert f"Build part 1{DATED}" in team.read()
    assert "2/4" in team.read("STATE.md")
    assert "plansync:data" not in team.read("STATE.md")
    success, *later = team.records()
    (settlement,) = [record for record in later if "settles" in record]
    assert [entry["record"] for entry in settlement["settles"]] == [success["id"]]
    assert "Due ticks: 1 made" in team.run("log")
    assert [row.key for row in team.api().metrics("plan")] == ["plan"]


def test_a_settled_tick_can_be_lost(team):
    with team.branch("work"):
        team.apply(1)
    merged_and_settled(team, "work")
    team.write("PLAN.md", box_plan(4))
    assert codes(team.api().check()) == ["lost-tick"]


def test_a_persons_decisions_wait_too_and_an_added_task_does_not(team):
    team.apply(3)
    team.commit()
    with team.branch("work"):
        api = team.api()
        api.done("1")
        api.skip("2", note="Not needed")
        api.reopen("3")
        api.add("Paint it")
        assert team.read().count("[x]") == 1
        assert team.states() == ["done", "skipped", "ready", "ready", "ready"]
        assert api.check(strict=True) == []
    merged_and_settled(team, "work")
    assert "(skipped 2026-03-04: Not needed)" in team.read()
    assert team.states() == ["done", "skipped", "ready", "ready", "ready"]
    assert team.api().check(strict=True) == []


def test_a_due_reopen_does_not_undo_a_later_success(team):
    team.apply(1)
    team.commit()
    with team.branch("work"):
        team.api().reopen("1")
    team.api().reopen("1")
    team.apply(1, evidence="Built it again.")
    team.commit()
    merged_and_settled(team, "work")
    assert team.states()[0] == "done"


@pytest.mark.posix
def test_a_due_tick_follows_a_plan_that_is_moved_and_leaves_new_steps_open(team):
    team.write("PLAN.md", "# Plan\n\n### Task 1: Build\n- [ ] Saw\n\n### Task 2: Ship\n").commit()
    with team.branch("work"):
        team.apply(1)
    team.replace("- [ ] Saw\n", "- [ ] Saw\n- [ ] Sand\n")
    team.shell("mkdir -p docs/plans; git mv PLAN.md docs/plans/shed.md")
    team.commit()
    merged_and_settled(team, "work")
    assert f"- [x] Saw{DATED}\n- [ ] Sand\n" in team.read("docs/plans/shed.md")


@pytest.mark.parametrize("line", ["- [ ] Task 1: Build part 1 of the roof\n", ""])
def test_a_due_tick_without_its_task_is_reported_until_someone_decides(team, line):
    with team.branch("work"):
        team.apply(1)
    team.replace("- [ ] Task 1: Build part 1\n", line)
    team.commit()
    merge(team, "work")
    for _ in range(2):
        assert codes(team.api().sync().warnings) == ["due-tick-stranded"]
    assert "due-tick-stranded" in codes(team.api().status().warnings)
    assert "due-tick-stranded" in codes(team.api().check())
    assert "[x]" not in team.read()
    if line:
        team.api().done("1")
    team.api().sync(drop_due=not line)
    assert team.api().status().warnings == []


@pytest.mark.parametrize("decide", ["apply", "skip", "reopen"])
def test_a_reverted_pull_request_is_taken_back_and_can_return(team, decide):
    if decide == "reopen":
        team.apply(1)
        team.commit()
    before = team.read()
    with team.branch("work"):
        getattr(team.api(), decide)(result(1) if decide == "apply" else "1")
    commit = merged_and_settled(team, "work")
    after = team.read()

    team.git("checkout", "-qb", "undo")
    team.git("revert", "--no-edit", "-m", "1", commit)
    assert team.api().check(since="main", strict=True) == []
    team.git("checkout", "-q", "main")
    merged_and_settled(team, "undo")
    assert team.read() == before != after

    team.git("revert", "--no-edit", "undo")
    team.api().sync()
    assert team.read() == after


def test_a_revert_whose_task_was_rewritten_is_reported(team):
    with team.branch("work"):
        team.apply(1)
    commit = merged_and_settled(team, "work")
    team.replace("Build part 1", "Let users sign in")
    team.commit()
    team.git("revert", "--no-edit", "-m", "1", commit)
    assert codes(team.api().sync().warnings) == ["reverted-task-gone"]


def test_companions_are_written_on_the_default_branch(team):
    team.write("plansync.toml", 'branch_writes = "records"\ncompanions = true\n')
    team.write(
        "conductor/tracks.md", "- [ ] **Track: Shed**\n  *Link: [./tracks/shed/](./tracks/shed/)*\n"
    )
    team.write("conductor/tracks/shed/plan.md", "- [ ] Task: Raise the roof\n").commit()
    with team.branch("work"):
        assert len(team.apply("Raise the roof").changed) == 1
    merged_and_settled(team, "work")
    assert team.read("conductor/tracks.md").startswith("- [x]")


def test_a_branch_with_a_record_of_an_archived_day_merges(team):
    old_day = "2026-01-01T10:00:00+00:00"
    team.apply(1, at=old_day)
    team.commit()
    with team.branch("work"):
        team.apply(2, at=old_day)
        assert team.api().archive().days == []
    team.api().archive()
    team.apply(3)
    team.commit()
    assert team.api().status().archive_due == []
    merged_and_settled(team, "work")
    assert team.api().status().tasks_succeeded == 3
    assert team.api().archive().days == ["2026-01-01"]


@pytest.mark.posix
def test_twenty_branches_merge_in_any_order_and_by_any_method(team):
    chance = random.Random(17)
    team.write("PLAN.md", box_plan(20)).commit()
    days = {task: f"2026-03-{chance.randint(1, 3):02}" for task in range(1, 21)}
    failures = chance.sample(sorted(days), 6)
    for task, day in days.items():
        with team.branch(f"pr{task}"):
            if task in failures:
                team.apply(task, "failure", at=day + NOW[10:])
            team.apply(task, at=day + NOW[10:])

    for task in chance.sample(sorted(days), 20):
        team.shell(
            chance.choice(
                [
                    f"git merge --no-ff --no-edit pr{task}",
                    f"git merge --squash pr{task} && git commit -m Squash",
                    f"git rebase main pr{task} && git checkout -B main",
                ]
            )
        )
        if chance.random() < 0.4:
            team.api().sync()
            team.commit()
    team.api().sync()

    for task, day in days.items():
        assert f"- [x] Task {task}: Build part {task} (completed {day})\n" in team.read()
    assert "Tasks done: 20/20" in team.read("STATE.md")
    assert "Results: 26 (20 succeeded, 6 failed, 0 blocked)" in team.read("STATE.md")
    assert team.api().check(strict=True) == []
