"""What lands is the task's work, and all of it."""

import pytest

from plansync.work.message import as_words
from tests.work.support import HONEST, SUCCESS

pytestmark = pytest.mark.posix

KEY = "ghp_" + "k7Lm2Q" * 6


def listing(*names):
    return f"{SUCCESS}; echo 'files_modified: [{', '.join(names)}]'"


@pytest.mark.parametrize(
    ("script", "objection"),
    [
        (f"echo TOKEN={KEY} > .env; {HONEST}", "a secret in .env"),
        (f"mkdir lib; touch lib/a main; {listing('lib/a', 'main')}", "git ignores lib/a"),
        (f"echo '# x' >> plansync.toml; {HONEST}", "only a person may change"),
        (
            f'date >> "$HOME_PROJECT/list"; touch b; {listing("list", "b")}',
            "in the user's checkout",
        ),
        (f'ln -s "$HOME_PROJECT/list" link; {SUCCESS}', "links into the checkout"),
        (f"mkdir -p docs/plans; echo '- [x] Sign' > docs/plans/b.md; {SUCCESS}", "with ticks"),
        (SUCCESS, "changed no file, and gave no evidence"),
    ],
)
def test_no_tick_for_work_that_cannot_land_whole(shop, script, objection):
    shop.write(".gitignore", "lib/\n").set_up("a").work(script, code=3)

    assert shop.states() == ["escalated"]
    assert objection in shop.errors()[0]
    assert KEY not in shop.git("log", "--all", "-p")


def test_a_fake_key_that_was_committed_already_is_no_finding(shop):
    shop.write("fixture", KEY).set_up("a").work(f"cp fixture copy; {SUCCESS}")
    assert "copy" in shop.tracked()


def test_a_hook_cannot_add_what_setup_has_made(shop):
    shop.set_up("a", work="setup = 'echo x > local'", check="touch coverage").hook("git add -A")
    shop.work(HONEST)
    assert {"a", "local", "coverage"} & set(shop.tracked()) == {"a"}


def test_the_record_lists_what_changed_and_marks_what_was_not_declared(shop):
    shop.set_up("a").work(f"touch a debug.log; {listing('a')}")
    (record,) = shop.records()

    assert (record["files"], record["undeclared"]) == (["a", "debug.log"], ["debug.log"])
    assert "debug.log (not declared)" in shop.run("show", "a")
    assert "deserves a look" in shop.run("status", "--since", "1h")


def test_the_agents_own_commit_messages_are_kept_as_words(shop):
    commit = "touch a; git add a; git commit -qm 'Use tabs' -m 'Closes #12'"
    shop.set_up("a").work(f"{commit}; {SUCCESS}; echo 'evidence: Done [skip ci]'")
    message = shop.git("log", "-1", "--format=%B")

    assert "#12" not in message and "[skip ci]" not in message
    assert "Use tabs\n\nCloses #12" in message.replace("\u2060", "")


@pytest.mark.parametrize(
    "words",
    [
        "[ci skip]",
        "[no ci]",
        "***NO_CI***",
        "@everyone",
        "GH-12",
        "!12",
        "/issues/12",
        "/merge",
        "skip-checks: true",
        "Co-authored-by: A",
        "Plansync-Task: plan#2",
    ],
)
def test_nothing_that_a_host_acts_on_survives_but_it_reads_the_same(words):
    assert words not in as_words(words)
    assert as_words(words).replace("\u2060", "") == words


def test_what_running_the_tests_leaves_does_not_land(shop):
    shop.set_up("a").work(f"mkdir __pycache__; touch __pycache__/a.pyc; {HONEST}")
    assert "__pycache__/a.pyc" not in shop.tracked()
