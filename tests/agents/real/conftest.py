import pytest

from tests.agents.real.harness import Harness


@pytest.fixture
def agents(repo):
    harness = Harness(repo)
    yield harness
    harness.model.shutdown()
    harness.model.server_close()
