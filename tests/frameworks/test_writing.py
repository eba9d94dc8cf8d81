"""With `companions`, the frameworks' own files follow the plans."""

import json
import os

import pytest

from tests.frameworks.support import (
    PHASE,
    REGISTRY,
    REQUIREMENTS,
    ROADMAP,
    SPRINT,
    STATE,
    STORY,
    SUMMARY,
    finish_first_gsd_plan,
    offered,
)
from tests.support import DAY, codes, result


def companions_of(project):
    """Without plansync's block in STATE.md."""
    files = project.files()
    paths = [path for path in (ROADMAP, REQUIREMENTS, STATE, SUMMARY) if path in files]
    return {path: files[path].partition(b"## Execution")[0].rstrip() for path in paths}


def test_while_it_is_off_only_the_last_receipt_says_what_the_framework_misses(sample):
    project = sample("gsd")
    before = companions_of(project)
    assert project.apply("Store seeds").warnings == []
    (hint,) = project.apply("List seeds").warnings
    assert SUMMARY in hint.message
    assert "init --companions" in hint.fix
    assert companions_of(project) == before
    assert project.api().check() == []


@pytest.mark.parametrize("settings", [None, "# Mine\r\ncompanions = false # No\r\n", "[verify]\n"])
def test_init_turns_it_on_and_catches_up(sample, settings):
    project = sample("gsd")
    finish_first_gsd_plan(project)
    (project / "plansync.toml").unlink()
    if settings:
        project.write("plansync.toml", settings)
    assert SUMMARY in project.json("init", "--companions")["changed"]
    assert project.read("plansync.toml").count("companions =") == 1
    assert project.api().init(companions=True).changed == []


def test_a_finished_plan_gets_its_summary_and_its_lines(sample):
    project = sample("gsd", companions=True)
    receipt = finish_first_gsd_plan(project)
    assert receipt.warnings == []
    assert {SUMMARY, ROADMAP, REQUIREMENTS, STATE} <= set(receipt.changed)
    assert project.read(SUMMARY).startswith(
        "---\nphase: 01-catalogue\nplan: 01\nsubsystem: catalogue\ntags: []\n"
        "key-files:\n  modified: []\nrequirements-completed: [SEED-01, SEED-02]\n"
        f"duration: 1 min 0 s\ncompleted: {DAY}\nstatus: complete\n---\n"
    )
    assert "Listed &lt;all&gt; of them." in project.read(SUMMARY)
    for path, line in [
        (ROADMAP, "**Plans**: 1/2 plans executed in 2 waves"),
        (ROADMAP, "- [x] 01-01-PLAN.md — The list"),
        (ROADMAP, "| 1. Catalogue | 1/2 | In Progress | - |"),
        (REQUIREMENTS, "- [x] **SEED-01**: Seeds are stored"),
        (REQUIREMENTS, "| SEED-01 | Phase 1 | Complete |"),
        (REQUIREMENTS, "| SEED-02 | Phase 1 | Pending |"),
        (STATE, "  completed_plans: 1"),
        (STATE, "Plan: 2 of 2 in current phase"),
        (STATE, f"Last activity: {DAY} — Completed 01-01-PLAN.md"),
        (STATE, "Progress: [░░░░░░░░░░] 0%"),  # No phase is verified yet.
    ]:
        assert line in project.read(path).splitlines()
    assert project.api().sync().changed == []


def test_a_phase_is_left_ready_for_verification(sample):
    project = sample("gsd", companions=True)
    finish_first_gsd_plan(project)
    project.apply("Search seeds")
    assert "status: verifying\n" in project.read(STATE)
    assert "Status: Phase complete — ready for verification\n" in project.read(STATE)
    assert "- [ ] **Phase 1" in project.read(ROADMAP)
    assert "| 1. Catalogue | 2/2 | In Progress | - |" in project.read(ROADMAP)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reopen_takes_back_every_byte(sample, encoding):
    project = sample("gsd", companions=True)
    for path in (ROADMAP, REQUIREMENTS):
        project.write(path, project.read(path).replace("\n", "\r\n").encode(encoding))
    before = companions_of(project)
    finish_first_gsd_plan(project)
    project.apply("Search seeds")
    project.api().reopen("Search seeds")
    project.api().reopen("List seeds")
    assert companions_of(project) == before
    assert not any(path.startswith("logs/companions") for path in project.files())


def test_what_someone_else_wrote_is_neither_overwritten_nor_taken_back(sample):
    project = sample("gsd", companions=True)
    project.replace("[ ] **SEED-01", "[x] **SEED-01", REQUIREMENTS)
    finish_first_gsd_plan(project)
    project.replace("## Tasks", "We chose drawers.\n\n## Tasks", SUMMARY)
    edited = project.read(SUMMARY)
    project.api().reopen("List seeds")
    assert offered(project) == "List seeds"
    project.apply("List seeds")
    assert project.read(SUMMARY) == edited
    assert "[x] **SEED-01" in project.read(REQUIREMENTS)


