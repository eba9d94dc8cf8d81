"""Git's ways of discarding and replaying work lose no failure and no reopening."""

import pytest

from tests.lifetimes.support import (
    assert_no_tick_to_restore,
    errors,
    escalate,
    findings,
    record,
    state,
    ticked,
)

TASK = "Dig the beds"


def discard_everything(project):
    project.git("reset", "--hard")
    project.git("clean", "-fd")


def test_a_retry_loop_that_discards_its_work_still_ends(garden):
    answers = []
    for _ in range(3):
        receipt = record(garden, TASK, "failure")
        answers.append((receipt.attempt, receipt.route))
        discard_everything(garden)
    assert answers == [(1, "retry"), (2, "retry"), (3, "escalate")]
    assert state(garden, TASK) == "escalated"


def test_feedback_survives(garden):
    record(garden, TASK, "failure", error="The ground is frozen.")
    discard_everything(garden)
    task = garden.api().next().task
    assert task.attempt == 2
    assert [failure.error for failure in task.failures] == ["The ground is frozen."]


def test_a_committed_failure_counts_once(garden):
    record(garden, TASK, "failure")
    garden.commit()
    record(garden, TASK, "failure", error="Still frozen.")
    discard_everything(garden)
    assert garden.api().next().task.attempt == 3


def test_a_discarded_success_is_open_again(garden):
    record(garden, TASK)
    discard_everything(garden)
    assert garden.api().next().task.title == TASK
    assert findings(garden) == []
    assert_no_tick_to_restore(garden)
    record(garden, TASK)
    assert ticked(garden) == [TASK]


def test_reopen_clears_failures_that_were_discarded(garden):
    escalate(garden, TASK)
    discard_everything(garden)
    garden.api().reopen(TASK)
    assert record(garden, TASK, "failure").attempt == 1


@pytest.mark.parametrize("command", ["rebase", "merge"])
@pytest.mark.parametrize("order", [("reopens", "finishes"), ("finishes", "reopens")], ids="-".join)
def test_a_reopening_is_not_lost_in_silence(garden, order, command):
    with garden.branch("finishes"):
        record(garden, TASK, evidence="Dug with a fork.")
    with garden.branch("reopens"):
        record(garden, TASK, evidence="Dug with a spade.", at="2026-03-04T11:00:00+00:00")
        garden.commit()
        garden.api("2026-03-04T12:00:00+00:00").reopen(TASK)
    ours, theirs = order

    garden.git("checkout", "-q", ours)
    garden.git("-c", "core.editor=true", command, theirs)

    is_open = ticked(garden) == []
    assert is_open or "lost-reopen" in findings(garden)
    garden.api().sync(restore=True)
    assert ticked(garden) == []
    assert errors(garden) == []


def test_a_success_after_a_reopening_stands(garden):
    record(garden, TASK)
    garden.api().reopen(TASK)
    record(garden, TASK, evidence="Dug deeper.")
    assert findings(garden) == []
    garden.api().sync(restore=True)
    assert ticked(garden) == [TASK]
