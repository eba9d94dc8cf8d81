"""Each framework's own word on its plans."""

import pytest

from tests.frameworks.support import (
    PHASE,
    REGISTRY,
    ROADMAP,
    SPRINT,
    STORIES,
    STORY,
    SUMMARY,
    offered,
    progress,
)
from tests.support import codes, xml_plan

TASK = "- [ ] Go\n"


@pytest.mark.parametrize(
    ("name", "title", "done_of_total"),
    [
        ("gsd", "Store seeds", (0, 4)),
        ("bmad", "Make the table", (0, 3)),
        ("conductor", "Add the search", (0, 3)),
        ("spec-kit", "Add the search", (0, 3)),
        ("superpowers", "Add the search", (1, 3)),
        ("kiro", "Add the search", (0, 4)),
        ("openspec", "Add the search", (1, 4)),
        ("ralph", "Add the search", (0, 1)),
    ],
)
def test_each_sample_offers_its_current_task(sample, name, title, done_of_total):
    project = sample(name)
    assert (offered(project), progress(project)) == (title, done_of_total)
    assert project.api().status().warnings == []


# GSD


@pytest.mark.parametrize(
    ("plan", "summary"),
    [
        ("phases/01-a/PLAN.md", "phases/01-a/SUMMARY.md"),
        ("phases/01-a/01-02-dig-PLAN.md", "phases/01-a/01-02-SUMMARY.md"),
        ("phases/01-a/01-PLAN-02-dig.md", "phases/01-a/01-SUMMARY-02-dig.md"),
        ("phases/01-a/01-PLAN-02-dig.md", "phases/01-a/01-02-SUMMARY.md"),
        ("phases/01-a/plans/PLAN-01-dig.md", "phases/01-a/plans/SUMMARY-01-dig.md"),
        ("phases/01-a/01-01-dig/PLAN.md", "phases/01-a/01-01-dig/SUMMARY.md"),
        ("phases/01-a/01-02-PLAN.md", "phases/01-a/01-SUMMARY.md"),
        ("quick/001-dig/001-PLAN.md", "quick/001-dig/001-SUMMARY.md"),
        ("workstreams/x/phases/01-a/01-01-PLAN.md", "workstreams/x/phases/01-a/01-01-SUMMARY.md"),
    ],
)
def test_a_gsd_plan_is_found_and_finished_by_its_summary(empty, plan, summary):
    assert offered(empty.write(f".planning/{plan}", TASK)) == "Go"
    assert offered(empty.write(f".planning/{summary}", "Done.")) == "complete"
    assert empty.api().status().decided[0].file == f".planning/{summary}"


def test_other_files_in_a_phase_are_no_plans_unless_the_user_says_so(empty):
    names = ["01-PLAN-REVIEW", "01-PLAN-02-OUTLINE", "01-PLAN-02.pre-bounce", "TRADING_PLAN"]
    for name in [*names, "01-01-PLAN"]:
        empty.write(f"{PHASE}/{name}.md", TASK)
    assert progress(empty) == (0, 1)
    assert progress(empty.write("plansync.toml", 'extra_plans = ["**/TRADING_PLAN.md"]')) == (0, 2)


def test_a_summary_that_says_blocked_finishes_nothing(sample):
    project = sample("gsd").write(SUMMARY, "---\r\nstatus: 'Blocked' # no keys\r\n---\r\n")
    assert offered(project) == "Store seeds"


def test_what_depends_on_a_halted_plan_needs_a_person(sample):
    project = sample("gsd").write(SUMMARY, "---\nstatus: halted\n---\n")
    assert project.states()[:3] == ["done", "done", "needs_person"]
    project.api().done(["Search seeds", "Record a loan"])
    assert SUMMARY in project.api().next().message
    assert offered(project) == "stuck"


def test_a_superseded_plan_leaves_both_counts_until_a_task_is_reopened(sample):
    project = sample("gsd")
    project.replace("type: execute", "status: Superseded", f"{PHASE}/01-01-PLAN.md")
    assert (offered(project), progress(project)) == ("Search seeds", (0, 2))
    project.api().reopen("Store seeds")
    assert offered(project) == "Store seeds"


