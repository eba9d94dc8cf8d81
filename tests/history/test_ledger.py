"""No state of the caches may change an answer."""

import os
import shutil

import pytest

from tests.support import DAY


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
