"""Verbs, shared options and exit codes."""

import json
import subprocess
from itertools import chain

import pytest

import plansync
from plansync.cli.main import VERBS
from tests.support import PLANSYNC, result


@pytest.mark.parametrize("verb", list(chain.from_iterable(VERBS.values())))
def test_every_command_has_help(empty, verb):
    assert f"usage: plansync {verb}" in empty.run(verb, "--help")


def test_version_overview_and_a_mistyped_command(empty):
    assert empty.run("--version") == f"plansync {plansync.__version__}\n"
    assert "apply" in empty.run("--help")
    assert "Did you mean status?" in empty.run("stauts", code=2)


@pytest.mark.parametrize(
    "command",
    [
        "tasks --open",
        "next",
        "status",
        "metrics --level task",
        "log",
        "log --conflicts",
        "release 2",
        "reopen 1",
        "close plan",
        "check",
        "sync",
        "archive",
        "init",
        "run list",
        "report --html r.html",
        "instructions",
        "schema",
    ],
)
def test_every_command_speaks_to_people_and_to_programs(project, command):
    project.apply(1)
    assert project.run(*command.split()).strip()
    assert project.json(*command.split())


@pytest.mark.parametrize(
    ("command", "given", "code"),
    [
        ("apply", result(1, "failure"), 0),
        ("apply --exit-status", result(1, "failure"), 10),
        ("apply --exit-status", result(1, "blocked"), 11),
        ("apply --exit-status", result(1, "failure", metadata={"attempt": 3}), 12),
    ],
)
def test_the_exit_code_of_a_recorded_result(project, command, given, code):
    answer = project.json(*command.split(), input=given, code=code)
    assert answer["errors"] == []


@pytest.mark.parametrize(
    ("command", "given", "code"),
    [
        ("apply", "nonsense", 1),
        ("apply --at soon", result(1), 2),
        ("apply --plan nothing", result(1), 2),
        ("apply", result("Nothing like it"), 3),
        ("apply missing.yaml", "", 74),
        ("reopen 9", "", 3),
        ("run show nothing", "", 2),
        ("hook no-such-agent", "", 1),
    ],
)
def test_the_exit_code_of_an_error_with_json_alone_on_standard_output(
    project, command, given, code
):
    answer = project.json(*command.split(), input=given, code=code)
    assert answer["errors"]


def test_a_stream_is_answered_result_by_result_and_exits_with_the_highest_code(project):
    process = project.start("apply", "--json", stdin=subprocess.PIPE)

    def outcome_of(text):
        print(text, file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())["outcome"]

    assert outcome_of(json.dumps(result(1))) == "recorded"
    assert outcome_of("status: success\ntask: 99\n---") == "rejected"
    assert outcome_of(json.dumps(result(2))) == "recorded"
    assert process.communicate() == ("", "")
    assert process.returncode == 3


def test_reading_commands_write_nothing_but_caches(repo):
    repo.apply(1, "failure")
    repo.write("PLAN.md", repo.read() + "- [x] By hand\n")
    before = repo.files()
    for command in ("tasks", "next", "status", "metrics", "log", "check"):
        repo.run(command)
    assert repo.files() == before


def test_the_report_does_not_overwrite_a_file_of_another_kind(project):
    plan = project.read()
    assert "is not an .html file" in project.run("report", "--html", "PLAN.md", code=2)
    assert project.read() == plan


def test_dash_c_starts_elsewhere(project, tmp_path):
    project.write("src/result.yaml", result(1))
    command = [*PLANSYNC, "-C", project / "src", "apply", "result.yaml"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert project.states() == ["done", "ready", "ready", "ready"]


@pytest.mark.parametrize("name", plansync.__all__)
def test_every_public_name_resolves(name):
    assert getattr(plansync, name).__module__.startswith("plansync.")
