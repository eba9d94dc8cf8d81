"""A queued result waits for its own branch, and a damaged one stops nothing."""

import json

import portalocker
import pytest

from tests.lifetimes.support import KITCHEN, SHARED, checklist, record, ticked
from tests.support import codes, result


def queue(project, task):
    """Returns the path of the entry."""
    project.api().sync()
    with portalocker.Lock(project / ".plansync/lock"):
        receipt = project.api(lock_timeout=0).apply(result(task))
    assert receipt.outcome == "queued"
    return receipt.kept


def test_a_queued_result_waits_for_its_branch(garden):
    garden.git("checkout", "-q", "-b", "digging")
    queue(garden, "Dig the beds")
    garden.git("checkout", "-q", "main")

    record(garden, "Sow the beans")
    garden.api().sync()
    assert ticked(garden) == ["Sow the beans"]
    assert len(garden.records()) == 1

    garden.commit()
    garden.git("checkout", "-q", "digging")
    garden.api().sync()
    assert ticked(garden) == ["Dig the beds"]
    assert garden.api().status().warnings == []


def test_status_lists_a_result_that_waits_for_another_branch(garden):
    garden.git("checkout", "-q", "-b", "digging")
    queue(garden, "Dig the beds")
    garden.git("checkout", "-q", "main")
    (warning,) = garden.api().status().warnings
    assert "Dig the beds" in warning.message
    assert "digging" in warning.message


def test_a_new_commit_on_its_branch_does_not_hold_a_result_back(garden):
    queue(garden, "Dig the beds")
    garden.write("notes.txt", "Buy twine.\n").commit()
    garden.api().sync()
    assert ticked(garden) == ["Dig the beds"]


def test_a_queued_result_ticks_nothing_in_a_plan_that_replaced_its_own(garden):
    queue(garden, SHARED)
    garden.write("PLAN.md", checklist(KITCHEN, "Kitchen"))
    garden.api().sync()
    assert ticked(garden) == []
    assert len(garden.api().log(rejected=True)) == 1


def with_field(name, value):
    return lambda text: json.dumps(json.loads(text) | {name: value})


DAMAGE = {
    "empty": lambda text: "",
    "cut short": lambda text: text[: len(text) // 2],
    "not text": lambda text: b"\xff\xfe\x00",
    "a list": lambda text: "[]",
    "no fields": lambda text: "{}",
    "unknown status": lambda text: text.replace("success", "sucxess"),
    "no result": with_field("result", None),
    "result of another shape": with_field("result", [[1], [2]]),
    "branch of another type": with_field("branch", 7),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_is_set_aside_with_a_warning(project, damage):
    path = queue(project, 1)
    project.write(path, damage(project.read(path)))
    assert project.api().status().tasks_done == 0

    receipt = record(project, 2)

    assert "damaged" in receipt.warnings[0].message
    assert ticked(project) == ["Build part 2"]
    assert len(project.api().log(rejected=True)) == 1
    assert codes(record(project, 3).warnings) == []


def test_a_damaged_entry_does_not_hold_up_the_one_behind_it(project):
    queue(project, 1)
    project.write(".plansync/queue/0-damaged.json", '{"format": 1, "result": [3]}')
    assert "damaged" in project.run("sync")
    assert ticked(project) == ["Build part 1"]
