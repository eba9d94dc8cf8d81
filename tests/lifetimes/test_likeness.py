"""Tables for the rules that compare two titles, and two plans."""

import pytest

from plansync.plans import rewording
from plansync.plans.parse import parse
from plansync.plans.sketch import Relation, compare, sketch_of
from tests.lifetimes.support import GARDEN, KITCHEN, SHARED, checklist


@pytest.mark.parametrize(
    ("given", "title", "expected"),
    [
        ("Paint the fence (part 1 of 3)", "Paint the fence", True),
        ("Paint the fence, 50%", "Paint the fence", True),
        ("Start to paint the fence", "Paint the fence", True),
        ("Do not paint the fence", "Paint the fence", True),
        ("Couldn’t paint the fence", "Paint the fence", True),
        ("Lock the gate", "Do not lock the gate", True),
        ("Paint the fence", "Paint the fence", False),
        ("Paint the fence green", "Paint the fence", False),
        ("Paint the partition", "Paint partition", False),
        ("Order the spare part today", "Order the spare part", False),
        ("Do not lock the back gate", "Do not lock the gate", False),
    ],
)
def test_means_less(given, title, expected):
    assert rewording.means_less(given, title) is expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Paint the fence", "Paint the old fence", True),
        ("Paint the fnece", "Paint the fence", True),
        ("Paint the fence", "Do not paint the fence", False),
        ("Paint the fence", "Paint half the fence", False),
        ("Paint the fence", "Paint the shed", False),
        ("Paint the garden fence", "Paint the garden railing", True),
        ("Order seeds for beans", "Order seeds for pumpkins", False),
        ("Lock the gate", "Unlock the gate", False),
        ("Plant bean row 1", "Plant bean row 2", False),
        ("Paint the fence", "Sell the mower", False),
    ],
)
def test_is_light_rewording(old, new, expected):
    assert rewording.is_light_rewording(old, new) is expected
    assert rewording.is_light_rewording(new, old) is expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Paint the fence", "Paint the old fence", True),
        ("Paint the old garden fence", "Stain the old garden fence", True),
        ("Plant bean row 1", "Plant bean row 2", False),
        ("Go to the shed", "Talk to the neighbour", False),
    ],
)
def test_are_similar(old, new, expected):
    assert rewording.are_similar(old, new) is expected
    assert rewording.are_similar(new, old) is expected


@pytest.mark.parametrize("remark", [" - see map", " (see map)", ": see map", " @bo", " ✅"])
def test_a_remark_can_be_taken_off(remark):
    assert "Dig the beds" in rewording.without_remarks(f"Dig the beds{remark}")


@pytest.mark.parametrize("title", ["Dig the beds", "Re-dig Bo's beds", "Run `make beds`"])
def test_plain_words_are_no_remark(title):
    assert list(rewording.without_remarks(title)) == []


def plan(titles, heading="Garden"):
    return parse("PLAN.md", checklist(titles, heading).encode())


def rows(start, stop):
    return [f"Plant row {number}" for number in range(start, stop)]


COMPARISONS = {
    "unchanged": (GARDEN, GARDEN, "Garden", Relation.SAME),
    "reordered": (GARDEN, GARDEN[::-1], "Garden", Relation.SAME),
    "grown": (GARDEN, GARDEN + rows(0, 20), "Garden", Relation.SAME),
    "shrunk to one task": (GARDEN, GARDEN[:1], "Garden", Relation.SAME),
    "half remain": (GARDEN, GARDEN[:2] + KITCHEN[:2], "Garden", Relation.SAME),
    "one shared title": (GARDEN, KITCHEN, "Garden", Relation.DIFFERENT),
    "no shared title": (GARDEN, KITCHEN[:3], "Garden", Relation.DIFFERENT),
    "new heading": (GARDEN, GARDEN, "Allotment", Relation.DOUBTFUL),
    "new heading and tasks": (GARDEN, KITCHEN, "Kitchen", Relation.DIFFERENT),
    "one of two": (["Dig", SHARED], ["Cook", SHARED], "Garden", Relation.DOUBTFUL),
    "large, most remain": (rows(0, 300), rows(30, 330), "Garden", Relation.SAME),
    "large, shrunk": (rows(0, 300), rows(0, 60), "Garden", Relation.SAME),
    "large, shrunk to two": (rows(0, 300), rows(0, 2), "Garden", Relation.DOUBTFUL),
    "large, few remain": (rows(0, 300), rows(270, 570), "Garden", Relation.DIFFERENT),
    "large, then small": (rows(0, 300), KITCHEN, "Garden", Relation.DIFFERENT),
}


@pytest.mark.parametrize(
    ("before", "after", "heading", "expected"), COMPARISONS.values(), ids=COMPARISONS
)
def test_compare(before, after, heading, expected):
    assert compare(sketch_of(plan(before)), plan(after, heading)) is expected


def test_the_rewording_of_a_restricted_task_leaves_a_doubt():
    before = plan(["Dig the beds"])
    after = plan(["Dig the raised beds"])
    restricted = [task.identity for task in before.tasks]
    assert compare(sketch_of(before), after, restricted) is Relation.DOUBTFUL
