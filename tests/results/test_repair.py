import pytest

from tests.results.reading import FAILURE, FAILURE_HEAD, read_one
from tests.support import codes


@pytest.mark.parametrize(
    "name",
    ["Task 2: Add login", "Fix #12", "`run` it", "[P] Model", "**Bold**", "@scope/x"],
)
def test_an_unquoted_name_is_repaired(name):
    checked = read_one(f"status: failure\ntask_name: {name}\nerror: x\n")
    assert checked.data["task_name"] == name
    assert codes(checked.warnings) == ["repaired"]
    assert checked.errors == []
    assert checked.was_repaired


def test_tabs_and_colour_codes_are_repaired():
    checked = read_one(FAILURE_HEAD + "error: \x1b[31mred\x1b[0m\nmetadata:\n\tattempt: '2'\n")
    assert checked.data["error"] == "red"
    assert checked.data["metadata"] == {"attempt": 2}
    assert codes(checked.warnings) == ["repaired", "repaired"]


def test_a_tab_inside_a_block_of_text_stays():
    checked = read_one(FAILURE + "evidence: |\n\tall:\n\t\tmake\n")
    assert checked.data["evidence"] == "all:\n\tmake\n"


@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        ("verification:\n  command: echo a: b", "verification", {"command": "echo a: b"}),
        ("blocked_by:\n- Task 1: Go", "blocked_by", ["Task 1: Go"]),
        ("messages:\n  - Beware: slow", "messages", [{"text": "Beware: slow"}]),
        ("messages:\n  - message: see #4", "messages", [{"text": "see #4"}]),
        ('evidence: "Save" works', "evidence", '"Save" works'),
    ],
)
def test_free_text_is_taken_as_typed_wherever_it_is_declared(text, field, expected):
    checked = read_one(FAILURE + text)
    assert checked.data[field] == expected
    assert codes(checked.warnings) == ["repaired"]


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("evidence: 'quoted' # why", "quoted"),
        ("evidence: |\n  a: b # c", "a: b # c"),
        ("error_analysis: &cause Disk\nevidence: *cause", "Disk"),
    ],
)
def test_yaml_that_is_meant_as_yaml_is_left_alone(text, evidence):
    checked = read_one(FAILURE + text)
    assert checked.data["evidence"] == evidence
    assert not checked.was_repaired
