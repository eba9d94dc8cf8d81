"""Each terminal session in the docs prints what it shows.

A fence with `title="PATH"` is a file, which the sessions after it on that page start with.
In what a session shows, `…` stands for any text.
"""

import os
import re
from datetime import date

import pytest

from tests.support import DAY, FIXTURES, REPOSITORY

pytestmark = pytest.mark.posix

FENCE = re.compile(
    r"""
    ^``` (?P<language> \w+ ) (?: [ ] title=" (?P<path> [^"]+ ) " )? \n
    (?P<content> .*? )
    ^```$
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
PAGES = [
    page for page in sorted(REPOSITORY.glob("docs/*.md")) if "```console" in page.read_text("utf-8")
]


def steps_of(session):
    """Each command, with what it prints."""
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, printed = step.partition("\n")
        yield command, printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_sessions_print_what_they_show(empty, page, monkeypatch):
    monkeypatch.setenv("PATH", str(FIXTURES / "demo"), prepend=os.pathsep)  # It has a `claude`.
    empty.git("init", "-q", "-b", "main")
    for fence in FENCE.finditer(page.read_text("utf-8")):
        if fence["path"]:
            empty.write(fence["path"], fence["content"])
        if fence["language"] != "console":
            continue
        for command, shown in steps_of(fence["content"]):
            printed = empty.shell(f"{{ {command}\n}} 2>&1", code=None)
            printed = printed.replace(date.today().isoformat(), DAY)
            expected = ".*".join(map(re.escape, shown.split("…")))
            assert re.fullmatch(expected, printed, re.DOTALL), f"$ {command}\n{printed}"
