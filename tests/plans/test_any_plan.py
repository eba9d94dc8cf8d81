"""Plans as people already have them: found, read or converted, and never complete by mistake."""

import pytest

TABLE = """\
| ID | Task | Status |
|---|---|---|
| K-1 | Dig | ✅ Done |
| K-2 | Rake | Pending (after rain) |
| K-3 | Sow | Pending |
"""
STAGES = """\
## Stage 1: Dig
**Status**: Complete

## Stage 2: Rake
**Status**: Not Started

## Stage 3: Sow
**Status**: Not Started
"""
SUMMARY = """\
| # | Task | Done |
|---|---|---|
| 1 | Dig | [x] |
| 2 | Rake | [ ] |
| 3 | Sow | [ ] |

### Task 1: Dig
### Task 2: Rake
- [ ] Twice
### Task 3: Sow
"""
BARE_IDS = """\
## Task 1: Dig
## Task 2: Rake
## Task 3: Sow
## Progress
- [x] Task 1
- [ ] Task 2
- [ ] Task 3
"""


def boxes(done, still_open):
    return f"{done}Dig\n{still_open}Rake\n{still_open}Sow\n"


# Each has Dig done, and Rake and Sow open. Beside it is what ticking Rake leaves.
PLANS = {
    "table": (TABLE, "| K-2 | Rake | ✅ Done (after rain) |"),
    "status-lines": (STAGES.replace("Stage", "Task"), "Rake\n**Status**: Complete\n"),
    "stages": (STAGES, "Rake\n**Status**: Complete\n"),
    "summary": (SUMMARY, "| 2 | Rake | [x] |"),
    "bare-ids": (BARE_IDS, "- [x] Task 2 (completed"),
    "no-space": (boxes("-[x] ", "-[ ] "), "-[x] Rake (completed"),
    "no-bullet": (boxes("[x] ", "[ ] "), "\n[x] Rake (completed"),
    "escaped": (boxes("- \\[x\\] ", "- \\[ \\] "), "- \\[x\\] Rake (completed"),
    "pasted": (boxes("• [x] ", "• [ ] "), "• [x] Rake (completed"),
    "bold": (boxes("- **[x]** ", "- **[ ]** "), "- **[x]** Rake (completed"),
    "ballot": (boxes("- ☑ ", "- ☐ "), "- ☑ Rake (completed"),
    "emoji": (boxes("- ✅ ", "- ⬜ "), "- ✅ Rake (completed"),
    "own-mark": (boxes("- [✅] ", "- [ ] "), "- [✅] Rake (completed"),
}
each_plan = pytest.mark.parametrize(("text", "ticked"), PLANS.values(), ids=PLANS)


def states(project):
    return [task.state for task in project.api().tasks() if task.kind != "step"]


def ref_of(project, title):
    return next(task.ref for task in project.api().tasks() if task.title.endswith(title))


@each_plan
def test_it_is_ticked_in_its_own_way_checked_and_reopened(empty, text, ticked):
    empty.write("PLAN.md", text).start_repository()
    assert [state == "done" for state in states(empty)] == [True, False, False]

    empty.apply(ref_of(empty, "Rake"))
    assert ticked in empty.read()
    assert empty.read().count("\n") == text.count("\n")
    assert empty.api().check(strict=True) == []

    empty.api().reopen(ref_of(empty, "Rake"))
    assert empty.read() == text


@each_plan
def test_the_last_tick_completes_it_even_without_dates(empty, text, ticked):
    empty.write("PLAN.md", text).write("plansync.toml", "date_suffix = false\n")
    for title in ("Rake", "Sow"):
        empty.apply(ref_of(empty, title))
    assert empty.api().next().reason == "complete"
    assert states(empty) == ["done"] * 3


@each_plan
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_its_line_endings_make_no_difference(empty, text, ticked, ending):
    empty.write("PLAN.md", text.replace("\n", ending)).apply(ref_of(empty, "Rake"))
    assert states(empty) == ["done", "done", "ready"]


@each_plan
def test_ticks_of_neighbours_merge(empty, text, ticked):
    empty.write("PLAN.md", text).start_repository()
    for title in ("Rake", "Sow"):
        empty.git("checkout", "-qb", title, "main")
        empty.apply(ref_of(empty, title))
        empty.commit()
    empty.git("merge", "-q", "--no-edit", "Rake")
    assert states(empty) == ["done"] * 3


