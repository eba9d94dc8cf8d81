import pytest

from tests.support import FIXTURES


@pytest.fixture
def sample(empty):
    """Fills the project from fixtures/frameworks/, where `dot-` stands for a leading dot."""

    def fill(name, *, companions=False):
        folder = FIXTURES / "frameworks" / name
        for file in filter(lambda path: path.is_file(), folder.rglob("*")):
            path = file.relative_to(folder).as_posix()
            empty.write(path.replace("dot-", "."), file.read_bytes())
        empty.write("plansync.toml", "companions = true\n" if companions else "")
        return empty

    return fill
