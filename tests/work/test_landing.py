import os

import pytest

from tests.support import GITHUB_KEY, codes
from tests.work.support import HONEST, SUCCESS, WRITE, Workshop, kinds, shown_at

pytestmark = pytest.mark.posix


def test_each_task_lands_in_one_commit_with_its_tick_and_its_record(shop):
    shop.set_up("a", "b", "c").api().init()
    *events, ending = shop.work(HONEST, "-j", "2")
    assert (ending["reason"], ending["tasks_done"]) == ("complete", 3)
    assert sorted(kinds(events)) == ["landed"] * 3 + ["started"] * 3
    for landed in ending["landed"]:
        diff = shop.git("show", landed["commit"])
        assert f"+- [x] {landed['title']}" in diff
        assert f"+++ b/{landed['title']}\n" in diff
        assert "+evidence_source: checked" in diff
    assert shop.is_tidy()
    assert shop.api().check(strict=True) == []


def test_a_rejected_change_is_kept_and_the_retry_starts_clean_with_the_feedback(shop):
    shop.set_up("a", work='prompt = "list"').write("list", "Mind the cat.").commit()
    script = f"""cat > "$OUT/prompt"; echo {GITHUB_KEY}
        [ "$PLANSYNC_ATTEMPT" = 2 ] || echo x > broken; {HONEST}"""
    assert kinds(shop.work(script)) == ["started", "failed", "started", "landed", "finished"]
    prompt = shop.outside.read("prompt")
    assert "FAILED: it is broken" in prompt
    assert "Mind the cat." in prompt
    assert not shop.git("log", "--", "broken")

    kept = shop.records()[0]["kept"]
    assert kept["change"] in shop.run("log")
    assert "[REDACTED]" in shop.read(kept["output"])
    assert shop.git("show", f"{kept['change']}:broken") == "x\n"
    assert kept["change"] in prompt


def test_only_what_will_be_committed_counts(shop):
    shop.write(".gitignore", "ignored\n")
    shop.set_up("a", check="test ! -e a || test -e ignored")
    shop.work(f"touch ignored; {HONEST}", code=3)
    assert shop.states() == ["escalated"]


def test_what_setup_and_the_check_make_does_not_land(shop):
    shop.set_up("a", work='setup = "touch made"', check="test -e made && echo x >> list")
    shop.work(f"test -e made && {HONEST}")
    assert (shop.read("list"), (shop / "made").exists()) == ("", False)


def test_an_agent_may_commit_on_a_branch_of_its_own(shop):
    shop.set_up("a")
    shop.work(f"git checkout -qb mine; {WRITE}; git add -A; git commit -qm x; touch b; {SUCCESS}")
    assert (shop / "a").exists() and (shop / "b").exists()
    assert shop.git("branch").split() == ["*", "main"]


def test_conflicts_are_redone_without_using_an_attempt(shop):
    shop.set_up("a", "b", "c")
    all_have_begun = 'touch "$OUT/$PLANSYNC_TITLE"; until [ $(ls "$OUT" | wc -l) = 3 ]; do :; done'
    events = shop.work(f'{all_have_begun}; echo "$PLANSYNC_TITLE" >> list; {SUCCESS}', "-j", "3")
    assert sorted(shop.read("list").split()) == ["a", "b", "c"]
    assert "redo" in kinds(events)
    assert shop.errors() == []


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("echo Out of ideas; exit 4", "exited with 4.\nOut of ideas"),
        (f"{HONEST}; exit 1", "exited with 1"),
        ("true", "no usable result"),
        ("cat", "no usable result"),
        (f"{WRITE}; {SUCCESS}; echo 'task: b'", 'is for "b"'),
        (f"{WRITE}; {SUCCESS}; echo 'files_modified: [list]'", "none of the files"),
        (f"rm check.sh; {SUCCESS}", "can no longer start"),
        (f'rm -rf "$PLANSYNC_WORK"; {SUCCESS}', "could not be read"),
    ],
)
def test_failures_say_why(shop, script, error):
    os.chmod(shop.write("check.sh", "#!/bin/sh\n") / "check.sh", 0o755)
    shop.set_up("a", "b", check="./check.sh").replace("= 2", "= 1", "plansync.toml")
    shop.commit()
    shop.work(script, "--max-tasks", "1", code=3)
    (recorded,) = shop.errors()
    assert error in recorded
    assert shop.is_tidy()


