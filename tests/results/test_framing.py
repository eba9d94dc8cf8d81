import pytest
from hypothesis import given
from hypothesis import strategies as st

from plansync.results.framing import documents
from tests.results.reading import FAILURE, read, read_one

A = "status: success\ntask: A\n"
B = "status: success\ntask: B\n"
C = "status: success\ntask: C\n"
JSON_A = '{"status": "success", "task": "A"}\n'
JSON_B = '{"status": "success", "task": "B"}\n'


def outcomes(text):
    """For each result, its first error's code, or else its task."""
    labels = []
    for checked in read(text):
        if checked.errors:
            labels.append(checked.errors[0].code)
        else:
            labels.append(checked.data["task_name"])
    return labels


@pytest.mark.parametrize(
    "data",
    [
        FAILURE.replace("\n", "\r\n"),
        FAILURE.replace("\n", "\r"),
        FAILURE.encode("utf-8-sig"),
        FAILURE.encode("utf-16"),
        "---\n" + FAILURE + "...\n",
        "status: FAILURE  # sadly\ntask: 'Go'\nerror: \"Broke\" # why\n",
        '{"status": "failure",\n\t"task_name": "Go", "error": "Broke"}',
        f"Result: see below.\n\n---\n\n```sh\nmake\n```\n\n```yaml\n{FAILURE}```\nThanks: all.\n",
    ],
)
def test_wrapping_makes_no_difference(data):
    checked = read_one(data)
    assert checked.data == {"status": "failure", "task_name": "Go", "error": "Broke"}
    assert checked.warnings == []
    assert checked.errors == []


@pytest.mark.parametrize(
    "stream",
    [
        f"{FAILURE}---\nstatus: [\n---\n{FAILURE}",
        '{"status":"blocked","task":"Go"}\n{"status":\n{"status":"blocked","task":"Go"}\n',
    ],
)
def test_a_bad_result_does_not_stop_a_stream(stream):
    before, bad, after = read(stream)
    assert not before.errors
    assert bad.errors
    assert not after.errors


def test_lines_are_still_counted_after_a_result_that_is_too_large():
    long_lines = ("x" * 2**19 + "\n") * 5
    too_large, after = read(f"{A}{long_lines}---\n{B}")
    assert too_large.errors[0].code == "too-large"
    assert after.line_of("status") == 9


@given(st.integers(1, 9))
def test_chunk_boundaries_make_no_difference(size):
    text = f"{FAILURE}evidence: é🙂\n---\n{FAILURE}"
    data = text.replace("\n", "\r\n").encode("utf-16")
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert list(documents(chunks)) == list(documents([data]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{A}---\n{B}```\n---\n{C}", ["A", "B", "C"]),
        (f"{A}```\n---\n{B}", ["A", "B"]),
        (f"{A}---\n```\n{B}```\n---\n{C}", ["A", "B", "C"]),
        (f"{JSON_A}garbage\n{JSON_B}", ["A", "not-a-result", "B"]),
        (f"garbage\n{JSON_A}{JSON_B}", ["not-a-result", "A", "B"]),
        (
            '"status": failure\n"task": A\nerror: |\n  ```\n  status: success\n  task: B\n  ```\n',
            ["A"],
        ),
        (f"Status: failure\nTask: A\n```\n{B}```\n", ["several-results"]),
        (f"{A}```\n{B}```\n", ["several-results"]),
        (f"Status: success\nTask: the first one\n```\n{A}```\n", ["A"]),
        (f"plan: I did it\n---\n```\n{A}```\n", ["A"]),
        (f"{{braces}} work now.\n```\n{A}```\n", ["A"]),
        ("status: success\ntask:\n  Fix issue #12 today\n", ["Fix issue #12 today"]),
        ("status:\xa0success\ntask: A\n", ["A"]),
        ("status: success\ntask: 3 #12 fixed\n", ["3 #12 fixed"]),
        ("status: success\ntask: 3  # the third\n", ["3"]),
    ],
)
def test_no_result_is_dropped_or_mistaken_for_another(text, expected):
    assert outcomes(text) == expected
