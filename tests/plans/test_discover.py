import pytest

from plansync import UsageError
from tests.support import codes, result

TASK = "- [ ] Go\n"


def plan_ids(project):
    return {task.plan: task.ref.partition("#")[0] for task in project.api().tasks()}


def test_each_frameworks_plans_are_found_and_named(empty):
    expected = {
        "Plan.md": "plan",
        ".planning/phases/03-api/03-05-PLAN.md": "03-05",
        "specs/001-login/tasks.md": "001-login",
        ".kiro/specs/Dark Mode/tasks.md": "dark-mode",
        "conductor/tracks/speed/plan.md": "speed",
        "docs/plans/2026-01-02-cache.md": "2026-01-02-cache",
    }
    for path in [*expected, "README.md", "specs/001-login/spec.md"]:
        empty.write(path, TASK)
    assert plan_ids(empty) == expected


def test_colliding_ids_are_made_unique(empty):
    empty.write("specs/login/tasks.md", TASK).write(".kiro/specs/login/tasks.md", TASK)
    assert len(set(plan_ids(empty).values())) == 2


def test_settings_replace_add_and_exclude(empty):
    for path in ("PLAN.md", "todo/a.md", "todo/deep/b.md", "todo/c.md"):
        empty.write(path, TASK)
    empty.write(
        "plansync.toml", 'plans = ["todo/*.md"]\nextra_plans = ["**/b.md"]\nexclude = ["todo/c.md"]'
    )
    assert list(plan_ids(empty)) == ["todo/a.md", "todo/deep/b.md"]


def test_a_plan_named_once_is_followed_from_then_on(empty):
    empty.write("notes/work.md", TASK + "- [ ] Stop\n")
    assert empty.api().apply(result("Go"), plan="notes/work.md").outcome == "recorded"
    assert empty.api().next().task.title == "Stop"


def test_a_plan_moved_to_its_archive_is_retired_and_keeps_its_history(empty):
    empty.write("openspec/changes/x/tasks.md", TASK + "- [ ] Stop\n").apply("Go")
    (empty / "openspec/changes/archive").mkdir()
    (empty / "openspec/changes/x").rename(empty / "openspec/changes/archive/2026-03-04-x")
    status = empty.api().status()
    assert (status.tasks_total, status.plans_retired, status.reason) == (0, 1, "empty")
    assert len(empty.api().log(task="Go")) == 1
    assert empty.apply("Stop").outcome == "recorded"


def test_close_retires_a_plan_without_editing_it(project):
    before = project.read()
    project.api().close("plan")
    assert (project.api().next().reason, project.read()) == ("empty", before)
    project.api().reopen(plan="plan")
    assert project.api().next().task.id == "1"


@pytest.mark.posix
@pytest.mark.parametrize("name", ["../outside.md", "code.py", "link.md", "STATE.md"])
def test_a_plan_is_a_markdown_file_inside_the_root(project, name):
    project.write("../outside.md", TASK).write("code.py", TASK).write("STATE.md", TASK)
    (project / "link.md").symlink_to(project / "../outside.md")
    with pytest.raises(UsageError, match="cannot be a plan"):
        project.api().apply(result("Go"), plan=name)
    assert codes(project.apply("Go", plan=name).errors) == ["unknown-plan"]
    assert project.read(name) == TASK
