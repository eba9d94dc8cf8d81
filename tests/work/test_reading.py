import json
from datetime import datetime

import pytest
from msgspec.structs import replace

from plansync.agents import BY_PROGRAM, refusals
from plansync.agents.agent import Rights
from plansync.core.secrets import Scrubber
from plansync.results.validation import check_result
from plansync.work.output import Printed

NOISE = "compiling: module\n---\nstatus: pending\n```\ncode\n```\n" * 60_000
NOW = datetime.fromisoformat("2026-03-04T10:00:00+00:00")


def status_in(output):
    printed = Printed(agent=None)
    data = output.encode()
    for start in range(0, len(data), 65536):
        printed.take(data[start : start + 65536])
    printed.end_line()
    for document in printed.readings():
        checked = check_result(replace(document, implied_task="1"), Scrubber())
        if not checked.errors:
            return checked.data["status"]
    return None


@pytest.mark.parametrize("before", ["", "All done.\n", NOISE], ids=["alone", "prose", "megabytes"])
@pytest.mark.parametrize(
    ("end", "status"),
    [
        ("Here:\n```yaml\nstatus: success\n```\nBye.\n", "success"),
        ("So:\n\nstatus: done\nevidence: It works.\n\nTell me more.\n", "success"),
        ('{"status": "blocked", "error": "No key"}\n', "blocked"),
        ("Well.\nstatus: failure\nerror: |\n  It printed\n  status: success\n", "failure"),
        ("Well.\nexit_code: 1\nstatus: success\n", None),
        ("Nothing to say.\n", None),
        (json.dumps({"type": "result", "result": "status: success"}), "success"),
    ],
)
def test_the_result_is_read_from_the_end(before, end, status):
    assert status_in(before + end) == status


def test_a_success_that_is_taken_back_is_none():
    assert status_in("```yaml\nstatus: success\n```\nNo, wait.\nstatus: failure\n") == "failure"


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ("API error 429: slow down", None),
        (f"Claude AI usage limit reached|{int(NOW.timestamp()) + 90}", 90),
        ("You’ve hit your usage limit. Try again at 11:59 AM.", 2 * 3600 - 1),
        ("You've hit your limit · resets 9am", 23 * 3600 + 59),
        ("Quota exceeded. Please retry in 1m30.5s.", 90.5),
    ],
)
def test_limits_and_their_ends(error, seconds):
    assert refusals.is_a_limit_or_an_outage(error)
    assert refusals.reset_in(error, NOW) == (seconds and NOW.timestamp() + seconds)


@pytest.mark.parametrize("error", ["test_rate_limit.py failed", "expected 429, got 200"])
def test_a_task_about_limits_is_no_limit(error):
    assert not refusals.is_a_limit_or_an_outage(error)


@pytest.mark.parametrize("agent", BY_PROGRAM.values(), ids=BY_PROGRAM)
def test_no_safeguard_is_turned_off(agent):
    line = " ".join(agent.arguments(Rights(["make test"])))
    assert not any(word in line for word in ("danger", "bypass", "yolo", "allow-all", "--auto"))
