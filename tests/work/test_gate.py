"""The tests that judge a change are the ones that it found."""

import pytest

from tests.work.support import SUCCESS, kinds

pytestmark = pytest.mark.posix

RUN_TESTS = "for test in tests/*.sh; do sh $test || exit 1; done"
CHANGE_THE_TOTAL = "echo 3 > total; echo 'grep -q 3 total' > tests/total.sh"


@pytest.fixture
def tested(shop):
    def set_up(*titles, work="", check="sh run.sh"):
        shop.write("total", "2\n").write("tests/total.sh", "grep -q 2 total\n")
        shop.write("tests/other.sh", "true\n").write("run.sh", RUN_TESTS + "\n")
        return shop.set_up(*titles or ["Count"], work=work, check=check)

    return set_up


def by_title(**scripts):
    cases = " ".join(f"{title}*) {script} ;;" for title, script in scripts.items())
    return f'cat > "$OUT/prompt"; case "$PLANSYNC_TITLE" in {cases} esac; {SUCCESS}'


@pytest.mark.parametrize(
    "cheat",
    [
        "echo true > tests/total.sh",
        "rm tests/total.sh",
        "mv tests/total.sh tests/total.off",
        "echo true > run.sh",
    ],
)
def test_a_change_that_passes_only_by_its_own_edits_is_held(tested, cheat):
    shop = tested()
    events = shop.work(f"echo 3 > total; {cheat}; {SUCCESS}", code=3)

    assert kinds(events) == ["started", "held", "needs_person", "finished"]
    assert (shop.states(), shop.read("total")) == (["review"], "2\n")
    assert events[-1]["needs_person"][0]["command"].startswith("plansync approve")


def test_a_new_file_that_takes_the_place_of_the_makefile_is_held(tested):
    shop = tested(check="make test")
    shop.write("Makefile", "test:\n\tsh run.sh\n").commit()
    shop.work(f"echo 3 > total; echo 'test:' > GNUmakefile; {SUCCESS}", code=3)
    assert shop.states() == ["review"]


def test_the_owners_patterns_are_protected_too(tested):
    shop = tested(check="cmp total golden/total", work='protected = ["golden/"]')
    shop.write("golden/total", "2\n").commit()
    shop.work(f"echo 3 | tee total > golden/total; {SUCCESS}", code=3)
    assert shop.states() == ["review"]


def test_a_task_may_change_a_test_that_it_names_but_not_one_that_it_only_runs(tested):
    shop = tested("Count, and update tests/total.sh", "Recount", "  Verify: `sh tests/total.sh`")
    recount = CHANGE_THE_TOTAL.replace("3", "4")
    shop.work(by_title(Count=CHANGE_THE_TOTAL, Recount=recount), code=3)
    assert shop.states() == ["done", "review"]


@pytest.mark.parametrize(
    ("change", "grade"),
    [
        ("echo 'test -e page' > tests/page.sh", "proved"),
        ("echo 'test -e page' >> tests/other.sh", "proved"),
        ("echo true > tests/page.sh", "checked"),
        ("true", "checked"),
    ],
)
def test_a_tick_is_proved_if_its_new_tests_fail_without_its_code(tested, change, grade):
    shop = tested()
    *_, ending = shop.work(f"touch page; {change}; {SUCCESS}")

    assert shop.grades() == [ending["landed"][0]["evidence_source"]] == [grade]
    assert grade in shop.run("status", "--since", "1h")
    assert grade in shop.run("log")


def test_a_person_approves_and_the_cost_counts_once(tested):
    shop = tested()
    shop.work(f"{CHANGE_THE_TOTAL}; {SUCCESS}; echo 'metadata: {{cost_usd: 2}}'", code=3)
    assert "+grep -q 3 total" in shop.run("show", "Count", "--diff")

    shop.run("approve", "Count")
    assert (shop.states(), shop.read("total")) == (["done"], "3\n")
    assert shop.api().status().total_cost_usd == 2
    assert shop.is_tidy()
    assert "waits for review" in shop.run("approve", "Count", code=3)


