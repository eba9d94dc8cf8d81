"""The examples in the README and the docs do what they show."""

import re
import subprocess
import sys
from datetime import date

import pytest

from plansync import config
from tests.support import DAY, FIXTURES, REPOSITORY, Sandbox

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (REPOSITORY / page).read_text("utf-8"))


def test_the_readme_goes_from_an_empty_folder_to_a_ticked_box(empty):
    _, start, tour = blocks("README.md", "sh")
    printed = empty.shell("set -e\n" + start)
    assert printed.replace(date.today().isoformat(), DAY) == blocks("README.md", "text")[0]
    assert "Tasks: 1/2 done" in empty.shell("set -e\n" + tour)


def test_the_demo_ends_with_the_status_in_the_readme(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    printed = subprocess.check_output([sys.executable, FIXTURES / "demo/run.py"], encoding="utf-8")
    assert blocks("README.md", "text")[1] in printed


def test_the_sample_result_is_valid(empty):
    empty.write(".planning/phases/03-a/03-05-PLAN.md", "- [ ] Task 2: Add login\n").write(
        "src/login.py", ""
    )
    assert empty.api().apply(blocks("docs/results.md", "yaml")[0]).validation == "VALID"


def test_the_workflow_example(empty):
    assert "1. [medium] Use the new client" in empty.shell(
        "set -e\n" + blocks("docs/workflows.md", "sh")[0]
    )


def test_the_python_example(project):
    project.write("example.py", blocks("docs/agents.md", "python")[0])
    assert project.shell(f"'{sys.executable}' example.py") == "4\n"


def test_the_sample_settings_are_valid_and_every_setting_is_listed(tmp_path):
    for page in ("docs/workflows.md", "docs/orchestrating.md"):
        assert (
            config.load(Sandbox(tmp_path).write("plansync.toml", blocks(page, "toml")[0]).root)
            != config.Config()
        )
    listed = (REPOSITORY / "docs/settings.md").read_text("utf-8")
    assert [
        name for name in config.Config._fields if not re.search(rf"`\[?{name}\]?`", listed)
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        target = (page.parent / path).read_bytes().decode("utf-8", "replace").lower()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target
