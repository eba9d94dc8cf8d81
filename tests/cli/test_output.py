"""Printing to pipes and to terminals."""

import json
import os

import pytest

from tests.support import DATED, result

COLOUR_CODE = b"\x1b["


def test_a_closed_output_pipe_loses_no_result(project):
    reader, writer = os.pipe()
    os.close(reader)
    results = f"{json.dumps(result(1))}\n{json.dumps(result(2))}\n"
    process = project.start("apply", input=results, stdout=writer)
    os.close(writer)

    _, stderr = process.communicate()
    assert stderr == ""
    assert process.returncode == 0
    assert project.read().count(DATED) == 2


def test_users_text_cannot_drive_the_terminal(empty):
    empty.write("PLAN.md", "- [ ] Task 1: \x1b[2J[red]A\x07\n")
    empty.apply(1, "failure", error="\x1b]0;x\x07\x9b\u202e")
    printed = "".join(empty.run(command) for command in ("tasks", "next", "status", "log"))
    assert printed.replace("\n", "").isprintable()
    assert "[red]A" in printed


def test_a_plain_table_lines_figures_up_on_the_right(project):
    project.apply(1, metadata={"duration_ms": 1500})
    assert project.run("metrics", "--level", "plan").splitlines() == [
        "plan  done  ok  failed  blocked  retries  rate  average",
        "plan   1/4   1       0        0        0  100%    1.5 s",
    ]


@pytest.mark.posix
@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("no_color", "has_colour"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(project, no_color, has_colour):
    project.apply(1, "failure")
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    reader, writer = os.openpty()
    project.start("status", stdout=writer, env=environment).communicate()
    printed = os.read(reader, 65536)
    os.close(reader)
    os.close(writer)
    assert (COLOUR_CODE in printed) == has_colour
