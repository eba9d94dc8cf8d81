"""Paid work is never lost, and only a task's own faults use its attempts."""

import json
import os
import signal

import pytest

from tests.work.support import HONEST, SUCCESS, WRITE, kinds, last_event, wait_for

pytestmark = pytest.mark.posix

GO_ON = f'cat > "$OUT/prompt"; cp half whole && {SUCCESS}'
FIRST_TIME = 'mkdir "$OUT/once" 2>/dev/null'


def has_gone_on_from_the_half(shop):
    return shop.read("whole") == "hours\n" and "Work so far" in shop.outside.read("prompt")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_next_run_goes_on_from_an_interrupted_attempt(shop, ending):
    runner = shop.set_up("a").begin('echo hours > half; touch "$OUT/wrote"; sleep 60')
    wait_for((shop.outside / "wrote").exists)
    runner.send_signal(ending)
    runner.communicate()

    shop.work(GO_ON)
    assert has_gone_on_from_the_half(shop)
    assert shop.errors() == []
    assert shop.is_tidy()


@pytest.mark.parametrize(
    "ending", ["sleep 60", last_event("API Error: 529", is_error=True) + "; exit 1"]
)
def test_a_retry_goes_on_from_an_attempt_that_was_cut_short(shop, ending):
    script = f"if {FIRST_TIME}; then echo hours > half; {ending}; fi; {GO_ON}"
    shop.set_up("a").work(script, "--idle-timeout", "2")
    assert has_gone_on_from_the_half(shop)


def test_an_answered_question_goes_on_from_its_groundwork(shop):
    shop.set_up("a").work("echo hours > half; echo '{status: blocked, error: Which?}'", code=3)
    shop.run("reopen", "a", "--note", "This.")
    shop.work(GO_ON)
    assert has_gone_on_from_the_half(shop)


def test_the_files_of_a_nested_repository_are_kept_until_they_are_old(shop):
    shop.set_up("a", settings="retention_days = 1")
    shop.work(f"git init -q app; echo hours > app/half; {SUCCESS}", code=3)
    refs = [record["kept"]["change"] for record in shop.records()]
    assert [shop.git("show", f"{ref}:app/half") for ref in refs] == ["hours\n"] * 2

    old = shop.shell(
        f"GIT_COMMITTER_DATE='2020-01-01 00:00' git commit-tree -m x {refs[0]}^{{tree}}"
    )
    shop.git("update-ref", refs[0], old.strip())
    shop.work("true", code=3)
    assert shop.git("for-each-ref", "--format=%(refname)", "refs/plansync").split() == refs[1:]


def test_a_finished_attempt_that_the_last_release_kept_still_lands(shop):
    shop.set_up("a").hook("exit 1").work(HONEST, code=2)
    (path,) = shop.root.glob(".git/plansync/work-*/pending/*.json")
    kept = json.loads(path.read_text())
    old = {name: kept[name] for name in ("id", "address", "wording", "result", "commit")}
    old |= {"warnings": [["odd", "It is odd.", None, None]], "received": None, "added_tasks": []}
    old["added_tasks"] = [["PLAN.md", "b", "b", None, None]]
    path.write_text(json.dumps(old))

    shop.hook("true").work("exit 1", "--max-tasks", "1", code=3)
    assert (shop.read("a"), shop.states()) == ("1\n", ["done", "ready"])


def test_an_agent_that_does_not_exit_after_its_result_lands(shop):
    shop.set_up("a").work(f"{WRITE}; {last_event()}; sleep 60", "--timeout", "2")
    assert shop.errors() == []


def test_an_attempt_of_unknown_cost_counts_as_all_that_it_was_allowed(shop):
    *events, ending = shop.set_up("a").work("sleep 60", "--timeout", "1", "--max-cost", "1", code=3)
    assert kinds(events).count("started") == 1
    assert ending["reason"] == "max-cost"