@pytest.mark.parametrize(
    ("old", "new"), [("[ ] **Phase 1", "[x] **Phase 1"), ("0/2 | Not started", "2/2 | ✓ Complete")]
)
def test_a_closed_phase_finishes_its_plans_unless_one_is_worked_on_since(sample, old, new):
    project = sample("gsd")
    project.replace(old, new, ROADMAP)
    assert offered(project) == "Record a loan"
    assert f"closed without a summary of this plan ({ROADMAP})" in project.run("status")
    project.apply("Store seeds")
    assert offered(project) == "List seeds"


def test_reopen_wins_over_a_closed_phase_until_the_task_is_done_again(sample):
    project = sample("gsd")
    project.replace("[ ] **Phase 1", "[x] **Phase 1", ROADMAP)
    project.api().reopen("List seeds")
    assert (offered(project), progress(project)) == ("List seeds", (2, 4))
    project.apply("List seeds")
    assert (offered(project), progress(project)) == ("Record a loan", (3, 4))


def test_a_task_that_is_added_to_a_finished_plan_is_open(sample):
    project = sample("gsd").write(SUMMARY, "Done.")
    project.api().add("Sort seeds", plan="01-01")
    assert (offered(project), progress(project)) == ("Sort seeds", (2, 5))


def test_an_old_milestone_does_not_close_a_new_phase_with_its_number(sample):
    project = sample("gsd")
    old = "<details>\n\n- [x] Phase 1: Old\n- [x] Phase 9: Old\n\n</details>\n"
    project.write(ROADMAP, old + project.read(ROADMAP))
    project.write(".planning/phases/09-old/09-01-PLAN.md", TASK)
    assert (offered(project), progress(project)) == ("Store seeds", (1, 5))


def test_workstreams_do_not_wait_for_each_other_and_the_active_one_comes_first(empty):
    for stream, phase in (("a", "01"), ("a", "02"), ("b", "01"), ("b", "03")):
        front = f"phase: SHOP-{phase}-x\ndepends_on: [{'01-01' if phase == '03' else ''}]"
        folder = f".planning/workstreams/{stream}/phases/SHOP-{phase}-x"
        empty.write(f"{folder}/{phase}-01-PLAN.md", xml_plan(1, front))
    assert empty.states() == ["ready", "waiting", "ready", "waiting"]
    task = empty.write(".planning/active-workstream", "b\n").api().next().task
    assert "/b/" in task.plan
    empty.apply(task.ref)
    assert empty.states() == ["ready", "waiting", "done", "ready"]


def test_a_decision_is_not_named_after_its_first_option_and_keeps_an_old_tick(empty):
    plan = """\
<task type="checkpoint:decision">
<decision>Which store?</decision>
<options><option><name>SQLite</name></option></options>
</task>
"""
    (task,) = empty.write("PLAN.md", plan).api().tasks()
    assert (task.name, task.state) == ("Task 1: Which store?", "needs_person")
    old_list = "<!-- plansync:tasks -->\n- [x] SQLite\n<!-- /plansync:tasks -->\n"
    assert empty.write("PLAN.md", plan + old_list).states() == ["done"]


# BMAD


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (SPRINT, "store-seeds: ready-for-dev", "store-seeds: done"),
        (STORY, "Status: ready-for-dev", "Status: ✅ Completed (merged)"),
        (STORY, "Status: ready-for-dev", "## Status: Done"),
        (STORY, "Status: ready-for-dev", "## Status\n\n**Done**"),
        (STORY, "# Story 1.1", "---\nstatus: 'implementation-complete'\n---\n# Story 1.1"),
    ],
)
def test_a_story_is_finished_if_either_source_says_so(sample, path, old, new):
    project = sample("bmad")
    project.replace(old, new, path)
    assert (offered(project), progress(project)) == ("Add the search", (2, 3))
    assert project.api().status().decided[0].file == path


@pytest.mark.parametrize(
    "status", ["Status: review", "## Status\nReady for Review", "Status: Draft"]
)
def test_a_story_in_review_or_in_draft_waits_for_a_person(empty, status):
    empty.write("docs/stories/1.1.dig.md", f"# Dig\n{status}\n## Tasks\n{TASK}")
    assert (empty.states(), offered(empty)) == (["needs_person"], "stuck")
    empty.api().reopen("Go")
    assert offered(empty) == "Go"


def test_a_story_in_progress_comes_first(sample):
    project = sample("bmad")
    project.replace('"ready-for-dev"', "in-progress", SPRINT)
    assert offered(project) == "Add the search"


