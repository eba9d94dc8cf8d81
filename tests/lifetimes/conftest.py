import pytest

pytest.register_assert_rewrite("tests.lifetimes.support")

from tests.lifetimes.support import GARDEN, checklist  # noqa: E402


@pytest.fixture
def garden(empty):
    """A repository whose PLAN.md has four open tasks without ids."""
    return empty.write("PLAN.md", checklist(GARDEN, "Garden")).start_repository()
