from plansync.merge import conflicts
from tests.cases import each_case


@each_case("merge/conflicts.toml")
def test_conflicts_are_found_and_resolved(case):
    text = case["text"]
    assert [hunk.line + 1 for hunk in conflicts.hunks(text)] == case["lines"]
    assert conflicts.resolve(text, lambda hunk: None) == text

    sides = conflicts.sides(text)
    assert sides.ours == case.get("ours", text)
    assert sides.theirs == case.get("theirs", text)
