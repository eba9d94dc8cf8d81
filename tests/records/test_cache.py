"""No state of the caches may change an answer."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from plansync.records import history
from plansync.records import index as database
from tests.support import DAY, REPOSITORY, Sandbox, box_plan, codes, result

DATABASE = ".plansync/cache/history.sqlite"


def answers(project):
    api = project.api()
    return (
        api.status(),
        api.tasks(),
        api.next(),
        [api.metrics(level) for level in ("task", "plan", "day")],
    )


@pytest.fixture
def busy(project):
    project.apply(1, at="2026-03-02T10:00:00+00:00")
    project.apply(2, "failure", result_id="r")
    project.apply(3, "blocked")
    return project


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-1], lambda data: data.replace(b"1", b"2"), None],
)
def test_damage_to_any_cache_file_changes_nothing(busy, damage):
    expected = answers(busy)
    paths = [path for path in (busy / ".plansync/cache").rglob("*") if path.is_file()]
    assert paths
    for path in filter(os.path.exists, paths):
        path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
        assert answers(busy) == expected
    assert busy.apply(2, "failure", result_id="r").outcome == "duplicate"


def test_an_old_cache_changes_nothing(busy, tmp_path):
    shutil.copytree(busy / ".plansync/cache", tmp_path / "old")
    busy.apply(2)
    expected = answers(busy)
    shutil.copytree(tmp_path / "old", busy / ".plansync/cache", dirs_exist_ok=True)
    assert answers(busy) == expected


def test_an_edit_that_keeps_size_and_time_is_seen(project):
    assert project.states()[0] == "ready"
    was = (project / "PLAN.md").stat()
    project.replace("[ ] Task 1", "[x] Task 1")
    os.utime(project / "PLAN.md", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert project.states()[0] == "done"


def test_switching_branches_switches_history(repo):
    for name, task in (("one", 1), ("two", 2)):
        with repo.branch(name):
            repo.apply(task, "failure")
    for name, failing in (("one", [0]), ("two", [1]), ("main", []), ("one", [0])):
        repo.git("checkout", "-q", name)
        assert [n for n, state in enumerate(repo.states()) if state == "failing"] == failing


def test_a_summary_never_outvotes_the_records(busy):
    expected = answers(busy)
    busy.replace('"status":"failure"', '"status":"success"', f"logs/summary/daily-{DAY}.json")
    shutil.rmtree(busy / ".plansync/cache")
    assert answers(busy) == expected


def test_an_unreadable_record_is_reported_and_stops_nothing(busy):
    busy.write(f"logs/executions/{DAY}/junk.yaml", "a: [")
    assert busy.apply(4).outcome == "recorded"
    assert "junk.yaml is not counted" in busy.api().status().warnings[0].message


def test_a_warm_cache_is_used_and_a_damaged_one_replaced(busy, monkeypatch):
    (busy / DATABASE).write_bytes(b"Not a database. " * 100)
    expected = answers(busy)
    monkeypatch.setattr(history, "read_day", lambda *_: pytest.fail("A day was read again."))
    assert answers(busy) == expected
    assert busy.apply(4).outcome == "recorded"
    assert busy.api().status().tasks_succeeded == 2


@pytest.mark.parametrize("statement", ["BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"])
def test_a_process_that_keeps_the_database_locked_stops_nothing(busy, monkeypatch, statement):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(busy / DATABASE)) as other:
        other.execute(statement)
        assert busy.apply(2).outcome == "recorded"
        while_locked = answers(busy)
    assert busy.states() == ["done", "done", "blocked", "ready"]
    assert answers(busy) == while_locked


def test_a_cache_that_cannot_be_created_stops_nothing(busy):
    expected = answers(busy)
    shutil.rmtree(busy / ".plansync/cache")
    busy.write(".plansync/cache", "A file in the way")
    assert answers(busy) == expected
    assert busy.apply(2).attempt == 2


def test_a_dry_run_sees_new_records_without_writing_to_the_cache(busy, tmp_path):
    shutil.copytree(busy / ".plansync/cache", tmp_path / "old")
    busy.apply(2, "failure")
    shutil.copytree(tmp_path / "old", busy / ".plansync/cache", dirs_exist_ok=True)
    before = (busy / DATABASE).read_bytes()
    assert busy.api().apply(result(2), dry_run=True).attempt == 3
    assert (busy / DATABASE).read_bytes() == before


@pytest.mark.posix
@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() == 0, reason="root may write")
def test_a_read_only_project_sees_records_that_its_cache_lacks(busy, tmp_path):
    shutil.copytree(busy / ".plansync/cache", tmp_path / "old")
    busy.apply(2)
    expected = answers(busy)
    shutil.copytree(tmp_path / "old", busy / ".plansync/cache", dirs_exist_ok=True)
    busy.shell("chmod -R a-w .")
    try:
        assert answers(busy) == expected
    finally:
        busy.shell("chmod -R u+w .")


def test_readers_and_writers_share_the_cache_while_it_is_being_deleted(empty):
    tasks = 12
    empty.write("PLAN.md", box_plan(tasks)).apply(1)
    writers = [empty.start("apply", input=result(task)) for task in range(2, tasks + 1)]
    while any(writer.poll() is None for writer in writers):
        status = empty.api().status()
        assert status.tasks_succeeded <= status.tasks_done
        assert "lost-tick" not in codes(status.warnings)
        if status.tasks_done % 2:
            (empty / DATABASE).unlink(missing_ok=True)
    assert [writer.communicate()[1] for writer in writers] == [""] * (tasks - 1)
    assert empty.api().status().tasks_succeeded == tasks
    assert empty.api().check(strict=True) == []


def test_a_snapshot_leaves_out_records_that_came_after_its_plans(busy):
    with busy.api().workspace() as workspace:
        snapshot = workspace.snapshot()
        busy.apply(4)
        task = snapshot.plans.get("PLAN.md").tasks[3]
        assert not task.is_done
        assert snapshot.records.rows(task) == []


def test_an_index_whose_rows_cannot_be_read_is_replaced(busy):
    expected = answers(busy)
    busy.write(DATABASE, (busy / DATABASE).read_bytes().replace(b'"failure"', b'"?ailure"'))
    assert answers(busy) == expected


def test_another_version_does_not_use_the_cached_plans(empty, tmp_path, monkeypatch):
    shutil.copytree(REPOSITORY / "plansync", tmp_path / "code/plansync")
    empty.write("PLAN.md", "- [ ] Ask the owner\n")
    assert empty.states() == ["ready"]

    code = Sandbox(tmp_path / "code/plansync")
    code.replace("user manual verification", "ask the owner", "frameworks/conductor.py")
    code.replace('__version__ = "', '__version__ = "1!', "core/version.py")
    assert "needs_person" in empty.run("tasks", env=os.environ | {"PYTHONPATH": str(code / "..")})


def test_only_the_latest_failures_of_a_task_are_read(empty):
    empty.write("PLAN.md", "## A\n- [ ] Test\n## B\n- [ ] Test\n")
    first, second = (task.ref for task in empty.api().tasks())
    for _ in range(3):
        empty.apply(first, "failure")
    stream = json.dumps(result(second, "failure")).encode() + b"\n"
    *_, last = empty.api().apply_stream([stream * 120])
    assert last.attempt == 120
    assert [item.attempts for item in empty.api().status().attention] == [3, 120]
