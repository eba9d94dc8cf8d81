"""Honest agents in repositories, and with habits, that git makes awkward."""

import os

import pytest

from tests.support import codes
from tests.work.support import HONEST, SUCCESS, kinds

pytestmark = pytest.mark.posix

COMMIT_ALL = "git add -A; git commit -qm Work"
LOCAL_SUBMODULE = "git -c protocol.file.allow=always submodule -q"


def first_error(shop, script, *flags):
    shop.replace("max_attempts = 2", "max_attempts = 1", "plansync.toml")
    shop.git("commit", "-qm", "Once", "plansync.toml")
    shop.work(f"{script}; {HONEST}", *flags, code=3)
    assert not (shop / "a").exists()
    return shop.errors()[0]


@pytest.fixture
def with_a_submodule(shop):
    library = shop.outside.write("code", "1\n")
    library.shell(f"git init -q; {COMMIT_ALL}")
    shop.set_up("a", work=f'setup = "{LOCAL_SUBMODULE} update --init"')
    shop.shell(f"{LOCAL_SUBMODULE} add {library.root} lib; {COMMIT_ALL}")
    return shop


@pytest.mark.parametrize("then", ["true", COMMIT_ALL])
def test_code_in_a_nested_repository_is_no_success(shop, then):
    script = f"(git init -q web; cd web; echo 1 > code; {then})"
    assert "cannot take in web" in first_error(shop.set_up("a"), script)


@pytest.mark.parametrize("then", ["true", COMMIT_ALL])
def test_code_in_a_submodule_is_no_success(with_a_submodule, then):
    script = f"(cd lib; echo 2 > code; {then})"
    assert "cannot take in lib" in first_error(with_a_submodule, script)


def test_a_submodule_may_move_to_a_commit_of_its_remote(with_a_submodule):
    shop = with_a_submodule
    shop.outside.write("code", "2\n").commit()
    shop.work(f"{LOCAL_SUBMODULE} update --remote; {SUCCESS}")
    assert shop.git("rev-parse", "HEAD:lib") == shop.outside.git("rev-parse", "HEAD")


def test_line_endings_that_git_warns_of_still_land(shop):
    shop.set_up("a").shell("git config core.autocrlf input; git config core.safecrlf true")
    shop.work(rf'printf "x\r\n" > run.bat; {SUCCESS}')
    assert shop.git("show", "HEAD:run.bat") == "x\n"


def test_a_file_that_was_never_normalised_is_not_the_agents_change(shop):
    shop.write("old.txt", "x\r\n").set_up("a").write(".gitattributes", "* text eol=lf\n")
    shop.shell("git add .gitattributes; git commit -qm Endings")
    shop.work(HONEST, "--branch", "night")
    assert shop.git("diff", "main", "night", "--", "old.txt") == ""


@pytest.mark.parametrize(
    ("script", "error"),
    [("git checkout -q old", "switched to the branch old"), ("git checkout -q HEAD~", "it left")],
)
def test_an_agent_on_another_commit_undoes_nothing(shop, script, error):
    shop.set_up("a").git("branch", "old")
    shop.write("mine", "").commit()
    assert error in first_error(shop, script)
    assert (shop / "mine").exists()


def test_an_agent_on_the_landing_branch_ends_the_run(shop):
    script = f"git checkout -q night; touch broken; {COMMIT_ALL}; {SUCCESS}"
    ending = shop.set_up("a").work(script, "--branch", "night", code=3)[-1]
    assert "with no check" in ending["message"]


@pytest.mark.parametrize("file", ["list", "untracked"])
def test_a_stash_that_an_agent_pops_is_put_back(shop, file):
    shop.set_up("a").write(file, "Mine").git("stash", "-u")
    stash = shop.git("stash", "list", "--format=%H %gs")
    assert "stash" in first_error(shop, "git stash -q; git stash pop -q")
    assert shop.git("stash", "list", "--format=%H %gs") == stash


def test_a_stash_that_the_user_drops_stays_away(shop):
    shop.set_up("a").write("list", "Mine").git("stash")
    shop.work(f'git -C "$HOME_PROJECT" stash drop -q; {HONEST}')
    assert shop.git("stash", "list") == ""


def test_records_land_though_an_agent_ignores_the_logs(shop):
    shop.set_up("a", "b", settings='branch_writes = "records"').git("checkout", "-qb", "night")
    events = shop.work(f"echo logs > .gitignore; {HONEST}")
    assert kinds(events).count("landed") == len(shop.records()) == 2


def test_code_in_the_log_folder_and_a_file_added_by_force_land(shop):
    shop.write(".gitignore", "*.bin\n").write("logs/handler.py", "").set_up("a")
    shop.work(f"echo 1 > logs/handler.py; touch a.bin b.bin; git add -f a.bin; {SUCCESS}")
    assert shop.read("logs/handler.py") == "1\n"
    assert shop.git("ls-files", "*.bin") == "a.bin\n"


def test_a_lock_file_that_setup_and_the_agent_both_edit_lands(shop):
    shop.set_up("a", work='setup = "echo generated >> list"')
    assert "redo" not in kinds(shop.work(f"echo added >> list; {SUCCESS}"))
    assert shop.read("list") == "generated\nadded\n"


def test_what_setup_makes_does_not_land_once_it_is_no_longer_ignored(shop):
    shop.write(".gitignore", ".env\n").set_up("a", work='setup = "echo token > .env"')
    shop.work(f"echo other > .gitignore; {SUCCESS}")
    assert not (shop / ".env").exists()
    assert "edits-dropped" in codes(shop.records()[0]["warnings"])


def test_a_file_may_become_a_folder(shop):
    shop.write("folder/file", "").set_up("a")
    shop.work(f"rm -r list folder; mkdir list; touch list/file folder; {SUCCESS}")
    assert shop.git("ls-files", "list", "folder").split() == ["folder", "list/file"]


def test_the_message_can_suit_a_hook_that_is_strict_about_it(shop):
    shop.set_up("a", work='commit_subject = "feat: {title}"')
    hook = "#!/bin/sh\ngrep -q '^feat: a$' $1 && ! grep -q '.\\{101\\}' $1\n"
    os.chmod(shop.write(".git/hooks/commit-msg", hook) / ".git/hooks/commit-msg", 0o755)
    shop.work(f"{HONEST}; echo 'evidence: {'word ' * 50}'")
    assert shop.states() == ["done"]


def test_a_file_that_was_never_normalised_can_be_edited(shop):
    shop.write("run.bat", "x\r\n").set_up("a").write(".gitattributes", "*.bat text eol=crlf\n")
    shop.shell("git add .gitattributes; git commit -qm Endings")
    shop.work(f"printf 'y\\r\\n' >> run.bat; {SUCCESS}", "--branch", "night")
    assert shop.git("show", "night:run.bat") == "x\ny\n"