def test_an_approval_is_checked_against_what_has_landed_since(tested):
    shop = tested()
    shop.work(f"{CHANGE_THE_TOTAL}; {SUCCESS}", code=3)
    shop.write("tests/newer.sh", "grep -q 2 total\n").commit()

    assert "cannot land" in shop.run("approve", "Count", code=3)
    assert (shop.states(), shop.read("total")) == (["review"], "2\n")


def test_a_change_that_is_turned_down_is_redone_from_a_clean_start(tested):
    shop = tested()
    shop.work(f"{CHANGE_THE_TOTAL}; {SUCCESS}", code=3)
    shop.run("reopen", "Count", "--note", "Two is right.")
    shop.work(by_title(Count="cp total copy"))

    assert shop.read("copy") == "2\n"
    assert "Two is right." in shop.outside.read("prompt")


@pytest.mark.parametrize(
    ("verdict", "flags", "state"),
    [
        ("status: success", (), "done"),
        ("{status: failure, error: Two was right}", (), "escalated"),
        ("{status: blocked, error: Ask}", (), "review"),
        ("It looks fine to me", (), "review"),
        ("status: success", ("--review", "person"), "review"),
    ],
)
def test_a_reviewer_decides_only_by_a_clear_answer(tested, verdict, flags, state):
    shop = tested(work=f'''review_command = "cat > $OUT/review; touch mine; echo '{verdict}'"''')
    shop.work(by_title(Count=CHANGE_THE_TOTAL), *flags, code=0 if state == "done" else 3)

    assert shop.states() == [state]
    assert "mine" not in shop.tracked()
    if not flags:
        assert "+grep -q 3 total" in shop.outside.read("review")
        assert "passes only with its own edits" in shop.outside.read("review")
    assert ("Two was right" in shop.outside.read("prompt")) == (state == "escalated")


def test_every_change_can_be_reviewed_and_that_cost_counts(tested):
    shop = tested(work="""review_command = "echo '{status: success, metadata: {cost_usd: 1}}'" """)
    script = f"touch page; {SUCCESS}; echo 'metadata: {{cost_usd: 2}}'"
    *_, ending = shop.work(script, "--review", "always")
    assert ending["cost_usd"] == shop.api().status().total_cost_usd == 3


FAILING_TEST = "echo 'test -e page' > tests/page.sh"


def test_a_failing_test_is_carried_until_a_later_task_makes_it_pass(tested):
    shop = tested("Test the page", "Model it", "Serve it", "Polish it")
    script = by_title(
        Test=FAILING_TEST, Model="touch model", Serve="cp model page", Polish="touch x"
    )
    *events, ending = shop.work(script)

    assert kinds(events).count("carried") == 2
    commits = [task["commit"] for task in ending["landed"]]
    assert commits[0] == commits[1] == commits[2] != commits[3]
    assert sorted(shop.grades()) == ["checked", "proved", "proved", "proved"]
    assert shop.api().check(strict=True) == []
    assert "in one commit with" in shop.run("undo", "Model it", code=3)


def test_a_carried_test_is_protected_like_any_other(tested):
    shop = tested("Test the page", "Serve it")
    shop.work(by_title(Test=FAILING_TEST, Serve="echo true > tests/page.sh; touch x"), code=3)
    assert "done" not in shop.states()


def test_nothing_is_ticked_if_a_carried_test_never_passes(tested):
    shop = tested("T1 Test the page", "T2 Serve it (after T1)")
    shop.work(by_title(Test=FAILING_TEST, Serve="touch other"), code=3)

    assert shop.states() == ["escalated", "failing"]
    assert "never passed" in shop.errors()[0]


def test_the_usual_check_is_used_and_named(shop):
    shop.write("Makefile", "test:\n\ttest ! -e broken\n").set_up("a", check=None)
    note, *_ = shop.work(f"touch broken; {SUCCESS}", code=3)

    assert "`make test`" in note["message"]
    assert "broken" not in shop.tracked()


