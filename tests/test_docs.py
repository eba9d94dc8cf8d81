"""The examples in the README and the docs do what they show."""

import re
import subprocess
import sys
from datetime import date

import pytest

from plansync.core.settings import Settings, load_settings
from tests import reference
from tests.support import DAY, FIXTURES, REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])

LINK = re.compile(
    r"""
    \]\(
    (?P<path> [^)\#]* )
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


@pytest.mark.posix
def test_the_readme_goes_from_an_empty_folder_to_a_ticked_box(empty):
    _make, start = examples("README.md", "sh")
    printed = run_script(empty, start).replace(date.today().isoformat(), DAY)
    assert printed == examples("README.md", "text")[-1]


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("demo", "line"), [("run.py", "Tasks: 2/6 done"), ("night.py", "4 tasks landed, 1 attempt")]
)
def test_the_demos_run(demo, line):
    command = [sys.executable, FIXTURES / "demo" / demo]
    assert line in subprocess.check_output(command, encoding="utf-8")


@pytest.mark.posix
def test_the_examples_of_work(repo):
    preview, *_ = first_example("docs/work.md", "sh").splitlines()
    assert "The first prompt" in run_script(repo, preview)
    *_, night, morning = examples("docs/work.md", "sh")
    run_script(repo, night)
    assert "4 tasks landed" in run_script(repo, morning)


@pytest.mark.posix
def test_the_example_of_pull_requests(repo):
    run_script(repo, first_example("docs/teams.md", "sh"))
    assert load_settings(repo.root).branch_writes == "records"


def test_the_sample_result_is_valid(empty):
    empty.write(".planning/phases/03-a/03-05-PLAN.md", "- [ ] Task 2: Add login\n")
    empty.write("src/login.py", "")
    receipt = empty.api().apply(first_example("docs/results.md", "yaml"))
    assert receipt.validation == "VALID"


@pytest.mark.posix
def test_the_workflow_example(empty):
    printed = run_script(empty, first_example("docs/workflows.md", "sh"))
    assert "1. [medium] Use the new client" in printed


@pytest.mark.posix
def test_the_python_example(project):
    project.write("example.py", first_example("docs/results.md", "python"))
    assert project.shell(f"'{sys.executable}' example.py") == "4\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_sample_settings_are_valid(empty, page):
    for settings in examples(page, "toml"):
        empty.write("plansync.toml", settings)
        assert load_settings(empty.root) != Settings()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    for link in LINK.finditer(prose):
        target = page.parent / link["path"] if link["path"] else page
        assert target.is_file()
        if link["anchor"]:
            heading = link["anchor"].replace("-", " ")
            assert f"# {heading}\n" in target.read_text("utf-8").lower()


def test_the_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.current_text(), reference.__doc__