def test_a_task_added_by_hand_is_not_finished_by_plansyncs_own_summary(sample):
    project = sample("gsd", companions=True)
    finish_first_gsd_plan(project)
    project.replace("</tasks>", "<task><name>Sort</name></task></tasks>", f"{PHASE}/01-01-PLAN.md")
    assert offered(project) == "Sort"
    assert SUMMARY in [found.file for found in project.api().check() if "companion" in found.code]
    project.api().sync()
    assert not (project / SUMMARY).exists()


def test_a_dry_run_shows_the_edits(sample):
    project = sample("gsd", companions=True)
    project.apply("Store seeds")
    before = project.files()
    diff = project.api().apply(result("List seeds"), dry_run=True).diff
    assert "+status: complete" in diff
    assert "+- [x] 01-01-PLAN.md" in diff
    assert project.files() == before


def test_an_unknown_shape_is_left_alone_and_the_result_counts(sample):
    project = sample("gsd", companions=True)
    project.replace("2 plans in 2 waves", "ask Kim", ROADMAP)
    receipt = finish_first_gsd_plan(project)
    assert (receipt.outcome, codes(receipt.warnings)) == ("recorded", ["companion-left-alone"])
    assert "**Plans**: ask Kim" in project.read(ROADMAP)
    assert (project / SUMMARY).exists()


def test_gsds_lock_is_respected_and_sync_catches_up(sample):
    project = sample("gsd", companions=True)
    project.apply("Store seeds")
    project.write(".planning/.lock", json.dumps({"pid": os.getpid(), "cwd": "."}))
    receipt = project.api(lock_timeout=0).apply(result("List seeds"))
    assert (receipt.outcome, codes(receipt.warnings)) == ("recorded", ["derived-not-written"])
    assert "stale-companion" in codes(project.api().check())
    project.write(".planning/.lock", json.dumps({"pid": 2**22 + 1}))
    assert ROADMAP in project.api().sync().changed
    assert project.api().check() == []
    assert not (project / ".planning/.lock").exists()


def test_a_story_goes_to_review_and_back(sample):
    project = sample("bmad", companions=True)
    sprint = project.read(SPRINT)
    project.apply("Make the table")
    assert "  epic-1: in-progress\n  1-1-store-seeds: in-progress  # first\n" in project.read(
        SPRINT
    )
    assert f"last_updated: {DAY}\n" in project.read(SPRINT)
    project.apply("Fill the table")
    assert "seeds: review  # first" in project.read(SPRINT)
    assert "\nStatus: review\n" in project.read(STORY)

    project.api().reopen("Fill the table")
    assert "\nStatus: in-progress\n" in project.read(STORY)
    project.api().reopen("Make the table")
    assert project.read(SPRINT) == sprint.replace("2026-03-01", DAY)
    assert "\nStatus: ready-for-dev\n" in project.read(STORY)


def test_a_status_that_someone_else_set_is_never_moved_back(sample):
    project = sample("bmad", companions=True)
    project.replace("store-seeds: ready-for-dev", "store-seeds: review", SPRINT)
    project.apply("Make the table")
    project.api().reopen("Make the table")
    assert "store-seeds: review" in project.read(SPRINT)


def test_a_story_of_version_4_gets_that_versions_words(empty):
    path = "docs/stories/1.1.dig.md"
    empty.write("plansync.toml", "companions = true").write(path, "## Status\n\nApproved\n- [ ] Go")
    empty.apply("Go")
    assert empty.read(path).startswith("## Status\n\nReady for Review\n")


def test_a_track_is_marked_and_unmarked(sample):
    project = sample("conductor", companions=True)
    before = project.read(REGISTRY)
    project.apply("Add the search")
    project.apply("Record a loan")
    assert project.read(REGISTRY) == before.replace("- [ ]", "- [~]").replace("# [ ]", "# [x]")
    project.api().reopen("Add the search")
    project.api().restart("loans")
    assert project.read(REGISTRY) == before


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [
        ("gsd", ["Store seeds", "List seeds"], ["Search seeds", "Record a loan"]),
        ("gsd", ["Record a loan"], ["Record a loan"]),
        ("bmad", ["Make the table"], ["Fill the table", "Add the search"]),
        ("conductor", ["Add the search"], ["Record a loan"]),
    ],
)
def test_branches_merge_cleanly_and_sync_recounts(sample, name, ours, theirs):
    project = sample(name, companions=True).start_repository()
    for branch, tasks, day in (("ours", ours, "05"), ("theirs", theirs, "06")):
        with project.branch(branch):
            for task in tasks:
                project.apply(task, at=f"2026-03-{day}T10:00:00+00:00")
    project.git("merge", "ours")
    project.git("merge", "--no-edit", "theirs")
    project.api().sync()
    assert project.api(at="2026-03-07T10:00:00+00:00").check() == []
    assert all(task.done for task in project.api().tasks() if task.title in ours + theirs)
