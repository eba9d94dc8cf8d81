import os
import stat

import pytest

from tests.support import DATED, box_plan, codes, result

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes, links and limits")


@pytest.mark.posix
def test_modes_and_symlinks_are_kept(empty):
    empty.write("notes/real.md", box_plan(2)).write("notes/state.md", "")
    (empty / "notes/real.md").chmod(0o640)
    (empty / "PLAN.md").symlink_to("notes/real.md")
    (empty / "STATE.md").symlink_to("notes/state.md")
    empty.apply(1)
    assert (empty / "PLAN.md").is_symlink()
    assert (empty / "STATE.md").is_symlink()
    assert DATED in empty.read("notes/real.md")
    assert "Tasks done" in empty.read("notes/state.md")
    assert stat.S_IMODE((empty / "notes/real.md").stat().st_mode) == 0o640


@pytest.mark.posix
def test_a_state_file_linked_outside_the_root_is_left_alone(project):
    project.write("../outside.md", "Mine")
    (project / "STATE.md").symlink_to("../outside.md")
    assert codes(project.apply(1).warnings) == ["derived-not-written"]
    assert project.read("../outside.md") == "Mine"


@pytest.mark.posix
def test_a_disk_that_takes_no_more_gives_exit_74_and_changes_nothing(project):
    def no_room():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))

    before = project.files()
    printed = project.run("apply", input=result(1), code=74, preexec_fn=no_room)
    assert "File too large" in printed
    assert "Nothing was recorded or kept" in printed
    assert project.files() == before


@pytest.mark.posix
@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_plan_is_an_error(project):
    (project / "PLAN.md").chmod(0o444)
    assert "read-only" in project.run("apply", input=result(1), code=74)
    assert project.files().keys() == {"PLAN.md"}


@pytest.mark.posix
@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="root may write anything")
@pytest.mark.parametrize("mode", [0o555, 0o000])
def test_a_closed_log_folder_sends_records_to_the_fallback(project, mode):
    (project / "logs").mkdir(mode)
    assert "log-fallback" in codes(project.apply(1, "failure").warnings)
    assert project.apply(1, "failure").attempt == 2
    (project / "logs").chmod(0o755)
    project.api().sync()
    assert len(project.records()) == 2
