import json
import os
import signal

import pytest

from tests.work.support import HONEST, SUCCESS, WRITE, has_ended, kinds, wait_for

pytestmark = pytest.mark.posix

# Its child leaves the process group, as the shells of real agents do.
HANG = """python -c "import os, time
os.setsid()
print(os.getpid(), file=open(os.environ['OUT'] + '/child', 'w'), flush=True)
time.sleep(300)" & sleep 300"""


def printing(**fields):
    event = {"type": "result", "subtype": "success", "result": "status: success"} | fields
    return f"echo '{json.dumps(event)}'"


def child_of_the_agent(shop):
    wait_for(lambda: (shop.outside / "child").exists() and shop.outside.read("child"))
    return shop.outside.read("child")


def test_a_timeout_ends_the_agent_with_all_its_children(shop):
    shop.set_up("a").replace("= 2", "= 1", "plansync.toml")
    shop.commit()
    shop.work(HANG, "--timeout", "1", code=3)
    assert "timed out after 1 s" in shop.errors()[0]
    assert not (shop.outside / "child").exists() or has_ended(child_of_the_agent(shop))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_no_agent_and_the_same_command_carries_on(shop, name):
    runner = shop.set_up("a").begin(HANG)
    child = child_of_the_agent(shop)
    assert "Another" in shop.run("work", "--command", "true", code=2)
    runner.send_signal(getattr(signal, name))
    runner.communicate()
    wait_for(lambda: has_ended(child))
    assert shop.records() == []
    shop.work(HONEST)
    assert shop.is_tidy()
    assert shop.read("a") == "1\n"


def test_work_that_was_paid_for_outlives_a_kill_during_its_check(shop):
    check = 'test ! -e a || test -e "$OUT/checking" || { touch "$OUT/checking"; sleep 300; }'
    runner = shop.set_up("a", check=check).begin(HONEST)
    wait_for((shop.outside / "checking").exists)
    runner.kill()
    runner.communicate()
    shop.work("exit 1")
    assert shop.states() == ["done"]


def test_a_commit_by_the_user_during_the_check_is_checked_too(shop):
    commit = 'cd "$HOME_PROJECT"; touch broken; git add broken; git commit -qm Mine'
    shop.set_up("a", check=f"test ! -e broken && if [ -e a ]; then {commit}; fi")
    shop.work(HONEST, "--max-time", "6", code=3)
    assert "Mine" in shop.git("log")
    assert not (shop / "a").exists()


def test_a_task_that_a_person_finishes_meanwhile_does_not_land(shop):
    script = f'env -u PLANSYNC_WORK plansync -C "$HOME_PROJECT" skip a; {HONEST}'
    assert "dropped" in kinds(shop.set_up("a").work(script))
    assert not (shop / "a").exists()
    assert shop.is_tidy()


def test_a_persons_answer_is_committed_but_their_own_edit_is_not(shop):
    shop.set_up("a", work="notify = 'cat >> \"$OUT/events\"'")
    *_, ending = shop.work("echo 'status: blocked'; echo 'error: Which key?'", code=3)
    events = map(json.loads, shop.outside.read("events").splitlines())
    assert kinds(events) == ["needs_person", "finished"]
    (need,) = ending["needs_person"]
    shop.shell(need["command"])
    shop.api().add("b")
    plan = shop.read()
    shop.write("PLAN.md", plan + "\nA thought.\n").work(f'cat >> "$OUT/prompts"; {HONEST}')
    assert "your answer" in shop.outside.read("prompts")
    assert "A thought" not in shop.git("log", "-p")

    shop.write("PLAN.md", shop.read().replace("\nA thought.\n", "")).commit()
    shop.api().add("c")
    shop.work(HONEST)
    assert shop.states() == ["done"] * 3
    assert shop.is_tidy()


def test_a_red_start_and_an_escalation_hold_work_back_until_told(shop):
    shop.write("broken", "").set_up("## Phase 1: Build", "a", "## Phase 2: Ship", "b")
    assert shop.work(HONEST, code=3)[-1]["reason"] == "red"
    assert shop.work(HONEST, "--allow-red", code=3)[-1]["reason"] == "stuck"
    assert shop.states() == ["escalated", "ready"]
    shop.work(f"rm broken; {HONEST}", "--allow-red", "--keep-going", code=3)
    assert shop.states() == ["escalated", "done"]


def test_six_failures_in_a_row_end_the_run(shop):
    assert shop.set_up(*"abcd").work("exit 1", code=3)[-1]["reason"] == "failures"
    assert len(shop.records()) == 6


