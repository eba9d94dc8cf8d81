"""One file with two names, a named pipe, and a plan at the size limit."""

import os
import subprocess

import pytest

from tests.lifetimes.support import KITCHEN, checklist, record, ticked
from tests.support import DATED, PLANSYNC, box_plan

SIZE_LIMIT = 10 * 1024 * 1024
SECONDS_UNTIL_HUNG = 60


@pytest.fixture
def two_names(project):
    """A hard link stands in for a file system that ignores letter case."""
    if not (project / "plan.md").exists():
        os.link(project / "PLAN.md", project / "plan.md")
    return project


def test_one_file_with_two_spellings_is_one_plan(two_names):
    assert len(two_names.api().tasks()) == 4
    assert record(two_names, 1).task.done


@pytest.mark.parametrize("spelling", ["PLAN.md", "plan.md"])
def test_either_spelling_has_the_same_history(two_names, spelling):
    record(two_names, 1, "failure", plan="plan.md")
    record(two_names, 1, "failure", plan="PLAN.md", error="It broke again.")
    assert two_names.api().next(spelling).task.attempt == 3
    assert two_names.api().status().plans_total == 1


def test_two_files_that_differ_in_case_are_two_plans(project):
    if (project / "plan.md").exists():
        pytest.skip("This file system ignores letter case.")
    project.write("plan.md", checklist(KITCHEN))
    assert project.api().status().plans_total == 2


def run_unless_hung(project, *arguments):
    """A process that hangs is ended, and fails the test."""
    return subprocess.run(
        [*PLANSYNC, *arguments],
        cwd=project.root,
        input='{"status": "success", "task_name": "1"}',
        capture_output=True,
        encoding="utf-8",
        timeout=SECONDS_UNTIL_HUNG,
    )


needs_pipes = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes.")


@pytest.mark.posix
@needs_pipes
@pytest.mark.parametrize("command", ["status", "next", "apply", "check", "sync"])
def test_a_named_pipe_among_the_plans_hangs_nothing(project, command):
    (project / "docs/plans").mkdir(parents=True)
    os.mkfifo(project / "docs/plans/pipe.md")
    (project / "docs/plans/link.md").symlink_to("pipe.md")
    process = run_unless_hung(project, command)
    assert process.returncode == 0, process.stderr


@pytest.mark.posix
@needs_pipes
def test_a_named_pipe_is_refused_as_a_plan(project):
    os.mkfifo(project / "pipe.md")
    process = run_unless_hung(project, "apply", "--plan", "pipe.md")
    assert process.returncode == 2, process.stderr


def plan_of_size(size):
    tasks = box_plan(2) + "\n"
    return tasks + "a" * (size - len(tasks) - 1) + "\n"


def test_a_plan_at_the_size_limit_works_after_a_tick(empty):
    empty.write("PLAN.md", plan_of_size(SIZE_LIMIT))
    record(empty, 1)
    record(empty, 2)
    assert ticked(empty) == ["Build part 1", "Build part 2"]
    assert empty.read().count(DATED) == 2


def test_a_plan_over_the_size_limit_is_still_refused(empty):
    empty.write("PLAN.md", plan_of_size(SIZE_LIMIT + 1))
    assert "10 MiB" in empty.run("status", code=1)
