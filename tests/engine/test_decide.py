"""What a result means for its task: blockers, warnings, order and duplicates."""

import time

import pytest

from tests.support import box_plan, codes, result

NESTED = "- [ ] Task 1: Build\n  - [ ] Dig\n  - [x] Pour\n  - [ ] Roof\n"


def test_records_keep_their_order_when_the_clock_goes_back(project, monkeypatch):
    project.apply(1, "failure")
    project.apply(1)
    an_hour_ago = time.time_ns() - 3600 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: an_hour_ago)
    project.api().reopen("1")
    project.apply(1, "blocked")
    project.api().close("PLAN.md")
    project.api().reopen(plan="PLAN.md")
    assert [record["log_type"] for record in project.records()] == [
        "task-execution",
        "task-execution",
        "task-reopen",
        "task-execution",
        "plan-close",
        "plan-reopen",
    ]
    assert project.states()[0] == "blocked"
    assert project.api().check(strict=True) == []


def test_a_record_comes_after_those_of_other_worktrees_whatever_the_clock(repo, monkeypatch):
    repo.worktree("other").apply(1, "blocked")
    an_hour_ago = time.time_ns() - 3600 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: an_hour_ago)
    repo.api().reopen("1")
    assert repo.states()[0] == "ready"


def test_a_block_lifts_when_its_blocker_has_left_the_plan(project):
    project.apply(1, "blocked", blocked_by=["Task 4"])
    assert project.states()[0] == "blocked"
    project.write("PLAN.md", box_plan(3))
    assert project.states()[0] == "ready"


def test_a_block_stays_while_another_of_its_blockers_is_open(project):
    project.apply(1, "blocked", blocked_by=["Task 3", "Task 4"])
    project.write("PLAN.md", box_plan(3))
    assert project.states()[0] == "blocked"


def test_a_blocker_that_is_done_already_lifts_a_block_only_once(project):
    project.apply(2)
    outcomes = []
    for _ in range(3):
        (warning,) = project.apply(1, "blocked", blocked_by=["Task 2"]).warnings
        outcomes.append((warning.code, "once more" in warning.message, project.states()[0]))
    assert outcomes == [
        ("blocker-done", True, "ready"),
        ("blocker-done", False, "blocked"),
        ("blocker-done", False, "blocked"),
    ]


def test_another_blocker_that_is_done_lifts_it_once_more(project):
    project.write("docs/plans/other.md", "- [x] Build part 2\n")
    project.apply(2)
    project.apply(3)
    for blocker in ("Task 2", "Task 3", "docs/plans/other.md"):
        project.apply(1, "blocked", blocked_by=[blocker])
        assert project.states()[0] == "ready"


def test_an_open_blocker_is_waited_for_however_often_it_is_named(project):
    project.apply(2)
    for _ in range(2):
        receipt = project.apply(1, "blocked", blocked_by=["Task 2", "Task 3"])
        assert receipt.warnings == []
    project.apply(3)
    assert project.states()[0] == "ready"


@pytest.mark.parametrize("name", ["other", "other.md", " docs/plans/other.md "])
def test_a_plan_blocks_until_all_its_open_tasks_are_done(project, name):
    project.write("docs/plans/other.md", "- [ ] Dig\n- [ ] Sow\n")
    assert project.apply(1, "blocked", blocked_by=[name]).warnings == []
    project.apply("Sow")
    assert project.states()[0] == "blocked"
    project.apply("Dig")
    assert project.states()[0] == "ready"


@pytest.mark.parametrize("name", ["Task 1", "PLAN.md", "Nothing like it", "tasks.md"])
def test_a_blocker_must_be_one_other_task_or_plan(project, name):
    project.write("specs/a/tasks.md", "- [ ] Dig\n").write("specs/b/tasks.md", "- [ ] Sow\n")
    assert codes(project.apply(1, "blocked", blocked_by=[name]).warnings) == ["unknown-blocker"]
    assert "waits_for" not in project.records()[0]


def test_only_a_block_has_blockers(project):
    assert project.apply(1, "failure", blocked_by=["Nothing like it"]).warnings == []


def test_ticking_a_parent_warns_once_of_its_open_subtasks(empty):
    empty.write("PLAN.md", NESTED)
    assert empty.apply(1, "failure").warnings == []
    (warning,) = empty.apply(1).warnings
    assert warning.message == "The task has 2 open subtasks, left unticked."
    assert empty.apply(1, evidence="Again.").warnings == []


def test_a_headings_own_steps_are_no_open_subtasks(empty):
    empty.write("PLAN.md", "### Task 1: Build\n\n- [ ] Dig\n")
    assert empty.apply(1).warnings == []


def test_strict_mode_refuses_a_loose_match(project):
    receipt = project.api().apply(result("Task 1: Build part 1 quickly"), strict=True)
    assert codes(receipt.errors) == ["loose-match"]
    assert project.read() == box_plan(4)


def test_a_resend_is_known_by_its_id_after_its_task_has_left_the_plan(project):
    project.apply(4, result_id="r")
    project.write("PLAN.md", box_plan(3))
    receipt = project.apply(4, result_id="r")
    assert (receipt.outcome, receipt.task) == ("duplicate", None)


def test_another_worktrees_failure_is_a_duplicate_only_by_its_id_and_content(repo):
    other = repo.worktree("other")
    numbered = {"metadata": {"attempt": 1}}
    other.apply(1, "failure", result_id="r")
    other.apply(2, "failure", **numbered)
    other.apply(3, result_id="s")
    assert repo.apply(1, "failure", result_id="r").outcome == "duplicate"
    assert repo.apply(1, "failure", result_id="r", error="Other.").outcome == "recorded"
    assert repo.apply(2, "failure", **numbered).outcome == "recorded"
    assert repo.apply(3, result_id="s").outcome == "recorded"


def test_the_same_block_is_news_once_it_was_lifted(project):
    block = {"blocked_by": ["Task 2"], "metadata": {"attempt": 1}}
    project.apply(1, "blocked", **block)
    assert project.apply(1, "blocked", **block).outcome == "duplicate"
    project.apply(2)
    assert project.apply(1, "blocked", **block).outcome == "recorded"


def test_a_message_may_echo_a_failure_but_another_event_is_news(project):
    failure = result(1, "failure")
    api = project.api()
    api.apply(failure)
    assert api.apply(failure, delivery="first").outcome == "duplicate"
    api.reopen("1")
    assert api.apply(failure, delivery="first").outcome == "recorded"
    assert api.apply(failure, delivery="first").outcome == "duplicate"
    assert api.apply(failure, delivery="second").outcome == "recorded"
    api.reopen("1")
    assert api.apply(failure, delivery="second").outcome == "recorded"


def test_without_date_suffix_a_tick_has_no_date(project):
    project.write("plansync.toml", "date_suffix = false\n").apply(1)
    assert "- [x] Task 1: Build part 1\n" in project.read()
