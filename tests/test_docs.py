"""The examples in the README and the docs do what they show."""

import re
import subprocess
import sys
from datetime import date

import pytest

from plansync import config
from tests.support import DAY, FIXTURES, REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]

LINK = re.compile(
    r"""
    \]\(
    (?P<path> [^)\#]+ )
    \#? (?P<anchor> [^)]* )   # the heading, with dashes for its spaces
    \)
    """,
    re.VERBOSE,
)


def examples(page, language):
    """The content of each fenced block in that language."""
    text = (REPOSITORY / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def first_example(page, language):
    return examples(page, language)[0]


def run_script(project, script):
    return project.shell("set -e\n" + script)


def test_the_readme_goes_from_an_empty_folder_to_a_ticked_box(empty):
    _install, start, tour = examples("README.md", "sh")
    printed = run_script(empty, start).replace(date.today().isoformat(), DAY)
    assert printed == first_example("README.md", "text")
    assert "Tasks: 1/2 done" in run_script(empty, tour)


def test_the_demo_ends_with_the_status_in_the_readme():
    _receipt, status, *_ = examples("README.md", "text")
    printed = subprocess.check_output([sys.executable, FIXTURES / "demo/run.py"], encoding="utf-8")
    assert status in printed


def test_the_sample_result_is_valid(empty):
    empty.write(".planning/phases/03-a/03-05-PLAN.md", "- [ ] Task 2: Add login\n")
    empty.write("src/login.py", "")
    receipt = empty.api().apply(first_example("docs/results.md", "yaml"))
    assert receipt.validation == "VALID"


def test_the_workflow_example(empty):
    printed = run_script(empty, first_example("docs/workflows.md", "sh"))
    assert "1. [medium] Use the new client" in printed


def test_the_python_example(project):
    project.write("example.py", first_example("docs/agents.md", "python"))
    assert project.shell(f"'{sys.executable}' example.py") == "4\n"


@pytest.mark.parametrize("page", ["docs/workflows.md", "docs/orchestrating.md"])
def test_the_sample_settings_are_valid(empty, page):
    empty.write("plansync.toml", first_example(page, "toml"))
    assert config.load(empty.root) != config.Config()


@pytest.mark.parametrize("name", config.Config._fields)
def test_every_setting_is_listed(name):
    page = (REPOSITORY / "docs/settings.md").read_text("utf-8")
    assert f"`{name}`" in page or f"`[{name}]`" in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in LINK.finditer(page.read_text("utf-8")):
        target = page.parent / link["path"]
        assert target.is_file()
        if link["anchor"]:
            heading = link["anchor"].replace("-", " ")
            assert f"# {heading}\n" in target.read_text("utf-8").lower()
