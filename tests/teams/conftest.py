import pytest

from tests.support import box_plan


@pytest.fixture
def team(empty):
    """A clone as a host has it: "records" mode, with no driver and no hook."""
    empty.write("PLAN.md", box_plan(4)).write("plansync.toml", 'branch_writes = "records"\n')
    empty.git("init", "-q", "-b", "main")
    empty.api().sync()
    empty.commit()
    return empty
