"""GSD's and OpenSpec's own tools see what plansync has done. `make test-frameworks` runs these."""

import json
import os
import re
import subprocess

from tests.frameworks.support import PHASE, ROADMAP, STATE, finish_first_gsd_plan, offered
from tests.support import REPOSITORY

TOOLS = REPOSITORY / "fixtures/frameworks/node_modules/.bin"


def ask(project, *command):
    environment = os.environ | {
        "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(project.root.parent),
        "OPENSPEC_TELEMETRY": "0",
    }
    process = subprocess.run(
        command, cwd=project.root, env=environment, capture_output=True, encoding="utf-8"
    )
    assert process.stdout, process.stderr
    return json.loads(process.stdout)


def gsd(project, *arguments):
    return ask(project, "gsd-tools", *arguments)


def complaints(project):
    health = gsd(project, "validate", "health")
    consistency = gsd(project, "validate", "consistency")
    state = gsd(project, "state", "validate")
    findings = [*health["errors"], *health["warnings"], *state["warnings"]]
    return {
        json.dumps(finding)
        for finding in findings + consistency["errors"] + consistency["warnings"]
    }


def test_gsd_sees_a_task_a_plan_and_a_phase(sample):
    project = sample("gsd", companions=True).start_repository()
    known = complaints(project)

    project.apply("Store seeds")
    assert gsd(project, "phase-plan-index", "1")["incomplete"] == ["01-01", "01-02"]
    assert complaints(project) <= known

    project.apply("List seeds")
    assert gsd(project, "phase-plan-index", "1")["incomplete"] == ["01-02"]
    assert gsd(project, "progress", "json")["total_summaries"] == 1
    assert complaints(project) <= known

    project.apply("Search seeds")
    assert gsd(project, "verify", "phase-completeness", "1")["complete"]
    phase = gsd(project, "roadmap", "analyze")["phases"][0]
    assert (phase["summary_count"], phase["roadmap_complete"]) == (2, False)
    assert gsd(project, "state", "json")["status"] == "verifying"
    assert complaints(project) <= known

    project.api().reopen("Search seeds")
    assert gsd(project, "phase-plan-index", "1")["incomplete"] == ["01-02"]


def test_gsd_and_plansync_write_in_turn_and_lose_nothing(sample):
    project = sample("gsd", companions=True).start_repository()
    finish_first_gsd_plan(project)
    gsd(project, "state", "add-decision", "--phase", "1", "--summary", "Drawers are numbered")
    gsd(project, "roadmap", "update-plan-progress", "1")
    gsd(project, "state", "update-progress")
    assert [found.code for found in project.api().check()] == []

    project.write(f"{PHASE}/01-02-SUMMARY.md", "---\nphase: 01-catalogue\nplan: 02\n---\n# Ours\n")
    assert offered(project) == "stuck"
    project.write(f"{PHASE}/01-VERIFICATION.md", "---\nstatus: passed\n---\n")
    assert offered(project) == "Record a loan"
    project.apply("Record a loan")
    gsd(project, "roadmap", "update-plan-progress", "1")

    assert "Drawers are numbered" in project.read(STATE)
    assert "Tasks done: 4/4" in project.read(STATE)
    assert project.read(ROADMAP).count("- [x] 0") == 3
    assert gsd(project, "progress", "json")["total_summaries"] == 3


def test_plansync_follows_gsd_into_a_workstream(sample):
    project = sample("gsd", companions=True).start_repository()
    project.apply("Store seeds")
    gsd(project, "workstream", "create", "shop", "--migrate-name", "seeds")
    project.apply("List seeds")
    assert gsd(project, "phase-plan-index", "1", "--ws", "seeds")["incomplete"] == ["01-02"]
    assert "- [x] 01-01-PLAN.md" in project.read(".planning/workstreams/seeds/ROADMAP.md")


def test_openspec_counts_as_plansync_does(sample):
    project = sample("openspec")

    def progress():
        changes = ask(project, "openspec", "list", "--json")["changes"]
        (change,) = [change for change in changes if change["name"] == "add-search"]
        return change["completedTasks"], change["totalTasks"], change["status"]

    known = ask(project, "openspec", "validate", "add-search", "--json")["items"][0]["issues"]
    project.apply("Add the search")
    assert progress() == (1, 3, "in-progress")
    project.apply("Test the search")
    project.apply("Describe the search")
    assert progress() == (3, 3, "complete")
    assert (
        ask(project, "openspec", "validate", "add-search", "--json")["items"][0]["issues"] == known
    )


def test_gsd_accepts_the_summary_and_keeps_the_progress(sample):
    project = sample("gsd", companions=True).write("drawers.py", "").start_repository()
    for task in project.api().tasks():
        if task.plan.startswith(PHASE):
            project.apply(task.ref, files_modified=["drawers.py"])
    summary = f"{PHASE}/01-01-SUMMARY.md"

    assert gsd(project, "frontmatter", "validate", summary, "--schema", "summary")["valid"]
    assert gsd(project, "verify-summary", summary)["errors"] == []
    extract = gsd(project, "summary-extract", summary)
    assert extract["key_files"] == {"modified": ["drawers.py"]}
    assert project.api().tasks()[0].title in extract["one_liner"]

    for _ in ("before its phase is verified", "and after"):
        ours = re.search(r"Progress:.* (\d+)%", project.read(STATE))[1]
        assert gsd(project, "state", "update-progress")["percent"] == int(ours)
        if project.api().next().task is None:
            project.write(f"{PHASE}/01-VERIFICATION.md", "---\nstatus: passed\n---\n")
            gsd(project, "phase", "complete", "1")
            project.apply("Record a loan")
