"""Reading the cases in fixtures/, and taking the steps that they list.

A step is a table. Its `do` says what happens, and its other keys are the arguments:

    { do = "apply", task = 2, status = "failure" }   Any other key is a field of the result.
    { do = "apply-refused", text = "status: x" }     Input that is no valid result.
    { do = "write", path = "a.md", text = "A" }      `path` is PLAN.md if left out.
    { do = "prepend", text = "A" }
    { do = "append", text = "A" }
    { do = "replace", old = "A", new = "B" }
    { do = "delete", path = "a.md" }
    { do = "move", path = "a.md", to = "old/a.md" }  With `git mv`.
    { do = "reopen", task = "1" }                    Or any other method of `plansync.Project`.

The time is 10:00 UTC on 2026-03-04, unless the step has an `at`. `$GITHUB_KEY` stands for a key,
which a fixture cannot hold without alarming secret scanners.
"""

import tomllib

import pytest

from tests.support import FIXTURES, GITHUB_KEY, NOW


def each_case(path):
    """Run a test once for each table in a file, as its `case` argument.

    Keys above the first table are defaults for all the cases.
    """
    document = tomllib.loads((FIXTURES / path).read_text("utf-8"))
    tables = {title: value for title, value in document.items() if isinstance(value, dict)}
    defaults = {key: value for key, value in document.items() if key not in tables}
    cases = [pytest.param(defaults | table, id=title) for title, table in tables.items()]
    return pytest.mark.parametrize("case", cases)


def take_steps(project, steps):
    for step in steps:
        arguments = {key: _with_secret(value) for key, value in step.items()}
        _take_step(project, **arguments)


def _take_step(project, do, **arguments):
    if do in _ACTIONS:
        _ACTIONS[do](project, **arguments)
        return
    api = project.api(arguments.pop("at", NOW))
    getattr(api, do)(**arguments)


def _with_secret(value):
    if isinstance(value, str):
        return value.replace("$GITHUB_KEY", GITHUB_KEY)
    return value


def _apply(project, task, **fields):
    receipt = project.apply(task, **fields)
    assert receipt.outcome == "recorded", receipt.errors


def _apply_refused(project, text):
    assert project.api().apply(text).errors


def _write(project, text, path="PLAN.md"):
    project.write(path, text)


def _prepend(project, text, path="PLAN.md"):
    project.write(path, text + project.read(path))


def _append(project, text, path="PLAN.md"):
    project.write(path, project.read(path) + text)


def _replace(project, old, new, path="PLAN.md"):
    project.replace(old, new, path)


def _delete(project, path):
    (project / path).unlink()


def _move(project, path, to):
    (project / to).parent.mkdir(parents=True, exist_ok=True)
    project.git("mv", path, to)


_ACTIONS = {
    "apply": _apply,
    "apply-refused": _apply_refused,
    "write": _write,
    "prepend": _prepend,
    "append": _append,
    "replace": _replace,
    "delete": _delete,
    "move": _move,
}
