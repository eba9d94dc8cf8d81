"""A project that the release wrote opens whole."""

import shutil

import pytest

from tests.release.fixture import assert_same_answer, pinned, restored

ANSWERS = pinned("answers/waiting")


@pytest.fixture(scope="module")
def only_read(tmp_path_factory):
    return restored(tmp_path_factory.mktemp("only-read"))


@pytest.mark.parametrize("question", ANSWERS)
def test_the_answer_of_the_release_is_still_given(only_read, question):
    assert_same_answer(only_read, question, ANSWERS[question])


@pytest.mark.parametrize("scene", ["killed-before-tick", "killed-after-tick"])
def test_an_unfinished_transaction_reads_as_it_did(tmp_path, scene):
    project = restored(tmp_path, scene)
    for question, answer in pinned(f"answers/{scene}").items():
        assert_same_answer(project, question, answer)


def test_the_records_alone_give_the_same_answers(released):
    shutil.rmtree(released / ".plansync/cache")
    shutil.rmtree(released / "logs/summary")
    for question in ("tasks", "metrics --level task", "log"):
        assert_same_answer(released, question, ANSWERS[question])


def test_the_page_shows_archived_merged_and_linked_history(only_read):
    page = only_read.api().html()
    assert "The list is empty." in page
    assert "Halves are wrong." in page
    assert "Thirds are wrong." in page
    assert "feedback-2026-03-03-1300.md" in page


def test_the_fixture_holds_every_type_of_record(only_read):
    assert {record["log_type"] for record in only_read.records()} == {
        "task-execution",
        "task-reopen",
        "plan-close",
        "plan-reopen",
        "step-response",
        "workflow-execution",
    }
