import pytest
from hypothesis import given
from hypothesis import strategies as st

from plansync.results.framing import documents
from plansync.results.result import check_result
from plansync.scrub import Scrubber
from tests.support import codes

HEAD = "status: failure\ntask_name: Go\n"
GOOD = HEAD + "error: Broke\n"


def read(data):
    data = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    return [check_result(document, Scrubber()) for document in documents([data])]


@pytest.mark.parametrize(
    "data",
    [
        GOOD.replace("\n", "\r\n"),
        GOOD.replace("\n", "\r"),
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        "---\n" + GOOD + "...\n",
        "status: FAILURE  # sadly\ntask: 'Go'\nerror: \"Broke\" # why\n",
        '{"status": "failure",\n\t"task_name": "Go", "error": "Broke"}',
        f"Result: see below.\n\n---\n\n```sh\nmake\n```\n\n```yaml\n{GOOD}```\nThanks: all.\n",
    ],
)
def test_wrapping_makes_no_difference(data):
    (checked,) = read(data)
    assert checked[:3] == ({"status": "failure", "task_name": "Go", "error": "Broke"}, [], [])


@pytest.mark.parametrize("name", ["3.10", "010", "no", "1234e56", "2026-03-04", "1:30"])
def test_names_are_text_as_typed(name):
    assert read(f"status: blocked\ntask: {name}\nerror: x")[0].data["task_name"] == name


@pytest.mark.parametrize(
    "name", ["Task 2: Add login", "Fix #12", "`run` it", "[P] Model", "**Bold**", "@scope/x"]
)
def test_an_unquoted_name_is_repaired(name):
    (checked,) = read(f"status: failure\ntask_name: {name}\nerror: x\n")
    assert (checked.data["task_name"], codes(checked.warnings), checked.errors) == (
        name,
        ["repaired"],
        [],
    )


def test_tabs_and_colour_codes_are_repaired():
    (checked,) = read(HEAD + "error: \x1b[31mred\x1b[0m\nmetadata:\n\tattempt: '2'\n")
    assert (checked.data["error"], checked.data["metadata"]) == ("red", {"attempt": 2})
    assert codes(checked.warnings) == ["repaired", "repaired"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ["empty"]),
        ("All done!", ["not-a-result"]),
        ("status: success\ntask: Go\nexit_code: 1", ["contradiction"]),
        ("evidence: x", ["missing-field", "missing-field"]),
        ("status: done\ntask: Go", ["unknown-value"]),
        (GOOD + "status: success", ["duplicate-key", "contradiction"]),
        ('{"status": "failure", "task": "A", "task": "B"}', ["duplicate-key"]),
        (GOOD + "task: Other", ["duplicate-key"]),
        (GOOD + "metadata: {attempt: soon, duration_ms: -1}", ["wrong-type", "wrong-type"]),
        (
            "status: success\ntask: Go\nverification: {exit_code: 1}\ndone_criteria_met: no",
            ["contradiction"] * 2,
        ),
        (f"```\n{GOOD}```\nor\n```\n{GOOD}```\n", ["several-results"]),
        (GOOD.encode() + b"evidence: caf\xe9", ["encoding"]),
        (GOOD + "evidence: " + "x" * 2**20, ["too-large"]),
        (GOOD + "x: " + "[" * 60 + "]" * 60, ["too-deep"]),
        ('{"x": [' + "1," * 20_000 + "1]}", ["too-many-values"]),
        (
            GOOD
            + "a0: &a0 [1]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)),
            ["too-many-values"],
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(text, expected):
    assert [codes(checked.errors) for checked in read(text)] == [expected]


def test_every_problem_has_a_field_a_line_and_a_fix():
    errors = read("task: Go\nstatus: nope\nmetadata:\n  attempt: x\n")[0].errors
    assert [(note.field, note.line, bool(note.fix)) for note in errors] == [
        ("status", 2, True),
        ("metadata.attempt", 4, True),
    ]


def test_an_unknown_field_is_kept_with_the_nearest_name():
    (checked,) = read(GOOD + "evidense: 3.10")
    assert (checked.data["evidense"], checked.warnings[0].fix) == ("3.10", "Did you mean evidence?")


@pytest.mark.parametrize(
    "stream",
    [
        f"{GOOD}---\nstatus: [\n---\n{GOOD}",
        '{"status":"blocked","task":"Go"}\n{"status":\n{"status":"blocked","task":"Go"}\n',
    ],
)
def test_a_bad_result_does_not_stop_a_stream(stream):
    assert [bool(checked.errors) for checked in read(stream)] == [False, True, False]


@given(st.integers(1, 9))
def test_chunk_boundaries_make_no_difference(size):
    data = f"{GOOD}evidence: é🙂\n---\n{GOOD}".replace("\n", "\r\n").encode("utf-16")
    assert list(documents(data[n : n + size] for n in range(0, len(data), size))) == list(
        documents([data])
    )


PIECES = st.sampled_from(
    [
        *(
            "status: ",
            "success",
            "task: ",
            "error: ",
            "warnings:",
            "metadata:",
            "attempt: ",
            "text: ",
            "- ",
            "? ",
        ),
        *(
            "\n",
            "\n",
            "\n  ",
            "\t",
            "[",
            "]",
            "{",
            "}",
            ",",
            '"',
            "'",
            "|",
            ">",
            "&a ",
            "*a",
            "<<: ",
            "!!int ",
            " #",
        ),
        *(
            "---\n",
            "```\n",
            "%YAML 1.1\n",
            "\\ud800",
            "\ud800",
            "\x00",
            "\x1b[",
            "\x85",
            "1",
            "null",
            "x",
        ),
    ]
)


@given(st.one_of(st.binary(), st.lists(PIECES, max_size=30).map("".join)))
def test_any_input_gets_a_verdict(data):
    verdicts = read(data)
    assert verdicts
    assert all(checked.errors or checked.data["status"] for checked in verdicts)


def outcomes(text):
    return [
        checked.errors[0].code if checked.errors else checked.data["task_name"]
        for checked in read(text)
    ]


A, B, C = (f"status: success\ntask: {name}\n" for name in "ABC")
JSON_A, JSON_B = (f'{{"status": "success", "task": "{name}"}}\n' for name in "AB")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{A}---\n{B}```\n---\n{C}", ["A", "syntax", "C"]),
        (f"{A}```\n---\n{B}", ["syntax", "B"]),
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
