"""The cases in fixtures/plans/follows.toml: first `follow` itself, then what a user sees of it."""

import pytest

from plansync.plans.follow import follow, is_done_in
from plansync.plans.parse import parse
from tests.cases import each_case
from tests.support import codes

each_edit = each_case("plans/follows.toml")


def plan_of(text):
    return parse("PLAN.md", text.encode())


def followed_line(case):
    return case.get("exactly") or case.get("loosely")


def identity_before(case):
    tasks = plan_of(case["before"]).tasks
    return next(task.identity for task in tasks if task.line + 1 == case["line"])


def apply_before_the_edit(project, case, status):
    project.write("PLAN.md", case["before"])
    task = next(task for task in project.api().tasks() if task.line == case["line"])
    assert project.apply(task.ref, status).outcome == "recorded"
    project.write("PLAN.md", case["after"])


def all_ticked(text):
    return text.replace("[ ]", "[x]")


@each_edit
def test_a_record_follows_exactly_loosely_or_not_at_all(case):
    followed = follow(plan_of(case["after"]), identity_before(case))
    if followed_line(case):
        assert followed.task.line + 1 == followed_line(case)
        assert followed.is_sure == ("exactly" in case)
    else:
        assert followed is None


@each_edit
def test_only_the_followed_task_can_be_done_for_a_record(case):
    identity = identity_before(case)
    assert not is_done_in(None, identity)
    assert not is_done_in(plan_of(case["after"]), identity)
    assert is_done_in(plan_of(all_ticked(case["after"])), identity) == bool(followed_line(case))


@each_edit
def test_a_failure_stays_with_the_followed_task(empty, case):
    apply_before_the_edit(empty, case, "failure")
    failing = [task for task in empty.api().tasks() if task.state == "failing"]
    line = followed_line(case) or case.get("in_doubt")
    if line:
        assert [task.line for task in failing] == [line]
        assert empty.apply(failing[0].ref, "failure").attempt == 2
    else:
        assert failing == []


@each_edit
def test_only_an_exact_follow_loses_or_restores_a_tick(empty, case):
    apply_before_the_edit(empty, case, "success")
    findings = empty.api().check()
    lost = [finding.line for finding in findings if finding.code == "lost-tick"]
    empty.api().sync(restore=True)
    restored = [task.line for task in empty.api().tasks() if task.done]

    expected = [case["exactly"]] if "exactly" in case else []
    assert lost == expected
    assert restored == expected


@each_edit
def test_only_an_exact_follow_makes_a_hand_tick_an_error(empty, case):
    apply_before_the_edit(empty, case, "failure")
    empty.write("PLAN.md", all_ticked(case["after"]))
    is_an_error = "tick-contradicts-record" in codes(empty.api().check())
    assert is_an_error == ("exactly" in case)


@pytest.mark.parametrize("twin", ["0/2", "3/2"])
def test_an_impossible_position_in_a_record_names_no_twin(twin):
    plan = plan_of("- [ ] Test\n- [ ] Test\n")
    assert follow(plan, plan.tasks[0].identity._replace(twin=twin)) is None
