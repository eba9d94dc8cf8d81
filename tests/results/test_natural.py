from tests.cases import each_case
from tests.support import codes, result


@each_case("inputs/natural.toml")
def test_results_as_models_write_them(project, case):
    assert project.api().apply(case["text"], strict=True).outcome == "rejected"
    receipt = project.api().apply(case["text"])
    if "refused" in case:
        assert codes(receipt.errors)[0] == case["refused"]
        assert not project.records()
        return
    (record,) = project.records()
    assert "repaired" in codes(receipt.warnings)
    assert record["result"]["status"] == case["status"]
    assert record["received"].strip() in case["text"]
    assert record["result"].items() >= case.get("fields", {}).items()


def test_failures_that_were_fixed_are_no_contradiction(project):
    summary = "2 failed before the change\n12 passed, 0 failed"
    assert project.apply(1, verification={"output_summary": summary}).outcome == "recorded"


def test_a_float_is_refused_where_two_ids_share_its_value(empty):
    empty.write("PLAN.md", "- [ ] 1.1 First\n- [ ] 1.2 Second\n- [ ] 1.10 Tenth\n")
    assert empty.api().apply(result(1) | {"task_name": 1.10}).outcome == "rejected"
    assert empty.api().apply(result(1) | {"task_name": 1.2}).task.title == "Second"
