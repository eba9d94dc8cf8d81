"""The pre-commit hook and `check`, with real git."""

import shutil

import portalocker
import pytest

from tests.faults import interrupt, needs_fork
from tests.support import (
    DATED,
    DAY,
    GITHUB_KEY,
    REPOSITORY,
    Sandbox,
    box_plan,
    codes,
    result,
    xml_plan,
)

RECORD = f"logs/executions/{DAY}/plan-task-01-success.yaml"


@pytest.fixture
def worked(repo):
    """Task 1 is done and task 2 has failed, both committed."""
    repo.apply(1)
    repo.apply(2, "failure")
    assert repo.commit() == ""
    return repo


ERRORS = [
    ("tick-contradicts-record", "PLAN.md:4", lambda p: p.replace("[ ] Task 2", "[x] Task 2")),
    ("lost-tick", "PLAN.md:3", lambda p: p.write("PLAN.md", box_plan(4))),
    ("record-edited", f"{RECORD}:1", lambda p: p.replace("Built it.", "Built more.", RECORD)),
    ("record-edited", f"{RECORD}:1", lambda p: (p / RECORD).unlink()),
    (
        "bad-record",
        f"logs/executions/{DAY}/x.yaml:1",
        lambda p: p.write(f"logs/executions/{DAY}/x.yaml", "a: 1"),
    ),
    ("bad-date", "PLAN.md:3", lambda p: p.replace(DAY, "2026-02-30")),
    ("bad-date", "PLAN.md:3", lambda p: p.replace(DAY, "2999-01-01")),
    (
        "conflict-markers",
        "PLAN.md:1",
        lambda p: p.replace("# Plan", "<<<<<<< a\nA\n=======\nB\n>>>>>>> b"),
    ),
    ("secret", "logs/notes.txt:2", lambda p: p.write("logs/notes.txt", f"Fine\n{GITHUB_KEY}\n")),
]


@pytest.mark.parametrize(("code", "where", "spoil"), ERRORS)
def test_each_error_is_refused_by_the_hook_and_found_in_ci(worked, code, where, spoil):
    spoil(worked)
    assert code in codes(worked.api().check())
    printed = worked.commit(code=1)
    assert f"{where}: {code}: " in printed
    assert "  fix: " in printed
    assert GITHUB_KEY not in printed
    worked.commit("--no-verify")
    assert code in codes(worked.json("check", "--since", "HEAD~", code=1)["findings"])


WARNINGS = [
    ("tick-without-record", lambda p: p.replace("[ ] Task 3", "[x] Task 3")),
    ("stale-state", lambda p: p.write("PLAN.md", p.read() + "- [ ] More\n")),
    ("task-vanished", lambda p: p.replace("- [ ] Task 2: Build part 2\n", "")),
    ("duplicate-id", lambda p: p.replace("Task 4:", "Task 3:")),
    (
        "dependency-cycle",
        lambda p: [p.apply(a, "blocked", blocked_by=[b]) for a, b in ("34", "43")],
    ),
    ("logs-ignored", lambda p: p.write(".gitignore", "logs\n")),
]


@pytest.mark.parametrize(("code", "change"), WARNINGS)
def test_each_warning_passes_unless_strict(worked, code, change):
    change(worked)
    assert code in worked.run("check", "--strict", code=1)
    assert f": {code}: " in worked.commit()