@each_plan
def test_a_tick_by_hand_is_found_and_a_skip_can_be_taken_back(empty, text, ticked):
    empty.write("PLAN.md", text).start_repository()
    empty.api().skip(ref_of(empty, "Sow"), note="a | b")
    assert states(empty)[-1] == "skipped"
    empty.api().reopen(ref_of(empty, "Sow"))
    assert empty.read() == text

    empty.commit()
    empty.apply(ref_of(empty, "Rake"))
    empty.git("clean", "-qfdx")
    assert "tick-without-record" in [finding.code for finding in empty.api().check()]


@pytest.mark.parametrize(
    ("status", "state"),
    [
        ("In review", "needs_person"),
        ("⛔ Blocked - no key", "needs_person"),
        ("Sam has it", "needs_person"),
        ("Completed in part", "needs_person"),
        ("🟢 Ready", "ready"),
        ("\xa0⬜\xa0Not\xa0started", "ready"),
        ("", "ready"),
        ("Deferred", "later"),
        ("Cancelled", "skipped"),
        ("**Done** (2026-01-02)", "done"),
    ],
)
def test_what_a_status_means(empty, status, state):
    empty.write("PLAN.md", TABLE.replace("Pending (after rain)", status))
    assert states(empty)[1] == state
    empty.api().done("K-2")
    assert states(empty)[1] == "done"


@pytest.mark.parametrize(
    "more",
    [
        "| Risk | Status |\n|---|---|\n| Frost | Open |",
        "| Path | Status |\n|---|---|\n| /seeds | 200 |",
        "## Why\n- ✅ Fast\n- ✅ Cheap",
        "## Notes\n- It rains a lot.",
        "## Ideas\n### Phase 9: Greenhouse\n- Glass",
        "- [ ] TBD\n- [ ] Weed (later)",
        "## Ground rules\n- [ ] Never use poison",
        "```\n-[ ] An example\n```",
    ],
)
def test_what_is_no_work_leaves_a_plan_complete(empty, more):
    answer = empty.write("PLAN.md", f"- [x] Dig\n\n{more}\n").api().next()
    assert (answer.reason, answer.warnings) == ("complete", [])


@pytest.mark.parametrize(
    ("more", "line"),
    [
        ("- Rake", 3),
        ("## Remaining\n- Rake", 4),
        ("## Phase 2: Rake\nAll of it.", 3),
        ("| Bed | Status |\n|---|---|\n| Rake | Pending |", 5),
        ("## Mini-Phase 2: Rake\n- All of it.", 3),
        ("Then: [ ] Rake", 3),
    ],
)
def test_work_that_is_not_read_is_named_and_keeps_a_plan_open(empty, more, line):
    project = empty.write("PLAN.md", f"- [x] Dig\n\n{more}\n").api()

    assert project.next().reason == "stuck"
    assert f"PLAN.md:{line}" in project.next().message
    assert [(each.code, each.line) for each in project.check()] == [("unread-work", line)]


def test_a_plan_that_says_it_is_finished_is_neither_offered_nor_counted(empty):
    answer = empty.write("PLAN.md", "# Beds\n\n**Status:** Implemented\n\n- [ ] Dig\n").api().next()
    assert (answer.task, answer.reason) == (None, "empty")
    assert "PLAN.md:3" in answer.message


@pytest.mark.parametrize(
    ("ending", "is_offered"),
    [
        ("## Outcome\n\nAll two garden tasks are complete. The beans are in.", False),
        ("## Outcome\n**All steps have been implemented.**", False),
        ("## Definition of done\n\nAll tasks are complete.", True),
        ("## Goal\n\nAll tasks are complete.", True),
        ("## Afterwards\n\n- All tasks are complete.", True),
        ("## Afterwards\n\nAll tasks are complete when the beans are in.", True),
        ("All steps are done.", True),
        ("## Task 3: Water ✅\n\n## Outcome\n\nAll tasks are complete.", True),
    ],
)
def test_a_plan_without_ticks_may_close_by_saying_that_all_is_done(empty, ending, is_offered):
    plan = f"# Beds\n\n## Task 1: Dig\n\n## Task 2: Sow\n\n{ending}\n"
    answer = empty.write("PLAN.md", plan).api().next()
    assert bool(answer.task) == is_offered
    assert answer.reason != "complete"


