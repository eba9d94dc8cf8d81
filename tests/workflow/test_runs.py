import json
import os

import portalocker
import pytest
import yaml

from tests.support import DATED, DAY, FIXTURES, codes

OK = {"status": "success", "message": "Fine"}
FAILED = {"status": "failure", "message": "Broke", "errors": ["It broke"]}


def warned(*levels):
    return {
        "status": "warning",
        "message": "Hm",
        "warnings": [{"text": "Odd", "severity": level} for level in levels],
    }


def capture(project, response=OK, **where):
    return project.api().capture(response, **{"run": "r", "phase": "build", "step": "s"} | where)


def test_a_five_phase_run(empty):
    empty.write("plansync.toml", (FIXTURES / "workflow/plansync.toml").read_bytes())
    for step in yaml.safe_load((FIXTURES / "workflow/run.yaml").read_text()):
        code = {"continue": 0, "check_in": 13, "stop": 14}[step["decision"]]
        arguments = ["capture", "--run", "r", "--exit-status", *step["arguments"].split()]
        assert (
            empty.json(*arguments, input=step["response"], code=code)["decision"]
            == step["decision"]
        )
    report = empty.json("run", "finish", "r", "--at", "2026-03-04T10:01:00Z")
    names = ("status", "steps_total", "steps_succeeded", "warnings", "errors", "duration_ms")
    assert {
        phase: tuple(own[name] for name in names) for phase, own in report["phases_summary"].items()
    } == {
        "frame": ("success", 2, 2, 0, 0, 1000),
        "architect": ("warning", 1, 1, 1, 0, 2000),
        "build": ("warning", 2, 2, 2, 2, 7000),
        "evaluate": ("warning", 1, 1, 1, 0, 5000),
        "release": ("warning", 1, 1, 1, 0, 6000),
    }
    assert report["totals"] == {
        "warnings": 5,
        "errors": 2,
        "by_severity": {"low": 3, "medium": 3, "high": 1},
        "by_category": {
            "style": 2,
            "validation": 1,
            "security": 1,
            "performance": 1,
            "deprecation": 1,
            "other": 1,
        },
    }
    assert [
        (a["description"], a["priority"], a["type"]) for a in report["recommended_actions"]
    ] == [
        ("Bind the parameters", "high", "error_fix"),
        ("Add the port", "medium", "error_fix"),
        ("Use the new client", "medium", "warning_fix"),
        ("Close the pool", "medium", "warning_fix"),
        ("Wrap the design", "low", "warning_fix"),
        ("Add notes", "low", "warning_fix"),
    ]
    assert report["artifacts"] == ["notes.md", "design.md", "app-1.0.tar.gz"]
    assert (report["final_status"], report["duration_ms"], report["work_id"]) == (
        "completed_with_warnings",
        60000,
        "W-12",
    )
    assert [
        len(report[name])
        for name in ("aggregated_warnings", "aggregated_errors", "step_response_refs")
    ] == [5, 2, 8]
    captured = ["response_captured"] * 4
    expected = [*captured, "step_retry", *captured, "limit_reached", "workflow_execution_logged"]
    assert [event["type"] for event in empty.json("run", "events", "r")["events"]] == expected
    shown = [
        empty.run("run", "show", "r", "--format", form)
        for form in ("minimal", "summary", "detailed")
    ]
    assert (
        shown[0]
        == "Run r: completed_with_warnings\n7/7 steps succeeded, 5 warnings, 2 errors, 1 min 0 s\n"
    )
    assert ["build:compile, attempt 2" in text for text in shown] == [False, False, True]
    assert "completed_with_warnings" in empty.run("run", "list")


@pytest.mark.parametrize(
    ("settings", "response", "decision"),
    [
        ("", warned("low"), "continue"),
        ("", warned("medium"), "check_in"),
        ('on_warning = "stop"', warned("medium"), "stop"),
        ('on_warning = "continue"', warned("high"), "continue"),
        ('check_in_frequency = "per-step"', warned("low"), "check_in"),
        ('check_in_frequency = "per-step"', OK, "continue"),
        ("", {"status": "pending_input", "message": "Which?"}, "check_in"),
        ("", OK | {"errors": ["Minor"]}, "stop"),
        ('error_tolerance = "high"', OK | {"errors": ["Fatal"]}, "continue"),
        ('error_tolerance = "high"', FAILED, "stop"),
        ("limits.max_total_warnings = 2", warned("low", "low"), "stop"),
        (
            'limits = {max_total_warnings = 2, on_limit_reached = "truncate"}',
            warned("low", "low"),
            "continue",
        ),
    ],
)
def test_decisions(empty, settings, response, decision):
    assert (
        capture(empty.write("plansync.toml", f"[autonomy]\n{settings}"), response).decision
        == decision
    )


