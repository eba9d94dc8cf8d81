"""A subfolder's own plans come first for a command that is run in it."""

import pytest

from tests.lifetimes.support import checklist, errors, record
from tests.support import Sandbox, result

ROOT_PLAN = "specs/001-garden/tasks.md"
GARDEN = checklist(["T001 Dig the beds", "T002 Sow the beans"], "Garden")
KITCHEN = checklist(["T001 Order new tiles", "T002 Fit a sink"], "Kitchen")


@pytest.fixture
def root(empty):
    return empty.write(ROOT_PLAN, GARDEN).start_repository()


@pytest.mark.parametrize("start", ["apps/kitchen", "apps/kitchen/src/taps"])
@pytest.mark.parametrize("plan", ["PLAN.md", "specs/001-refit/tasks.md"])
def test_the_subfolders_plan_comes_first(root, plan, start):
    path = f"apps/kitchen/{plan}"
    root.write(path, KITCHEN)
    subfolder = Sandbox(root / start)

    assert subfolder.api().next().task.title == "Order new tiles"
    receipt = record(subfolder, "T001")

    assert receipt.plan == path
    assert receipt.next.title == "Fit a sink"
    assert "[x] T001" in root.read(path)
    assert root.read(ROOT_PLAN) == GARDEN
    assert [fields["plan"] for fields in root.records()] == [path]
    assert list((root / "apps").rglob("logs")) == []
    assert errors(root) == []


def test_the_command_line_prefers_the_subfolders_plan(root):
    root.write("kitchen/PLAN.md", KITCHEN)
    receipt = Sandbox(root / "kitchen").json("apply", input=result("T001"))
    assert receipt["plan"] == "kitchen/PLAN.md"


def test_the_roots_tasks_can_still_be_named_from_the_subfolder(root):
    root.write("kitchen/PLAN.md", KITCHEN)
    assert record(Sandbox(root / "kitchen"), "Sow the beans").plan == ROOT_PLAN


def test_a_subfolder_without_plans_works_on_the_roots(root):
    root.write("kitchen/PLAN.md", KITCHEN)
    assert record(Sandbox(root / "shed"), "T001").plan == ROOT_PLAN


def test_spec_kits_design_is_no_plan_of_a_subfolder(root):
    design = checklist(["T001 Agree on a layout"], "Design")
    root.write("specs/001-garden/plan.md", design)
    feature = Sandbox(root / "specs/001-garden")
    assert feature.api().next().task.title == "Dig the beds"
    assert record(feature, "T001").plan == ROOT_PLAN
    assert feature.read("plan.md") == design