@pytest.mark.parametrize(
    "note",
    [
        "- depends on Task 2",
        "(needs Task 2)",
        "(after Task 2 is done)",
        "(DEPENDS ON 2)",
        "\n  **Depends-on:** Task 2",
        "\n  - Depends on Task 2, mostly.",
    ],
)
def test_a_dependency_in_plain_words_holds(empty, note):
    empty.write("PLAN.md", f"- [ ] Task 1: Sow {note}\n- [ ] Task 2: Dig\n")
    assert states(empty) == ["waiting", "ready"]


def test_a_dependency_that_is_denied_or_not_understood_holds_nothing(empty):
    text = "- [ ] Task 1: Sow (after Phase 7)\n- [ ] Task 2: Dig, not blocked by Task 1\n"
    project = empty.write("PLAN.md", text).api()
    assert states(empty) == ["ready", "ready"]
    assert [(each.code, each.line) for each in project.check()] == [("unknown-dependency", 1)]


@pytest.mark.parametrize(
    ("text", "boxed"),
    [
        ("- ~~Dig~~\n- Rake\n  - twice\n", "- [x] ~~Dig~~\n- [ ] Rake\n  - twice\n"),
        ("## Done\n* Dig\n## Next\n1. Rake\n", "## Done\n* [x] Dig\n## Next\n1. [ ] Rake\n"),
        (
            "## Goals\n- Food\n## Steps\n1. Dig (done)\n2. Rake\n",
            "## Goals\n- Food\n## Steps\n1. [x] Dig (done)\n2. [ ] Rake\n",
        ),
        (
            "## Phase 1 ✅\n- Dig\n## Phase 2\n- Rake\n",
            "## [x] Phase 1 ✅\n- Dig\n## [ ] Phase 2\n- Rake\n",
        ),
        ("## Phase 1\n- ✅ Dig\n- Rake\n", "## Phase 1\n- [x] ✅ Dig\n- [ ] Rake\n"),
        (
            "| Task |\n|---|\n| Dig ✅ |\n| Rake |\n",
            "| Done | Task |\n|---|---|\n| [x] | Dig ✅ |\n| [ ] | Rake |\n",
        ),
        (
            "- Name: Beds\n\n## Order\n- Fase 1 Dig: hecho\n- Fase 2 Rake\n",
            "- Name: Beds\n\n## Order\n- [x] Fase 1 Dig: hecho\n- [ ] Fase 2 Rake\n",
        ),
        ("- [x] Dig\r\n- Rake\r\n", "- [x] Dig\r\n- [ ] Rake\r\n"),
    ],
)
def test_adopt_only_inserts_boxes_and_only_once(empty, text, boxed):
    empty.write("notes/beds.md", text).write("plansync.toml", 'extra_plans = [\n  "a.md", # A\n]\n')
    before = empty.files()
    assert "+" in empty.run("adopt", "notes/beds.md", "--dry-run")
    assert empty.files() == before

    empty.run("adopt", "notes/beds.md")
    assert (empty / "notes/beds.md").read_bytes() == boxed.encode()
    assert empty.read("plansync.toml") == 'extra_plans = ["a.md", "notes/beds.md"]\n'
    assert states(empty) == ["done", "ready"]
    assert empty.api().adopt("notes/beds.md").changed == []


@pytest.mark.parametrize("text", ["We mean to dig.", "# Beds\n## Overview\nFour.\n## Soil\n- Clay"])
def test_adopt_refuses_prose_and_a_design(empty, text):
    empty.write("PLAN.md", text)
    assert "no list and no heading" in empty.run("adopt", "PLAN.md", code=1)
    assert "plansync adopt PLAN.md" in empty.api().next().message


def test_a_common_name_is_a_plan_only_in_a_project_that_has_no_other(empty):
    empty.write("TODO.md", "- [ ] Dig\n").write("ROADMAP.md", "- [ ] Rake\n").apply("Dig")
    assert sorted(states(empty)) == ["done", "ready"]

    empty.write("PLAN.md", "- [x] Sow\n")
    assert states(empty) == ["done", "done"]
    assert 'extra_plans = ["ROADMAP.md"]' in empty.api().next().message
    assert empty.run("status").count("ROADMAP.md. ") == 1


@pytest.mark.parametrize("command", ["status", "metrics", "check", "report --html -"])
def test_each_command_that_reads_takes_any_file(empty, command):
    empty.write("PLAN.md", "- [ ] Paint\n").write("beds.md", "- [x] Dig\n- [ ] Rake\n- Sow\n")
    said = empty.run(*command.split(), "--plan", "beds.md")
    assert "Paint" not in said and ("1/2" in said or "beds.md:3" in said)
