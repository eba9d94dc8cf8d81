"""`work --pull-requests`, against a remote whose default branch takes no push."""

import pytest

from tests.work.support import HONEST, SUCCESS, Workshop, kinds, wait_for

pytestmark = pytest.mark.posix

PROTECT = (
    '#!/bin/sh\n[ "$1" != refs/heads/main ] || [ "$MERGING" ] || { echo Protected; exit 1; }\n'
)
OPENER = """open_pull_request = 'cat > "$OUT/${PLANSYNC_BRANCH##*/}"'"""
AGENT = f'echo "$PLANSYNC_TITLE" >> "$OUT/calls"; {HONEST}'


@pytest.fixture
def clone(tmp_path, monkeypatch):
    monkeypatch.setenv("OUT", str(tmp_path / "out"))
    seed = Workshop(tmp_path / "seed").write("test.sh", "test ! -e broken\n")
    seed.set_up("T1 a", "T2 b", "T3 c (after T1)", work=OPENER, check="sh test.sh")
    seed.outside.write("calls", "")
    seed.git("clone", "-q", "--bare", ".", tmp_path / "remote.git")
    (Workshop(tmp_path / "remote.git").write("hooks/update", PROTECT) / "hooks/update").chmod(0o755)

    def make(name):
        project = Workshop(tmp_path / name)
        project.git("clone", "-q", tmp_path / "remote.git", ".")
        return project

    return make


def propose(project, *flags, script=AGENT, code=3):
    *_, ending = project.work(script, "--pull-requests", *flags, code=code)
    return [each["branch"] for each in ending["pull_requests"]]


def merge(host, branch, how="merge --squash"):
    host.shell(f"""git fetch -q; git {how} origin/{branch}; git commit -qm Merged
        MERGING=1 git push -q origin main :{branch}""")


@pytest.mark.parametrize("how", ["merge --squash", "merge --no-ff --no-edit", "cherry-pick"])
def test_each_task_is_done_once_and_what_depends_on_it_waits_for_the_merge(clone, how):
    first, second, host = clone("first"), clone("second"), clone("host")
    a, b = propose(first)
    assert propose(second) == [a, b]
    changed = first.git("diff", "--name-only", f"main...origin/{a}").split()
    assert [path.split("/")[0] for path in changed] == ["a", "logs"]
    assert first.is_tidy()

    merge(host, b, how)
    merge(host, a, how)
    (c,) = propose(second)
    merge(host, c, how)
    assert propose(first, code=0) == []
    assert len(first.outside.read("calls").splitlines()) == 3
    host.run("sync")
    assert host.read().count("[x]") == 3


def test_a_doubt_goes_to_the_reviewers_as_words(clone):
    first = clone("first")
    words = "echo 'evidence: \"Closes #12\"'; echo 'metadata: {cost_usd: 2}'"
    (branch,) = propose(
        first, "--task", "T1", script=f"touch broken; echo > test.sh; {SUCCESS}; {words}"
    )
    text = first.outside.read(branch.rpartition("/")[2])

    assert "its own edits to test.sh" in text and "$2.00" in text and "Checked" in text
    assert "#12" not in text


def test_a_branch_that_is_deleted_unmerged_needs_a_person_and_is_then_redone(clone):
    first, second = clone("first"), clone("second")
    a, b = propose(first)
    second.git("push", "-q", "origin", f":{a}")
    *events, ending = second.work(AGENT, "--pull-requests", code=3)

    assert kinds(events) == ["blocked", "needs_person"]
    assert "deleted unmerged" in ending["needs_person"][0]["reason"]
    assert propose(first) == [b]
    second.run("reopen", "T1", "--note", "In blue.")
    assert propose(second, script=f'grep -q "In blue" && touch blue && {SUCCESS}') == [a, b]


def test_a_task_is_redone_on_its_branch_and_keeps_a_reviewers_commit(clone):
    first, host = clone("first"), clone("host")
    a, b = propose(first)
    host.shell(f"git fetch -q; git checkout -q {a}; echo nit >> a; git commit -qam Nit")
    host.git("push", "-q")
    first.run("reopen", "T1", "--note", "More.")

    assert propose(first, script=f"cp a more; {SUCCESS}") == [a, b]
    host.git("pull", "-q", "--ff-only")
    assert host.read("more") == "1\nnit\n"
    assert len(host.records()) == 1


def test_with_a_time_limit_it_goes_on_as_merges_arrive(clone):
    first, host = clone("first"), clone("host")
    a, _ = propose(first)
    runner = first.begin(AGENT, "--pull-requests", "--max-time", "100")
    wait_for(lambda: "is running" in first.run("status"))
    merge(host, a)
    wait_for(lambda: "plansync/task/plan-t3" in host.git("ls-remote", "origin"))
    first.run("stop")
    runner.communicate()
    assert runner.returncode == 3


def test_a_refused_push_keeps_the_change_for_a_pull_request(clone):
    first = clone("first")
    *_, ending = first.work(AGENT, "--push", code=3)
    assert "--pull-requests" in ending["message"]

    assert len(propose(first)) == 2
    assert first.outside.read("calls") == "a\nb\n"


def test_a_merged_result_for_other_words_holds_the_task_for_a_person(clone):
    first, host = clone("first"), clone("host")
    a, _ = propose(first)
    host.replace("T1 a", "T1 an a")
    host.commit()
    merge(host, a)
    assert host.states()[0] == "needs_person"

    host.run("done", "T1")
    assert host.states() == ["done", "ready", "ready"]
