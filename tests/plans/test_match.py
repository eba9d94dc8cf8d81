from tests.cases import each_case, take_steps
from tests.support import codes, result

PLAN = """\
- [ ] Task 1: Add login
- [ ] Task 2: Add login rate limit
- [x] Task 3: Support C++ (completed 2026-01-01)
- [ ] Task 4: Support C#
- [ ] Write the docs
- [ ] Write the docs
- [ ] Task 5: Add caching layer a1b2c3d
"""


@each_case("plans/matches.toml")
def test_a_name_finds_this_task_or_none(empty, case):
    empty.write("PLAN.md", case["plan"])
    take_steps(empty, case["before"])
    success = result(case["name"])
    if "only" in case:
        success["plan"] = case["only"]

    receipt = empty.api().apply(success)

    if "finds" in case:
        assert receipt.errors == []
        assert receipt.plan == case["finds_in"]
        assert receipt.task.line == case["finds"]
        assert codes(receipt.warnings) == case["warnings"]
    else:
        assert codes(receipt.errors) == [case["error"]]
        assert [task.line for task in receipt.candidates] == case["candidates"]
        assert receipt.exit_code == 3
        assert receipt.route == "fix_result"
        assert empty.read() == case["plan"]


def test_every_ref_names_its_own_task(empty):
    empty.write("PLAN.md", PLAN)
    for task in empty.api().tasks():
        assert empty.apply(task.ref).task.line == task.line
        assert empty.apply(f"{task.ref}  {task.name}").task.line == task.line
        assert empty.apply(f"{task.ref}  Something else").exit_code == 3
