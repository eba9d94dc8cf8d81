import re

import pytest

from plansync import Project, UsageError, config
from tests.support import REPOSITORY


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_atempts = 2", "max_atempts is not a setting. Did you mean max_attempts?"),
        ('max_attempts = "2"', "max_attempts must be a whole number"),
        ("verify = 1", "verify must be a table"),
        ("[autonomy.overrides.build.limits]", "autonomy.overrides.build.limits is not a setting"),
        ('logs_dir = "../logs"', "logs_dir must be a relative path inside"),
        ('scrub_patterns = ["("]', "not a regular expression"),
        ("plans = [", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(project, text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        project.write("plansync.toml", text).api().tasks()


def test_the_commented_settings_are_valid_and_show_the_defaults(empty):
    text = (REPOSITORY / "plansync/install/settings.toml").read_text()
    empty.write("plansync.toml", re.sub(r"(?m)^# (?=\w+ = |\[)", "", text).encode("utf-8-sig"))
    examples = {"plans", "extra_plans", "exclude", "state_file", "scrub_patterns", "verify"}
    loaded = config.load(empty.root)._asdict()
    assert {
        name for name, value in config.Config()._asdict().items() if loaded[name] != value
    } == examples


def test_the_root_is_the_nearest_marked_folder_before_the_nearest_plan(project):
    project.write("a/b/PLAN.md", "")
    assert Project.open(project / "a/b").root == str(project / "a/b")
    assert Project.open(project / "a").root == str(project.root)
    (project / ".planning").mkdir()
    assert Project.open(project / "a/b").root == str(project.root)


def test_the_state_file_and_the_logs_can_move(project):
    project.write("plansync.toml", 'state_file = "docs/now.md"\nlogs_dir = "var/history"')
    assert project.apply(1).changed == [
        "PLAN.md",
        "var/history/executions/2026-03-04/plan-task-01-success.yaml",
        "var/history/summary/daily-2026-03-04.json",
        "docs/now.md",
    ]
