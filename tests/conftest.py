import gc
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support", "tests.work.support")

from tests.support import Sandbox, box_plan  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough",
    settings.get_profile("seeded"),
    derandomize=False,
    max_examples=2000,
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# plansync and git look for these in every folder above the one that they start in.
_MARKERS = ("plansync.toml", ".planning", ".git", "PLAN.md", "plan.md", "Plan.md")
_SPARE_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "~", "/dev/shm")

_DEVELOPERS_VARIABLES = ("GIT_", "PRE_COMMIT", "NO_COLOR", "CLAUDE_", "PLANSYNC_", "GITHUB_")
_GIT_SETTINGS = """\
[user]
name = Tests
email = tests@example.invalid
[gc]
auto = 0
[maintenance]
auto = false
[core]
fsync = none
"""


def _marker_in_or_above(folder):
    folder = folder.resolve()
    for ancestor in (folder, *folder.parents):
        for name in _MARKERS:
            if os.path.lexists(ancestor / name):
                return ancestor / name
    return None


def _unmarked_folder():
    for name in (tempfile.gettempdir(), *_SPARE_TEMPORARY_FOLDERS):
        folder = Path(name).expanduser()
        if os.access(folder, os.W_OK) and not _marker_in_or_above(folder):
            return folder
    return None


def _folder_chosen_by_pytest(config):
    """The folder in which pytest would make its base folder."""
    if config.option.basetemp:
        return Path(config.option.basetemp).resolve().parent
    return Path(os.environ.get("PYTEST_DEBUG_TEMPROOT") or tempfile.gettempdir())


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """Move the tests' folders away from any project that lies around them.

    Below a stray /tmp/plansync.toml, every test would work on /tmp. Giving each test a marker of
    its own would hide that, but then none would cover a project that is only a PLAN.md.
    """
    marker = _marker_in_or_above(_folder_chosen_by_pytest(config))
    if marker is None:
        return
    folder = _unmarked_folder()
    if folder is None:
        raise pytest.UsageError(f"{marker} would affect the tests. Set TMPDIR to another place.")
    base = tempfile.TemporaryDirectory(prefix="plansync-tests-", dir=folder)
    config.add_cleanup(base.cleanup)
    config.option.basetemp = base.name


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection walks through all the tests and their cases.


def pytest_runtest_setup(item):
    if os.name != "posix" and item.get_closest_marker("posix"):
        pytest.skip("This needs POSIX.")


@pytest.fixture(autouse=True, scope="session")
def _own_environment(tmp_path_factory):
    """The developer's git settings, terminal and temporary folder must not reach the tests."""
    git_settings = tmp_path_factory.mktemp("home") / "gitconfig"
    git_settings.write_text(_GIT_SETTINGS)
    temporary_folder = str(tmp_path_factory.mktemp("tmp"))

    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_DEVELOPERS_VARIABLES):
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", str(git_settings))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("XDG_CACHE_HOME", temporary_folder)
        patch.setenv("PYTHONUTF8", "1")
        patch.setenv("PLANSYNC_DEBUG", "1")
        patch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
        patch.setenv("TMPDIR", temporary_folder)
        patch.setattr(tempfile, "tempdir", temporary_folder)
        yield


@pytest.fixture
def empty(tmp_path):
    """A folder with nothing in it."""
    return Sandbox(tmp_path / "project")


@pytest.fixture
def project(empty):
    """A PLAN.md with four open boxes."""
    return empty.write("PLAN.md", box_plan(4))


@pytest.fixture
def repo(project):
    """The same in a git repository, after `init`."""
    return project.start_repository()
