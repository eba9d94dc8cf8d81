"""`show`, `undo` and `stop`, and `status` during a run."""

import pytest

from tests.work.support import HONEST, SUCCESS, wait_for

pytestmark = pytest.mark.posix

KEY = "ghp_" + "k7Lm2Q" * 6
WAIT = 'touch "$OUT/began"; until [ -e "$OUT/go" ]; do sleep 0.1; done'


def test_show_tells_the_whole_story(shop):
    question = "Which one? " * 60 + "The last."
    shop.set_up("a").work(f"echo '{{status: blocked, error: \"{question}\"}}'", code=3)
    assert question in shop.run("show", "a")

    shop.run("reopen", "a", "--note", "The first.")
    *_, ending = shop.work(f"{HONEST}; echo 'metadata: {{cost_usd: 1.5}}'")
    story = shop.json("show", "a", "--diff")
    assert [step["status"] for step in story["steps"]] == ["blocked", "reopen", "success"]
    assert story["steps"][-1]["commit"] == ending["landed"][0]["commit"]
    assert "+1" in story["diff"] and "PLAN.md" not in story["diff"]
    assert "$1.50" in shop.run("show", "a")


def test_a_live_run_can_be_watched_and_stopped(shop):
    runner = shop.set_up("a", "b").begin(f"echo Thinking {KEY}; {WAIT}; echo Then; {HONEST}")
    wait_for(lambda: "Worker 1" in shop.run("status"))
    follower = shop.start("show", "a", "--follow")
    assert follower.stdout.readline() == "Thinking [REDACTED]\n"
    assert shop.json("stop")["stopping"] == ["main"]

    shop.outside.write("go", "")
    assert follower.stdout.read().startswith("Then\n")
    follower.communicate()
    runner.communicate()
    assert (runner.returncode, shop.states()) == (3, ["done", "ready"])
    assert "No run is going" in shop.run("stop")
    shop.work(HONEST)


def test_status_says_that_a_run_was_killed(shop):
    runner = shop.set_up("a").begin(WAIT)
    wait_for((shop.outside / "began").exists)
    runner.kill()
    runner.communicate()
    assert "was killed" in shop.run("status", "--since", "1h")


def test_undo_reverts_the_code_and_tells_the_next_attempt(shop):
    *_, ending = shop.set_up("a", "b").work(HONEST)
    shop.run("undo", "a", "--note", "In blue.")

    assert (shop.states(), "a" in shop.tracked()) == (["ready", "done"], False)
    assert shop.is_tidy() and shop.api().check(strict=True) == []
    shop.work(f'cat > "$OUT/prompt"; {HONEST}')
    assert "In blue." in shop.outside.read("prompt")
    assert (
        f"took back an earlier change for this task: `git show {ending['landed'][0]['commit']}"
        in shop.outside.read("prompt")
    )


def test_after_a_plain_reopen_the_next_attempt_is_told_what_has_landed(shop):
    *_, ending = shop.set_up("a").work(HONEST)
    shop.run("reopen", "a")
    shop.work(f"cat > prompt; {SUCCESS}")
    assert f"still here: `git show {ending['landed'][0]['commit']}" in shop.read("prompt")


@pytest.mark.parametrize(
    ("script", "check"),
    [(f'echo "$PLANSYNC_TITLE" >> list; {SUCCESS}', "true"), (HONEST, "test ! -e b || test -e a")],
)
def test_undo_names_the_later_tasks_in_its_way_and_changes_nothing(shop, script, check):
    shop.set_up("T1 a", "T2 b", check=check).work(script)
    tip = shop.git("rev-parse", "main")

    assert "plan#t2" in shop.run("undo", "T1", code=3)
    assert shop.git("rev-parse", "main") == tip and shop.is_tidy()
    shop.run("undo", "T1", "T2")
    assert "[x]" not in shop.read()


def test_undo_works_during_a_run_and_on_its_branch(shop):
    script = f'[ "$PLANSYNC_TITLE" = a ] || {{ {WAIT}; }}; {HONEST}'
    runner = shop.set_up("a", "b").begin(script, "--branch", "night")
    wait_for((shop.outside / "began").exists)
    assert "git merge night" in shop.run("undo", "a")
    shop.outside.write("go", "")
    runner.communicate()

    assert runner.returncode == 0
    assert shop.git("log", "--format=%s", "main..night").splitlines() == ["a", "b", "Undo a", "a"]


def test_undo_refuses_a_tick_that_work_did_not_make(shop):
    shop.set_up("a").apply("a")
    shop.commit()
    assert "Revert its code yourself" in shop.run("undo", "a", code=3)
