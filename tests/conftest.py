import os
import sys

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support import Sandbox, box_plan  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough", settings.get_profile("seeded"), derandomize=False, max_examples=2000
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(autouse=True, scope="session")
def _own_environment(tmp_path_factory):
    """The developer's git settings and terminal must not reach the tests."""
    git_settings = tmp_path_factory.mktemp("home") / "gitconfig"
    git_settings.write_text("[user]\nname = Tests\nemail = tests@example.invalid\n[gc]\nauto = 0\n")
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name
            for name in os.environ
            if name.startswith(("GIT_", "PRE_COMMIT", "NO_COLOR", "CLAUDE_"))
        ]:
            patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", str(git_settings))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("PYTHONUTF8", "1")
        patch.setenv("PLANSYNC_DEBUG", "1")
        patch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
        yield


@pytest.fixture
def empty(tmp_path):
    return Sandbox(tmp_path / "project")


@pytest.fixture
def project(empty):
    return empty.write("PLAN.md", box_plan(4))


@pytest.fixture
def repo(project):
    return project.start_repository()
