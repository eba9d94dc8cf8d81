"""`sync --restore`, which mends a `lost-tick`."""

import pytest

from tests.support import DATED, box_plan, codes, xml_plan

HEADING_PLAN = "### Task 1: Build part 1\n- [ ] A\n- [ ] B\n"


@pytest.mark.parametrize(
    "plan", [box_plan(2), xml_plan(2), HEADING_PLAN], ids=["box", "xml", "heading"]
)
def test_restore_brings_back_a_tick_with_its_date(empty, plan):
    empty.write("PLAN.md", plan).apply(1)
    ticked = empty.read()
    empty.write("PLAN.md", plan)
    assert "lost-tick" in codes(empty.api().check())

    empty.api("2026-03-09T00:00:00Z").sync(restore=True)
    assert empty.read() == ticked
    assert empty.api().check() == []


def test_a_reworded_task_never_gets_a_restored_tick(project):
    project.apply(1)
    project.write("PLAN.md", "- [ ] Task 1: Build part 1 again\n")
    project.api().sync(restore=True)
    assert DATED not in project.read()
    assert project.api().check() == []


def test_a_step_added_later_has_no_tick_to_restore(empty):
    empty.write("PLAN.md", "### Task 1: A\n- [ ] Commit\n").apply(1)
    with_new_step = empty.read() + "- [ ] Commit\n"
    empty.write("PLAN.md", with_new_step)
    empty.api().sync(restore=True)
    assert empty.read() == with_new_step