HARMLESS = {
    "more work": lambda p: [p.apply(2), p.apply(3, "blocked")],
    "a reopen": lambda p: p.api().reopen("1"),
    "a formatter": lambda p: [
        p.write(path, p.read(path).replace("- [", "*   [").replace("\n", "\r\n"))
        for path in ("PLAN.md", "STATE.md", RECORD)
    ],
    "archiving": lambda p: p.api("2026-06-01T00:00:00Z").archive(),
    "refused input": lambda p: p.api().apply(f'status: x\npassword: "a b"\n{GITHUB_KEY}'),
    "a scrubbed result": lambda p: p.apply(
        3, evidence='token: abc123456\nPASSWORD="x y"\n', secret={"a": 1}
    ),
    "a run": lambda p: p.api().capture(
        {"status": "success", "message": "key=abc123456"}, run="r", phase="p", step="s"
    ),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_honest_work_has_no_findings(worked, name):
    HARMLESS[name](worked)
    assert worked.api().check() == []
    assert worked.commit() == ""


def test_a_first_commit_with_old_ticks(empty):
    empty.write("PLAN.md", "- [x] Old (completed 4 March 2025)\n- [ ] New\n").git("init", "-q")
    empty.api().init()
    empty.apply("New")
    assert empty.commit() == ""


def test_a_rewritten_plan_passes(worked):
    worked.write("PLAN.md", "- [ ] Task 1: Something else\n- [x] Task 2: And more\n")
    assert "0 errors" in worked.commit()


def test_a_plan_moved_to_its_archive_passes(empty):
    empty.write("docs/plans/a.md", box_plan(2)).start_repository().apply(1)
    empty.commit()
    (empty / "docs/plans/completed").mkdir()
    empty.git("mv", "docs/plans/a.md", "docs/plans/completed")
    empty.api().sync()
    assert empty.commit() == ""


def test_commit_dash_a_checks_what_it_commits(worked):
    worked.replace("[ ] Task 2", "[x] Task 2")
    assert "tick-contradicts-record" in worked.git("commit", "-am", "Work", code=1)
    worked.apply(2)
    assert "partial-commit" in worked.git("commit", "-am", "Work")


@pytest.mark.parametrize("staged", ["PLAN.md", "logs", "STATE.md"])
def test_what_unstaged_work_explains_is_never_an_error(worked, staged):
    worked.apply(2)
    worked.git("add", staged)
    assert set(codes(worked.api().check(staged=True))) == {"partial-commit"}


def test_a_commit_while_another_executor_is_mid_task(worked):
    worked.write("code.py", "").git("add", "code.py")
    worked.apply(3)
    worked.api().next(claim="other")
    with portalocker.Lock(worked / ".plansync/lock"):
        assert worked.git("commit", "-qm", "Code") == ""


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_write_in_progress_is_never_an_error(worked):
    number = 0
    while True:
        copy = Sandbox(shutil.copytree(worked.root, f"{worked.root}-{(number := number + 2)}"))
        if not interrupt(lambda: copy.apply(2), number):  # noqa: B023
            break
        copy.git("add", "-A")
        assert [found for found in copy.api().check(staged=True) if found.severity == "error"] == []


def test_ignored_records_are_read_from_the_work_tree(project):
    project.write(".gitignore", "logs\n").start_repository().apply(1, "failure")
    project.replace("[ ] Task 1", "[x] Task 1")
    assert "tick-contradicts-record" in project.commit(code=1)


@pytest.mark.parametrize(
    "plan", [box_plan(2), xml_plan(2), "### Task 1: Build part 1\n- [ ] A\n- [ ] B\n"]
)
def test_restore_brings_back_a_tick_with_its_date(empty, plan):
    empty.write("PLAN.md", plan).apply(1)
    ticked = empty.read()
    assert "lost-tick" in codes(empty.write("PLAN.md", plan).api().check())
    empty.api("2026-03-09T00:00:00Z").sync(restore=True)
    assert (empty.read(), empty.api().check()) == (ticked, [])


def test_a_reworded_task_never_gets_a_restored_tick(project):
    project.apply(1)
    project.write("PLAN.md", "- [ ] Task 1: Build part 1 again\n").api().sync(restore=True)
    assert DATED not in project.read()
    assert project.api().check() == []


def test_the_pre_commit_framework_runs_the_hook(project, tmp_path, monkeypatch):
    source = Sandbox(tmp_path / "source")
    shutil.copytree(
        REPOSITORY / "plansync", source / "plansync", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, source.root)
    source.git("init", "-q")
    source.commit()
    project.git("init", "-q")
    project.api().apply(result(1))
    project.write("PLAN.md", box_plan(4)).git("add", "-A")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "home"))
    assert "PLAN.md:3: lost-tick" in project.shell(f"pre-commit try-repo '{source.root}'", code=1)


def test_a_step_added_later_has_no_tick_to_restore(empty):
    empty.write("PLAN.md", "### Task 1: A\n- [ ] Commit\n").apply(1)
    before = empty.write("PLAN.md", empty.read() + "- [ ] Commit\n").read()
    empty.api().sync(restore=True)
    assert empty.read() == before


def test_a_failed_task_may_be_finished_step_by_step(empty):
    empty.write("PLAN.md", "### Task 1: A\n- [ ] Test\n- [ ] Code\n").start_repository().apply(
        1, "failure"
    )
    empty.apply("Test")
    empty.apply("Code")
    assert empty.commit() == ""


def test_a_record_left_behind_by_a_switch_or_a_stash_is_no_lost_tick(project):
    with project.write(".gitignore", "logs\n").start_repository().branch("other"):
        project.apply(1)
    project.apply(2)
    project.git("stash")
    printed = project.write("code.py", "").commit()
    assert "only in other" in printed
    assert "only in stash" in printed


def test_since_starts_where_the_branch_left_rev(repo):
    with repo.branch("ahead"):
        repo.apply(1)
    assert repo.api().check(since="ahead") == []


def test_plansyncs_own_reports_are_not_taken_for_secrets(repo):
    session = {
        "exchanges": [{"user_prompt": "Document API_KEY=<your-key>"}],
        "errors": ["api_key: \n\nunset"],
    }
    repo.api().write_feedback(repo.write("session.json", session) / "session.json")
    repo.api().capture(
        {"status": "success", "message": "Ok"}, run="r", phase="rotate-secret", step="check"
    )
    repo.api().finish_run("r")
    assert repo.commit() == ""