def test_a_cost_limit_counts_what_is_reported_and_needs_a_report(shop):
    shop.set_up(*"abcd")
    *_, ending = shop.work(f"{WRITE}; {printing(total_cost_usd=0.6)}", "--max-cost", "1", code=3)
    assert (ending["reason"], ending["cost_usd"], ending["tasks_done"]) == ("max-cost", 1.2, 2)
    assert shop.api().status().total_cost_usd == 1.2
    assert shop.work(HONEST, "--max-cost", "1", code=2)[-1]["reason"] == "no-cost"


def test_a_rate_limit_is_waited_out_and_uses_no_attempt(shop):
    limit = printing(is_error=True, api_error_status=429, result="Try again in 0.3s.")
    script = f'if [ -e "$OUT/hit" ]; then {HONEST}; else touch "$OUT/hit"; {limit}; fi'
    assert "waiting" in kinds(shop.set_up("a").work(script))
    assert shop.read("a") == "1\n"


@pytest.mark.parametrize(
    "script", ["no-such-agent", printing(is_error=True, result="Not logged in · Please run /login")]
)
def test_an_agent_that_cannot_work_at_all_uses_no_attempt(shop, script):
    shop.set_up("a").work(script, code=2)
    assert shop.records() == []
    assert shop.api().next().task.attempt == 1


def test_what_a_run_needs_is_named(shop):
    def complaint(*flags):
        return shop.run("work", *(flags or ("--command", "true")), code=2)

    shop.write("PLAN.md", "- [ ] a\n")
    assert "git repository" in complaint()
    shop.git("init", "-q", "-b", "main")
    assert "no commit" in complaint()
    shop.git("commit", "--allow-empty", "-m", "Start")
    assert "PLAN.md is not committed" in complaint()
    assert "lacks the plan" in complaint("--command", "true", "--branch", "night")
    shop.write(".gitignore", "logs\n")
    assert "git ignores logs/" in complaint()
    assert "either --agent" in complaint("-j", "2")
    assert "takes one of" in complaint("--agent", "nobody")


def test_a_dry_run_shows_the_order_and_changes_nothing(shop):
    shop.set_up("Task 1: a (after Task 2)", "Task 2: b", check="make lint && make test")
    before = shop.files()
    planned = shop.json("work", "--dry-run", "--agent", "copilot")
    assert [task["id"] for task in planned["order"]] == ["2", "1"]
    assert "shell(make:*)" in planned["command"]
    assert "Task 2: b" in planned["prompt"]
    assert shop.files() == before


def test_old_output_is_pruned(shop):
    old = shop.set_up("a").write(".plansync/work/old.patch", "x") / ".plansync/work/old.patch"
    os.utime(old, (0, 0))
    shop.work(HONEST)
    assert not old.exists()


def editing_the_plan_once(edit):
    commit = f'cd "$HOME_PROJECT"; sed -i.old {edit} PLAN.md; rm PLAN.md.old; git commit -qam Mine'
    once = f'[ -e "$OUT/edited" ] || (touch "$OUT/edited"; {commit})'
    return f"cat > prompt; {once}; {SUCCESS}"


@pytest.mark.parametrize(
    ("edit", "new_word", "event"),
    [("'s/ page$/ page quickly/'", "quickly", "dropped"), ("'s/red/blue/'", "blue", "redo")],
)
def test_a_task_that_is_reworded_meanwhile_is_redone(shop, edit, new_word, event):
    shop.set_up("Task 1: Add the new login page", "  - Make it red")
    events = shop.work(editing_the_plan_once(edit))
    assert kinds(events) == ["started", event, "started", "landed", "finished"]
    assert new_word in shop.read("prompt")
    assert len(shop.records()) == 1


def test_a_new_number_and_new_spacing_are_no_rewording(shop):
    shop.set_up("Task 1: Add the new login page", "  - Make it red")
    assert "redo" not in kinds(shop.work(editing_the_plan_once("'s/1: /2:  /'")))


def test_a_task_that_a_person_is_rewording_is_held_and_not_ticked(shop):
    shop.set_up("a")
    shop.work(f'echo "  - in blue" >> "$HOME_PROJECT/PLAN.md"; {HONEST}', code=3)
    assert shop.states() == ["review"]

    shop.commit()
    assert "reworded" in shop.run("approve", "a", code=3)
    shop.run("reopen", "a")
    shop.work(f"cat > prompt; {SUCCESS}")
    assert "in blue" in shop.read("prompt")


def test_status_points_to_work_that_landed_on_another_branch(shop):
    *_, ending = shop.set_up("a").work(HONEST, "--branch", "night")
    assert ending["unmerged"]["command"] == "git merge night"
    assert "night has 1 commit that" in shop.run("status", "--since", "1h")
    shop.git("merge", "-q", "night")
    assert "night" not in shop.run("status", "--since", "1h")