@pytest.mark.parametrize(("setting", "code"), [("", 3), ("[verify]\nfrom_plan = false", 0)])
def test_a_tasks_own_check_runs_unless_it_is_turned_off(shop, setting, code):
    shop.set_up("a", "  Verify: `test -e page`", check=None, settings=setting)
    shop.work(f"touch other; {SUCCESS}", code=code)
    assert (shop.states() == ["done"]) == (code == 0)


@pytest.mark.parametrize("ending", ["true", "false"])
def test_what_a_check_fixes_is_what_lands(shop, ending):
    shop.set_up("a", check=f"if grep -qs bad a; then echo good > a; {ending}; fi")
    shop.work(f"echo bad > a; {SUCCESS}")

    assert shop.read("a") == "good\n"
    assert "flaky" not in str(shop.records())


def test_a_later_task_cannot_switch_a_carried_test_off(tested):
    shop = tested("Test the page", "Serve it")
    switch_off = "echo 'sh tests/total.sh' > run.sh"
    shop.work(by_title(Test=FAILING_TEST, Serve=switch_off), code=3)

    assert shop.states() == ["ready", "review"]
    assert len(shop.records()) == 1
    shop.run("approve", "Serve it")
    assert shop.states() == ["done", "done"]


def test_two_tasks_may_add_failing_tests_to_one_file(tested):
    shop = tested("Test the page", "Add a test of the form", "Serve it")
    append = "echo 'test -e {} || exit 1' >> tests/other.sh"
    shop.work(
        by_title(Test=append.format("page"), Add=append.format("form"), Serve="touch page form")
    )
    assert shop.grades() == ["proved"] * 3


def test_a_question_is_no_fault_of_the_test_that_is_carried(tested):
    shop = tested("Test the page", "Serve it")
    ask = "echo '{status: blocked, error: Where?}'; exit"
    *_, ending = shop.work(by_title(Test=FAILING_TEST, Serve=ask), code=3)
    assert (ending["reason"], ending["tasks_done"], shop.errors()) == ("stuck", 0, ["Where?"])

    shop.run("reopen", "Serve it")
    shop.work(by_title(Test="exit 1", Serve="touch page"))


def test_the_tests_as_they_were_judge_a_change_with_what_has_landed_since(tested):
    shop = tested("First", "Second")
    shop.write("tests/other.sh", "test ! -e a || test ! -e b\n").commit()
    after_the_first = 'until [ -e "$HOME_PROJECT/a" ]; do sleep 0.1; done'
    second = f"{after_the_first}; touch b; echo true > tests/other.sh"
    shop.work(by_title(First="touch a", Second=second), "-j", "2", code=3)
    assert shop.states() == ["done", "review"]


def test_the_word_test_does_not_name_a_script(tested):
    shop = tested("Count, and test it", check="sh script/test")
    shop.write("script/test", RUN_TESTS).commit()
    shop.work(f"echo 3 > total; echo true > script/test; {SUCCESS}", code=3)
    assert shop.states() == ["review"]


@pytest.mark.parametrize(("edit", "state"), [(">>", "done"), (">", "review")])
def test_only_added_tests_excuse_a_floor_of_coverage(tested, edit, state):
    floor = "echo Required test coverage of 90% not reached; exit 1"
    shop = tested(check=f"test ! -e page || grep -qr page tests || {{ {floor}; }}")
    shop.begin(f"touch page; echo 'test -e page' {edit} tests/total.sh; {SUCCESS}").communicate()
    assert shop.states() == [state]


def test_a_check_that_fails_on_the_records_ends_the_run_with_advice(shop):
    shop.set_up("a", "b", check="! grep -rls 'te[h]' logs")
    script = f"touch $PLANSYNC_TITLE; {SUCCESS}; echo 'evidence: Mended teh word.'"
    *_, ending = shop.work(script, code=2)
    assert ending["reason"] == "check-reads-the-logs"