def test_a_success_that_changes_nothing_lands_with_a_warning(shop):
    note, *_ = shop.set_up("a", check=None).work(f"{SUCCESS}; echo 'evidence: It was so.'")
    assert "agents' word" in note["message"]
    assert "no-change" in codes(shop.records()[0]["warnings"])


REFUSES_A = "#!/bin/sh\nif [ -e a ]; then echo No tabs; exit 1; fi\n"


def test_a_commit_hook_that_refuses_is_a_failed_check(shop):
    hook = shop.set_up("a").write(".git/hooks/pre-commit", REFUSES_A)
    os.chmod(hook / ".git/hooks/pre-commit", 0o755)
    shop.work(HONEST, code=3)
    assert "a commit hook refused it. No tabs" in shop.errors()[0]


def test_what_a_commit_hook_changes_is_checked_too(shop):
    shop.set_up("a", check="! grep -s bad a")
    shop.write(".git/hooks/pre-commit", "#!/bin/sh\necho bad > a; git add a\n")
    os.chmod(shop / ".git/hooks/pre-commit", 0o755)
    shop.work(HONEST, code=3)
    assert not shop.git("log", "--", "a")


def test_of_an_agents_edits_to_the_plan_only_new_tasks_land(shop):
    shop.set_up("Task 1: a", "Task 2: b")
    script = f"""plansync done 2; plansync add 'Paint it' --after 1
        echo '- [x] Sweep up' >> PLAN.md; {HONEST}"""
    shop.work(script, "--max-tasks", "1", code=3)
    tasks = [(task.title, task.state) for task in shop.api().tasks()]
    assert tasks == [("a", "done"), ("Paint it", "ready"), ("b", "ready"), ("Sweep up", "ready")]
    assert shop.api().check(strict=True) == []


def test_an_agents_own_summary_does_not_finish_its_plan(shop):
    folder = ".planning/phases/01-shed"
    shop.write(f"{folder}/01-01-PLAN.md", "- [ ] a\n- [ ] b\n")
    shop.set_up("# Nothing", settings="companions = true")
    shop.work(f"echo Done > {folder}/01-01-SUMMARY.md; {HONEST}")
    assert (shop / "b").exists()
    assert shop.read(f"{folder}/01-01-SUMMARY.md") != "Done\n"
    assert shop.is_tidy()


def test_in_its_worktree_an_agent_can_only_validate(shop):
    shop.set_up("a", "b")
    script = f"""plansync next --claim me > "$OUT/next"
        {SUCCESS} | env -u PLANSYNC_WORK plansync apply > "$OUT/receipt"
        git status --short > "$OUT/status"; {HONEST}"""
    shop.work(script, "--max-tasks", "1", code=3)
    assert "- [ ] a" in shop.outside.read("next")
    assert "only validates" in shop.outside.read("receipt")
    assert shop.outside.read("status") == ""
    assert len(shop.records()) == 1


def test_a_box_is_taken_whole_and_its_title_is_only_data(shop):
    shop.set_up("$(touch pwned) `touch pwned`", "  - [ ] part")
    assert kinds(shop.work(HONEST)).count("started") == 1
    assert shop.states() == ["done", "done"]
    assert not (shop / "pwned").exists()


def test_another_branch_takes_its_own_mode_and_leaves_the_checkout_alone(shop):
    shop.set_up("a", "b (depends on a)", settings='branch_writes = "records"').write("list", "mine")
    before = shop.files()
    shop.work(HONEST, "--branch", "night")
    assert shop.files() == before
    assert "[x]" not in shown_at(shop, "night", "PLAN.md")
    shop.git("merge", "night")
    assert shop.states() == ["done", "done"]


def test_a_project_in_a_subfolder(shop):
    app = Workshop(shop / "app").write("PLAN.md", "- [ ] a\n").write("plansync.toml", "")
    shop.set_up("# Nothing")
    app.work(f"{HONEST}; echo 'files_modified: [a]'")
    assert (app / "a").exists()
    assert app.states() == ["done"]
    assert shop.is_tidy()