def test_only_boxes_under_the_tasks_heading_and_review_findings_are_tasks(sample):
    project = sample("bmad")
    project.replace("- [ ] Mind", "- [ ] [Review][Decision] Latin or not?\n- [ ] Mind", STORY)
    assert project.states() == ["ready", "ready", "needs_person", "ready"]
    assert project.api().status().left_out["criteria"] == 1


def test_a_story_that_is_not_written_yet_keeps_the_project_from_being_complete(sample):
    project = sample("bmad")
    project.api().done(["Make the table", "Fill the table", "Add the search"])
    answer = project.api().next()
    assert (answer.reason, "1-3-lend-seeds" in answer.message) == ("stuck", True)
    assert offered(project.write(f"{STORIES}/1-3-lend.md", "- [x] Lend")) == "complete"


def test_a_sprint_in_flow_style_is_read_too(sample):
    project = sample("bmad").write(SPRINT, "development_status: {1-1-store-seeds: done}")
    assert offered(project) == "Add the search"


# The others


def test_the_registry_finishes_and_drops_tracks(sample):
    project = sample("conductor")
    project.replace("- [ ] **Track", "- [x] **Track", REGISTRY)
    assert offered(project) == "Record a loan"
    project.apply("Record a loan")
    assert "labels/plan.md is dropped" in project.api().next().message
    (project / REGISTRY).unlink()
    assert offered(project) == "Print labels"


def test_the_active_feature_is_the_first_that_is_named(sample, monkeypatch):
    project = sample("spec-kit").start_repository()
    monkeypatch.setenv("SPECIFY_FEATURE", "001-store")
    assert offered(project) == "Store seeds"
    monkeypatch.delenv("SPECIFY_FEATURE")
    (project / ".specify/feature.json").unlink()
    assert offered(project) == "Record a loan"
    project.git("checkout", "-qb", "002-search")
    assert offered(project) == "Add the search"


def test_a_ledger_counts_only_for_its_own_plan_and_not_in_the_state_file(sample):
    project = sample("superpowers")
    project.api().sync()
    assert "Tasks done: 0/3" in project.read("STATE.md")
    ledger = ".superpowers/sdd/2026-02-01-search/progress.md"
    project.replace("docs/superpowers/plans/", "old/", ledger)
    assert offered(project) == "Index seeds"
    assert "close --untouched" in project.run("status")


def test_a_kiro_checkpoint_waits_for_all_above_it(sample):
    project = sample("kiro")
    assert project.states() == ["ready", "waiting", "ready", "waiting"]
    project.api().done(["1", "3"])
    assert project.states() == ["done", "ready", "done", "waiting"]


@pytest.mark.parametrize(
    ("name", "path", "content"),
    [
        ("gsd", SUMMARY, b"\0" * 99),
        ("gsd", ROADMAP, b"\0" * 99),
        ("bmad", SPRINT, "development_status: [oops"),
        ("bmad", SPRINT, "- a list"),
        ("conductor", REGISTRY, "| search/ | loans/ | labels/ |"),
        ("spec-kit", ".specify/feature.json", "{"),
    ],
)
def test_a_companion_that_cannot_be_read_gives_a_warning(sample, name, path, content):
    project = sample(name).write(path, content)
    answer = project.api().next()
    assert answer.reason != "complete"
    assert path in answer.warnings[-1].message
    assert "unreadable-companion" in codes(project.api().check())


def test_a_summary_with_an_unknown_status_does_not_finish_its_plan(sample):
    project = sample("gsd").write(f"{PHASE}/01-01-SUMMARY.md", "---\nstatus: PAUSED\n---\n")
    assert project.states()[0] == "needs_person"


def test_the_next_phase_waits_until_gsd_has_verified_this_one(sample):
    project = sample("gsd")
    for plan in ("01-01", "01-02"):
        project.write(f"{PHASE}/{plan}-SUMMARY.md", "Done.\n")
    project.write(f"{PHASE}/01-VERIFICATION.md", "---\nstatus: gaps_found\n---\n")
    assert offered(project) == "stuck"

    project.replace("gaps_found", "passed", f"{PHASE}/01-VERIFICATION.md")
    assert offered(project) == "Record a loan"


def test_a_file_that_looks_like_a_plan_of_a_phase_is_named(sample):
    project = sample("gsd").write(f"{PHASE}/LABEL_PLAN.md", "- [ ] Print labels\n")
    project.api().done([task.ref for task in project.api().tasks()])
    assert "LABEL_PLAN.md looks like a plan" in project.api().next().message
