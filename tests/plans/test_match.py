import pytest

from tests.support import codes

PLAN = """\
- [ ] Task 1: Add login
- [ ] Task 2: Add login rate limit
- [x] Task 3: Support C++ (completed 2026-01-01)
- [ ] Task 4: Support C#
- [ ] Write the docs
- [ ] Write the docs
- [ ] Task 5: Add caching layer a1b2c3d
"""


@pytest.mark.parametrize(
    ("name", "line", "warnings"),
    [
        ("2", 2, []),
        ("task 2", 2, []),
        ("\x1b[1mAdd login\x1b[0m", 1, []),
        ("add   LOGIN", 1, []),
        ("Task: Add login", 1, []),
        ("Support C++", 3, []),
        ("Add caching layer", 7, []),
        ("Task 2: login rate limit", 2, ["loose-match"]),
    ],
)
def test_matches(empty, name, line, warnings):
    receipt = empty.write("PLAN.md", PLAN).apply(name)
    assert (receipt.task.line, codes(receipt.warnings)) == (line, warnings)


@pytest.mark.parametrize(
    ("name", "candidate"),
    [
        ("Task 2: Add login", 1),
        ("Task 1: Add logout", 1),
        ("Support C", 3),
        ("Write the docs", 6),
        ("Add cache", 7),
    ],
)
def test_a_near_miss_is_suggested_and_never_ticked(empty, name, candidate):
    receipt = empty.write("PLAN.md", PLAN).apply(name)
    assert (receipt.exit_code, receipt.route, empty.read()) == (3, "fix_result", PLAN)
    assert candidate in [task.line for task in receipt.candidates]


def test_every_ref_names_its_own_task(empty):
    for task in empty.write("PLAN.md", PLAN).api().tasks():
        assert empty.apply(task.ref).task.line == task.line
        assert empty.apply(f"{task.ref}  {task.name}").task.line == task.line
        assert empty.apply(f"{task.ref}  Something else").exit_code == 3


def test_a_ref_never_names_another_task_after_renumbering(empty):
    ref = empty.write("PLAN.md", "- [ ] Task 1: Old\n").api().tasks()[0].ref
    receipt = empty.write("PLAN.md", "- [ ] Task 1: New\n- [ ] Task 2: Old\n").apply(ref)
    assert "[x] Task 1" not in empty.read()
    assert (receipt.task or receipt.candidates[0]).title == "Old"


def test_records_follow_the_title_and_never_the_id_alone(empty):
    empty.write("PLAN.md", "- [ ] Task 1: Add login\n").apply(1, "failure")
    empty.write("PLAN.md", "- [ ] Task 1: Draw a logo\n- [ ] Task 2: Add login\n")
    assert empty.states() == ["ready", "failing"]
    empty.write("PLAN.md", "- [ ] Task 1: Add login form\n")
    assert empty.apply(1, "failure").attempt == 2


def test_an_id_in_two_plans_needs_the_plan(empty):
    for name in ("a", "b"):
        empty.write(f"specs/{name}/tasks.md", f"- [ ] T001 Start {name}\n")
    assert codes(empty.apply("T001").errors) == ["ambiguous"]
    assert empty.apply("T001", plan="b").plan == "specs/b/tasks.md"


@pytest.mark.parametrize(
    ("plan", "name"),
    [
        ("- [ ] [BUG-1] Fix it\n", "[BUG-2] Fix it"),
        ("### Task 1: A\n- [ ] Test\n### Task 2: B\n", "Task 2: Test"),
    ],
)
def test_a_name_that_contradicts_its_task_matches_nothing(empty, plan, name):
    assert empty.write("PLAN.md", plan).apply(name).exit_code == 3
