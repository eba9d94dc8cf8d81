"""The checkout belongs to the person."""

import subprocess

import pytest

from tests.work.support import HONEST, SUCCESS, wait_for

pytestmark = pytest.mark.posix

AT_HOME = 'cd "$HOME_PROJECT"'


def while_working(title, script):
    return f'if [ "$PLANSYNC_TITLE" = {title} ]; then ({AT_HOME}; {script}); fi; {HONEST}'


def test_an_edit_in_the_way_is_kept_and_the_run_goes_on(shop):
    shop.set_up("a", "b")
    *_, ending = shop.work(while_working("a", "echo mine > a"), code=3)

    assert (ending["reason"], len(ending["landed"])) == ("in-the-way", 2)
    assert (shop.read("a"), "[x]" in shop.read()) == ("mine\n", False)
    assert shop.api().next().task is None
    shop.shell(f"rm a; {ending['unmerged']['command']}")
    assert shop.states() == ["done", "done"]


def test_the_same_command_brings_the_checkout_forward_later(shop):
    shop.set_up("a").work(while_working("a", "echo mine > a"), code=3)
    shop.shell("git add a; git mv a mine; git commit -qm Mine")
    shop.work("exit 1")

    assert (shop.read("a"), shop.read("mine")) == ("1\n", "mine\n")
    assert shop.is_tidy()
    assert shop.git("for-each-ref", "refs/plansync") == ""


def test_a_commit_that_was_amended_meanwhile_does_not_come_back(shop):
    shop.set_up("a").write("oops", "").commit()
    shop.work(while_working("a", "echo mine > a"), code=3)
    shop.shell("rm a; git reset -q --hard HEAD~")
    *_, ending = shop.work("exit 1", code=3)

    shop.shell(ending["unmerged"]["command"])
    assert {"a", "oops"} & set(shop.tracked()) == {"a"}


def test_ticks_arrive_around_a_note_and_what_is_staged_stays_so(shop):
    shop.set_up("a", "b")
    shop.work(while_working("a", "(echo; echo A note.) >> PLAN.md; echo x > list; git add list"))

    assert shop.read().count("[x]") == 2 and "A note." in shop.read()
    assert shop.git("status", "--short") == " M PLAN.md\nM  list\n"


def test_an_editor_that_saves_the_plan_as_it_was_loses_no_tick(shop):
    shop.set_up("a", "b")
    shop.outside.write("buffer", shop.read() + "\nA note.\n")
    shop.work(while_working("b", 'cp "$OUT/buffer" PLAN.md'))
    assert shop.read().count("[x]") == 2 and "A note." in shop.read()


def test_a_switch_of_branch_leaves_that_branch_alone(shop):
    shop.set_up("a", "b").work(while_working("a", "git checkout -qb mine"))

    assert {"a", "b"} <= set(shop.tracked())
    assert not (shop / "a").exists() and shop.is_tidy()


def test_an_edit_that_git_was_told_to_overlook_is_not_overwritten(shop):
    shop.set_up("a").write("list", "mine\n").git("update-index", "--assume-unchanged", "list")
    shop.work(f"echo x > list; {SUCCESS}", code=3)
    assert shop.read("list") == "mine\n"


def test_files_folders_and_links_may_change_places(shop):
    shop.write("folder/in", "x").write("gone/in", "x").set_up("a")
    swap = "rm -r list folder gone; mkdir list; echo y > list/in; echo z > folder; chmod +x folder"
    shop.work(f"{swap}; ln -s folder link; {SUCCESS}")

    assert (shop.read("list/in"), shop.read("link")) == ("y\n", "z\n")
    assert not (shop / "gone").exists() and shop.is_tidy()


def test_a_persons_tick_is_not_committed_without_their_code(shop):
    shop.set_up("mine", "b", settings='order = "any"').write("mine.py", "code").run("done", "mine")
    shop.work(HONEST, code=3)

    assert shop.git("show", "main:PLAN.md").count("[x]") == 1
    assert shop.states() == ["done", "done"]
    assert "mine" not in shop.tracked()


def test_what_has_landed_on_another_branch_is_offered_again_only_if_that_is_deleted(shop):
    shop.set_up("a").work(HONEST, "--branch", "night")
    assert shop.api().next().task is None
    assert "1 task landed" in shop.run("status", "--since", "1h")
    assert "+1" in shop.run("show", "a", "--diff")

    shop.git("branch", "-D", "night")
    assert shop.api().next().task.title == "a"


def test_a_file_that_cannot_be_written_whole_keeps_its_tick_back(shop):
    in_the_checkout = f'[ "$(pwd -P)" = "{shop.root}" ]'
    shop.set_up("a").write(".git/info/attributes", "a filter=full\n")
    for name, value in {
        "smudge": f"! {in_the_checkout} && cat",
        "clean": "cat",
        "required": "1",
    }.items():
        shop.git("config", f"filter.full.{name}", value)
    shop.work(HONEST, code=3)
    assert "[x]" not in shop.read() and shop.is_tidy()

    shop.write(".git/info/attributes", "").work("exit 1")
    assert (shop.read("a"), shop.states()) == ("1\n", ["done"])


def test_a_power_cut_after_the_files_have_moved_is_carried_on_from(shop, monkeypatch):
    real = subprocess.check_output(["sh", "-c", "command -v git"], text=True).strip()
    cut = 'case "$*" in *"work refs/heads/main"*) touch "$OUT/cut"; kill -9 $PPID; exit ;; esac'
    shop.outside.write("bin/git", f'#!/bin/sh\n{cut}\nexec {real} "$@"\n')
    (shop.outside / "bin/git").chmod(0o755)
    shop.set_up("a")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(shop.outside / "bin"), prepend=":")
        shop.begin(HONEST).communicate()
    wait_for((shop.outside / "cut").exists)
    shop.write(".git/refs/heads/main.lock", "")

    shop.work("exit 1")
    assert shop.states() == ["done"] and shop.is_tidy()


def test_a_commit_that_was_merged_in_and_then_dropped_does_not_come_back(shop):
    commit = "echo mine > a; touch oops; git add oops; git commit -qm Oops"
    shop.set_up("a", "b", "c")
    steps = f"""case $PLANSYNC_TITLE in a) ({AT_HOME}; echo mine > a) ;; b) ({AT_HOME}; {commit}) ;;
        c) ({AT_HOME}; rm a; git reset -q --hard HEAD~) ;; esac; {HONEST}"""
    *_, ending = shop.work(steps, code=3)

    shop.shell(ending["unmerged"]["command"])
    assert {"a", "b", "c", "oops"} & set(shop.tracked()) == {"a", "b", "c"}


def test_a_branch_that_the_person_made_meanwhile_is_not_the_agents(shop):
    mine = "git branch fix $(git commit-tree -p HEAD -m Mine HEAD^{tree})"
    shop.set_up("a").work(f"({AT_HOME}; {mine}); git checkout -q fix; {HONEST}", code=3)
    assert "switched to the branch fix" in shop.errors()[0]
    assert "Mine" in shop.git("log", "fix")


def test_a_stash_that_the_person_pops_is_no_fault_of_the_agent(shop):
    shop.set_up("a").write("list", "1\n" * 9).commit()
    shop.write("list", "mine\n" + "1\n" * 9).git("stash")
    shop.work(f"({AT_HOME}; git stash pop -q; git commit -qam Mine); echo 2 >> list; {SUCCESS}")
    assert (shop.errors(), shop.git("stash", "list")) == ([], "")
