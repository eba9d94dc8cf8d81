import json
import sys

import portalocker
import pytest

from plansync import UsageError
from tests.support import GITHUB_KEY, result


def verified(project, script, *arguments, timeout=60, status="success"):
    command = json.dumps([sys.executable, "-c", script, *arguments])
    project.write("plansync.toml", f"[verify]\ncommand = {command}\ntimeout = {timeout}")
    return project.api().apply(result(1, status), verify=True)


def test_a_passing_check_runs_outside_the_lock_and_is_recorded(project):
    script = "import os, portalocker\nwith portalocker.Lock('.plansync/lock', timeout=0):"
    script += " print(os.environ['PLANSYNC_TASK'])"
    project.apply(2)
    receipt = verified(project, script)
    assert (receipt.status, receipt.task.done) == ("success", True)
    assert [record["evidence_source"] for record in project.records()] == ["claimed", "checked"]
    assert project.records()[1]["verify"]["output"].strip() == receipt.task.ref


def test_a_failing_check_turns_a_success_into_a_failure(project):
    receipt = verified(project, f"print('2 failed {GITHUB_KEY}'); exit(3)")
    assert (receipt.status, receipt.route, receipt.task.done) == ("failure", "retry", False)
    assert receipt.feedback.output.strip() == "2 failed [REDACTED]"


def test_a_timeout_ends_the_children_too(project):
    child = "import portalocker, time\nwith portalocker.Lock('held'): time.sleep(300)"
    receipt = verified(
        project,
        "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])",
        child,
        timeout=3,
    )
    assert "timed out after 3 s" in receipt.feedback.error
    with portalocker.Lock(project / "held", timeout=20) as file:
        assert not file.closed


def test_only_a_success_is_checked_and_only_by_the_owners_command(project):
    verified(project, "open('ran', 'w')", status="failure")
    assert not (project / "ran").exists()
    (project / "plansync.toml").unlink()
    with pytest.raises(UsageError, match="needs a command"):
        project.api().apply(result(1, verification={"command": "touch ran"}), verify=True)
