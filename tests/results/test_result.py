import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.results.reading import FAILURE, read, read_one
from tests.support import codes

SUCCESS = "status: success\ntask: Go\n"


def doubling_aliases(levels):
    text = "a0: &a0 [1]\n"
    for level in range(levels):
        text += f"a{level + 1}: &a{level + 1} [*a{level}, *a{level}]\n"
    return text


@pytest.mark.parametrize("name", ["3.10", "010", "no", "1234e56", "2026-03-04", "1:30"])
def test_names_are_text_as_typed(name):
    checked = read_one(f"status: blocked\ntask: {name}\nerror: x")
    assert checked.data["task_name"] == name


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ["empty"]),
        ("All done!", ["not-a-result"]),
        (SUCCESS + "exit_code: 1", ["contradiction"]),
        ("evidence: x", ["missing-field", "missing-field"]),
        ("status: partial\ntask: Go", ["unknown-value"]),
        (FAILURE + "status: success", ["duplicate-key", "contradiction"]),
        ('{"status": "failure", "task": "A", "task": "B"}', ["duplicate-key"]),
        (FAILURE + "task: Other", ["duplicate-key"]),
        (FAILURE + "metadata: soon\ndone_criteria_met: perhaps", ["wrong-type", "wrong-type"]),
        (
            SUCCESS + "verification: {exit_code: 1}\ndone_criteria_met: no",
            ["contradiction", "contradiction"],
        ),
        (f"```\n{FAILURE}```\nor\n```\n{FAILURE}```\n", ["several-results"]),
        (FAILURE.encode() + b"evidence: caf\xe9", ["encoding"]),
        (FAILURE + "evidence: " + "x" * 2**20, ["too-large"]),
        (FAILURE + "x: " + "[" * 60 + "]" * 60, ["too-deep"]),
        ('{"x": [' + "1," * 20_000 + "1]}", ["too-many-values"]),
        (FAILURE + doubling_aliases(30), ["too-many-values"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(text, expected):
    assert codes(read_one(text).errors) == expected


def test_every_problem_has_a_field_a_line_and_a_fix():
    errors = read_one("task: Go\nstatus: nope\nverification:\n  exit_code: x\n").errors
    assert [error.field for error in errors] == ["status", "verification.exit_code"]
    assert [error.line for error in errors] == [2, 4]
    assert all(error.fix for error in errors)


def test_a_field_is_found_on_the_line_of_its_alias():
    assert read_one(SUCCESS).line_of("task_name") == 2


def test_an_unknown_field_is_kept_with_the_nearest_name():
    checked = read_one(FAILURE + "evidense: 3.10")
    assert checked.data["evidense"] == "3.10"
    assert checked.warnings[0].fix == "Did you mean evidence?"


KEYS = ["status: ", "task: ", "error: ", "warnings:", "metadata:", "attempt: ", "text: "]
VALUES = ["success", "1", "null", "x"]
LAYOUT = ["\n", "\n", "\n  ", "\t", "- ", "? ", "---\n", "```\n", "%YAML 1.1\n"]
SYNTAX = [*"[]{},\"'|>", "&a ", "*a", "<<: ", "!!int ", " #"]
ODD_CHARACTERS = ["\\ud800", "\ud800", "\x00", "\x1b[", "\x85"]
PIECES = st.sampled_from(KEYS + VALUES + LAYOUT + SYNTAX + ODD_CHARACTERS)


@given(st.binary() | st.lists(PIECES, max_size=30).map("".join))
def test_any_input_gets_a_verdict(data):
    verdicts = read(data)
    assert verdicts
    assert all(checked.errors or checked.data["status"] for checked in verdicts)