def test_workers_share_what_is_left_and_the_agent_is_told_its_share(shop, monkeypatch):
    script = f'echo "$@" >> "$OUT/arguments"; {WRITE}; {last_event(total_cost_usd=0.5)}'
    shop.outside.write("bin/claude", f"#!/bin/sh\n{script}\n")
    (shop.outside / "bin/claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(shop.outside / "bin"), prepend=os.pathsep)
    shop.set_up("a", "b", "c", settings='order = "any"')
    shop.run("work", "--agent", "claude", "-j", "2", "--max-cost", "1", code=3)

    assert shop.outside.read("arguments").count("--max-budget-usd 0.5000") == 2
    assert shop.api().status().total_cost_usd == 1


@pytest.mark.parametrize(
    ("error", "code", "reason"),
    [
        ("Credit balance is too low", 2, "no-credit"),
        ("API Error: 404 model: not_found_error", 2, "refused"),
        ("Words that nobody has seen before", 3, "max-time"),
    ],
)
def test_an_error_of_the_service_uses_no_attempt(shop, error, code, reason):
    script = last_event(error, is_error=True) + "; exit 1"
    *_, ending = shop.set_up("a").work(script, "--max-time", "3", code=code)

    assert ending["reason"] == reason
    assert shop.records() == []


def test_a_red_branch_pauses_the_run_until_it_is_green(shop):
    shop.set_up("a", check='test ! -e "$OUT/down"', work="notify = 'cat >> \"$OUT/told\"'")
    runner = shop.begin(f'touch "$OUT/down"; {HONEST}')
    wait_for(lambda: "red without any change" in shop.run("status"))
    (shop.outside / "down").unlink()
    runner.communicate(timeout=60)

    assert (runner.returncode, shop.errors(), shop.read("a")) == (0, [], "1\n")
    assert "red without any change" in shop.outside.read("told")


def test_a_check_that_fails_once_is_reported_as_flaky(shop):
    shop.set_up("a", check=f"! {{ test -e a && {FIRST_TIME}; }}")
    _, landed, _ = shop.work(HONEST)
    assert "second try" in landed["message"]


@pytest.mark.parametrize(
    "hook",
    [
        "grep -q mended a || { echo mended >> a; exit 1; }",
        "git symbolic-ref -q HEAD || exit 1; grep -q mended a || { echo mended >> a; exit 1; }",
    ],
)
def test_a_hook_may_mend_files_and_ask_for_a_branch(shop, hook):
    shop.set_up("a").hook(hook).work(HONEST)

    assert shop.read("a") == "1\nmended\n"
    assert shop.git("branch", "--format=%(refname:short)").split() == ["main"]


def test_failures_get_no_commits_of_their_own(shop):
    shop.set_up("a", "b", "c", "d", settings='order = "any"')
    script = f'case "$PLANSYNC_TITLE" in a | c | d) exit 1 ;; esac; {HONEST}'
    shop.work(script, code=3)

    subjects = shop.git("log", "--format=%s").splitlines()[:-1]
    assert subjects == ["Record 4 attempts that did not land", "b"]
    assert len(shop.errors()) == 6
    assert shop.is_tidy()
    assert shop.api().check(strict=True) == []


def test_a_retry_gets_more_arguments(shop):
    shop.set_up("a", work='retry_args = ["strong"]')
    shop.work(f'try() {{ [ "$1" = strong ] && {HONEST.replace(";", " &&")}; }}; try')
    assert shop.read("a") == "2\n"


def test_the_prompt_and_next_say_what_surrounds_the_task(shop):
    shop.write("x", "").set_up(
        "# Plan", " ", " Use tabs.", " ", "## Phase 1", " ", " Be brief.", " ", "a", "b"
    )
    shop.work(HONEST, "--task", "a", code=0)
    told = shop.run("next")
    shop.work(f'cat > "$OUT/prompt"; {HONEST}')

    for text in (told, shop.outside.read("prompt")):
        assert "Use tabs." in text and "Be brief." in text and "Just " in text


def test_a_killed_attempt_is_kept_though_its_task_has_gone(shop):
    runner = shop.set_up("a").begin('echo hours > half; touch "$OUT/wrote"; sleep 60')
    wait_for((shop.outside / "wrote").exists)
    runner.kill()
    runner.communicate()
    shop.write("PLAN.md", "- [ ] b\n").commit()

    shop.work(HONEST)
    assert "+hours" in shop.git("log", "--all", "-p")


def test_a_failing_test_about_a_rate_limit_is_no_rate_limit(shop):
    shop.set_up("a").work("echo 'FAILED test_burst - 429 Too Many Requests'; exit 1", code=3)
    assert shop.states() == ["escalated"]