def test_truncating_shortens_the_report_and_not_the_records(empty):
    empty.write(
        "plansync.toml", '[autonomy.limits]\nmax_total_warnings = 2\non_limit_reached = "truncate"'
    )
    capture(empty, warned("low", "low", "low"))
    assert len(empty.api().finish_run("r").execution["aggregated_warnings"]) == 2
    assert len(empty.records()[0]["warnings"]) == 3


def test_a_later_warning_never_hides_a_failure(empty):
    capture(empty, FAILED)
    capture(empty, warned("low"), step="other")
    run = empty.api().finish_run("r").execution
    assert (run["final_status"], run["phases_summary"]["frame"]["status"]) == ("failed", "not_run")
    assert codes(capture(empty).errors) == ["run-finished"]


def test_a_refused_response_is_kept(empty):
    receipt = capture(empty, "status: failure\nmessage: No errors listed: none\n")
    assert (receipt.exit_code, codes(receipt.errors), empty.api().runs()) == (
        1,
        ["missing-field"],
        [],
    )
    assert "No errors listed" in empty.read(receipt.kept)


def test_32_parallel_captures(empty):
    empty.write("plansync.toml", "")
    processes = [
        empty.start(
            "capture", "--run", "r", "--phase", "p", "--step", f"s{n % 16}", input=warned("low")
        )
        for n in range(32)
    ]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [
        ("", 0)
    ] * 32
    assert sorted(record["attempt"] for record in empty.records()) == [1] * 16 + [2] * 16
    assert [event["event_id"] for event in empty.api().run_events("r")] == list(range(1, 49))
    assert empty.api().runs()[0].warnings == 32


def test_any_run_id_is_safe_and_outlives_archiving(empty, tmp_path):
    ids = ["org/project/uuid", "org-project-uuid", "../x", "/etc/x", "CON", "漢"]
    for run in ids:
        capture(empty, run=run, phase="../..", step="/")
    empty.api("2026-06-01T00:00:00Z").archive()
    assert not (empty / f"logs/executions/{DAY}").exists()
    assert [len(empty.api().run_report(run).execution["steps"]) for run in ids] == [1] * 6
    assert sorted(run.run_id for run in empty.api().runs()) == sorted(ids)
    assert os.listdir(tmp_path) == ["project"]


def test_an_unwritable_log_never_fails_the_workflow(empty):
    receipt = capture(empty.write("logs", ""))
    assert (receipt.decision, set(codes(receipt.warnings))) == ("continue", {"log-fallback"})
    (empty / "logs").unlink()
    assert capture(empty).response["attempt"] == 2
    assert len(empty.records()) == 2


def test_a_busy_capture_is_queued(empty):
    capture(empty)
    with portalocker.Lock(empty / ".plansync/lock"):
        assert (
            empty.api(lock_timeout=0).capture(FAILED, run="r", phase="p", step="s").exit_code == 75
        )
    assert empty.api().finish_run("r").execution["final_status"] == "failed"


def test_a_step_can_finish_a_task(project):
    assert capture(project, FAILED, task="2").result.route == "retry"
    assert capture(project, warned("low"), task="2").result.attempt == 2
    assert f"Build part 2{DATED}" in project.read()
    assert capture(project, task="Nothing like it").exit_code == 3


def test_a_run_file_is_rebuilt_from_its_records(empty):
    capture(empty, warned("low"))
    (path,) = (empty / "logs/runs").iterdir()
    before = path.read_bytes()
    assert json.loads(before)["response_totals"]["warnings"] == 1
    path.unlink()
    empty.api().sync()
    assert path.read_bytes() == before


def test_a_capture_opens_no_file_of_an_earlier_run(empty, monkeypatch):
    for number in range(5):
        capture(empty, run=f"earlier{number}")
    opened, real = [], open
    monkeypatch.setattr(
        "builtins.open", lambda path, *rest: opened.append(str(path)) or real(path, *rest)
    )
    capture(empty)
    assert opened
    assert not [path for path in opened if "earlier" in path]
