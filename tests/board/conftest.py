import pytest

from tests.work.conftest import shop  # noqa: F401


@pytest.fixture
def board(shop):  # noqa: F811
    """Starts one, and gives its address."""
    servers = []

    def start():
        servers.append(shop.start("board", "--no-open", "--port", "0"))
        return servers[-1].stdout.readline().strip()

    yield start
    for server in servers:
        server.terminate()
        assert "Traceback" not in server.communicate()[1]
