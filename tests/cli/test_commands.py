import json
import os
import subprocess
import sys

import pytest

import plansync
from plansync.cli.main import VERBS
from tests.support import DATED, PLANSYNC, result


@pytest.mark.parametrize("verb", [verb for verbs in VERBS.values() for verb in verbs])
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
    ]
    + [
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
    ("arguments", "given", "code"),
    [
        (["apply"], result(1, "failure"), 0),
        (["apply"], "nonsense", 1),
        (["apply", "--at", "soon"], result(1), 2),
        (["apply", "--plan", "nothing"], result(1), 2),
        (["apply"], result("Nothing like it"), 3),
        (["apply", "missing.yaml"], "", 74),
        (["apply", "--exit-status"], result(1, "failure"), 10),
        (["apply", "--exit-status"], result(1, "blocked"), 11),
        (["apply", "--exit-status"], result(1, "failure", metadata={"attempt": 3}), 12),
        (["reopen", "9"], "", 3),
        (["run", "show", "nothing"], "", 2),
    ],
)
def test_exit_codes_with_json_alone_on_standard_output(project, arguments, given, code):
    assert bool(project.json(*arguments, input=given, code=code)["errors"]) == (
        code in (1, 2, 3, 74)
    )


def test_a_stream_is_answered_result_by_result_and_exits_with_the_highest_code(project):
    process = project.start("apply", "--json", stdin=subprocess.PIPE)
    outcomes = []
    for given in (json.dumps(result(1)), "status: success\ntask: 99\n---", json.dumps(result(2))):
        print(given, file=process.stdin, flush=True)
        outcomes.append(json.loads(process.stdout.readline())["outcome"])
    assert (outcomes, process.communicate(), process.returncode) == (
        ["recorded", "rejected", "recorded"],
        ("", ""),
        3,
    )


def test_a_closed_output_pipe_loses_no_result(project):
    reader, writer = os.pipe()
    os.close(reader)
    process = project.start(
        "apply", input="".join(json.dumps(result(n)) + "\n" for n in (1, 2)), stdout=writer
    )
    os.close(writer)
    assert (process.communicate()[1], process.returncode, project.read().count(DATED)) == ("", 0, 2)


def test_reading_commands_write_nothing_but_caches(repo):
    repo.apply(1, "failure")
    repo.write("PLAN.md", repo.read() + "- [x] By hand\n")
    before = repo.files()
    for command in ("tasks", "next", "status", "metrics", "log", "check"):
        repo.run(command)
    assert repo.files() == before


def test_dash_c_starts_elsewhere(project, tmp_path):
    project.write("src/result.yaml", result(1))
    subprocess.run(
        [*PLANSYNC, "-C", project / "src", "apply", "result.yaml"], cwd=tmp_path, check=True
    )
    assert project.states()[0] == "done"


def test_users_text_cannot_drive_the_terminal(empty):
    empty.write("PLAN.md", "- [ ] Task 1: \x1b[2J[red]A\x07\n").apply(
        1, "failure", error="\x1b]0;x\x07\x9b\u202e"
    )
    printed = "".join(empty.run(command) for command in ("tasks", "next", "status", "log"))
    assert printed.replace("\n", "").isprintable()
    assert "[red]A" in printed


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_no_color_is_set(project, no_color):
    project.apply(1, "failure")
    reader, writer = os.openpty()
    project.start(
        "status", stdout=writer, env=os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    ).communicate()
    assert (b"\x1b[" in os.read(reader, 65536)) == (not no_color)
    os.close(reader)
    os.close(writer)


def test_apply_imports_none_of_the_heavy_libraries(project):
    project.apply(1)
    command = [sys.executable, "-X", "importtime", "-m", "plansync", "apply"]
    done = subprocess.run(
        command, cwd=project.root, input=json.dumps(result(2)), capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "ruamel.yaml" in imported
    assert not imported & {"rich", "jinja2", "mcp", "markdown_it", "tenacity", "importlib.metadata"}


def test_every_public_name_resolves():
    assert all(
        getattr(plansync, name).__module__.startswith("plansync.") for name in plansync.__all__
    )
