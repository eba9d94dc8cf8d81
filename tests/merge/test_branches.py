"""Merges and rebases, with real git."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import DATED, DAY, Sandbox, box_plan, scratch, xml_plan

BOTH_SHAPES = pytest.mark.parametrize("plan", [box_plan, xml_plan])


def assert_clean(project, since="HEAD"):
    assert project.git("status", "--porcelain") == ""
    assert project.api().check(strict=True, since=since) == []
    assert project.api().sync().changed == []


@BOTH_SHAPES
@pytest.mark.parametrize("way", ["merge", "rebase"])
def test_eight_branches_on_neighbouring_tasks(empty, plan, way):
    start = empty.write("PLAN.md", plan(8)).start_repository().git("rev-parse", "HEAD").strip()
    for task in range(1, 9):
        with empty.branch(f"b{task}"):
            empty.apply(task, "failure")
            empty.apply(task, metadata={"duration_ms": task})
    for task in range(1, 9):
        if way == "rebase":
            empty.git("rebase", "main", f"b{task}")
            empty.git("checkout", "main")
        empty.git("merge", "--no-edit", f"b{task}")
        assert f"Tasks done: {task}/8" in empty.read("STATE.md")
        assert_clean(empty, start)
    assert (empty.read().count(DATED), len(empty.records())) == (8, 16)


def diverge(project, ours, theirs):
    for name, change in (("theirs", theirs), ("ours", ours)):
        with project.branch(name):
            change(project)
    project.git("merge", "ours")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Build part 2", "Paint the shed"),
        ("- [ ] Task 2", "- [ ] New one\n- [ ] Task 2"),
        ("- [ ] Task 2: Build part 2\n", ""),
    ],
)
def test_a_tick_and_an_edited_neighbour_both_survive(repo, old, new):
    diverge(repo, lambda p: p.apply(1), lambda p: p.replace(old, new))
    repo.git("merge", "--no-edit", "theirs")
    assert repo.read() == box_plan(4).replace(
        "[ ] Task 1: Build part 1", "[x] Task 1: Build part 1" + DATED
    ).replace(old, new)


@BOTH_SHAPES
@pytest.mark.parametrize("second_day", ["2026-03-03", DAY])
def test_the_same_task_on_both_sides_keeps_the_earlier_date_and_both_records(
    empty, plan, second_day
):
    empty.write("PLAN.md", plan(2)).start_repository()
    diverge(
        empty,
        lambda p: p.apply(1),
        lambda p: p.apply(1, at=f"{second_day}T09:00:00Z", evidence="Too"),
    )
    empty.git("merge", "--no-edit", "theirs")
    assert empty.read().count("(completed") == empty.read().count(f"(completed {second_day})") == 1
    assert len(empty.records()) == empty.api().status().tasks_succeeded == 2
    assert not [found for found in empty.api().check(since="main~") if found.severity == "error"]


@pytest.mark.parametrize("path", ["PLAN.md", "STATE.md"])
def test_peoples_own_conflicts_stay_conflicts(repo, path):
    def side(task, words):
        return lambda p: [p.write(path, f"{words}\n\n" + p.read(path)), p.apply(task)]

    diverge(repo, side(1, "Our words"), side(2, "Their words"))
    repo.git("merge", "theirs", code=1)
    assert repo.read(path).startswith(
        "<<<<<<< ours\nOur words\n=======\nTheir words\n>>>>>>> theirs\n"
    )
    assert repo.read().count(DATED) == 2


def test_a_driver_that_cannot_start_leaves_markers(repo):
    driver = repo.git("config", "merge.plansync.driver").strip()
    repo.git("config", "merge.plansync.driver", driver.replace("-m plansync", "-m gone"))
    diverge(repo, lambda p: p.apply(1), lambda p: p.apply(2))
    repo.git("merge", "theirs", code=1)
    assert "<<<<<<<" in repo.read()
    assert repo.read().count(DATED) == 2


@BOTH_SHAPES
def test_sync_repairs_a_merge_that_had_no_driver(empty, plan):
    empty.write("PLAN.md", plan(3)).start_repository().git(
        "config", "--remove-section", "merge.plansync"
    )
    diverge(
        empty, *(lambda p, task=task: [p.apply(task), p.apply(3, "failure")] for task in (1, 2))
    )
    empty.git("merge", "theirs", code=1)
    assert empty.api().sync().warnings == []
    assert empty.commit() == ""
    assert (empty.states(), len(empty.records())) == (["done", "done", "failing"], 4)
    assert_clean(empty)


def test_archives_and_runs_merge_as_unions(repo):
    def side(task):
        def change(project):
            project.apply(task, at="2026-01-01T10:00:00Z")
            project.api().archive()
            project.api().capture(
                {"status": "success", "message": "Ok"}, run="r", phase="p", step=f"s{task}"
            )

        return change

    diverge(repo, side(1), side(2))
    repo.git("merge", "--no-edit", "theirs")
    assert len(repo.records()) == 4
    assert [event["event_id"] for event in repo.api().run_events("r")] == [1, 2]
    assert_clean(repo)


@BOTH_SHAPES
def test_two_clones_end_with_the_same_files(empty, plan, tmp_path):
    empty.write("PLAN.md", plan(4)).start_repository().git("clone", "--bare", ".", tmp_path / "hub")
    clones = [Sandbox(tmp_path / name) for name in "ab"]
    for clone in clones:
        clone.git("clone", tmp_path / "hub", ".")
        clone.api().init()
    for first, how in ((1, "--no-rebase"), (3, "--rebase")):
        for task, clone in enumerate(clones, first):
            clone.apply(task)
            clone.commit()
        for clone in clones:
            clone.git("pull", "--no-edit", how)
            clone.git("push")
    clones[0].git("pull", "--ff-only")
    assert clones[0].files() == clones[1].files()
    assert "Tasks done: 4/4" in clones[0].read("STATE.md")
    assert_clean(clones[0])


ACTIONS = st.tuples(
    st.sampled_from(["success", "success", "failure", "note", "add", "reword"]), st.integers(1, 4)
)


@settings(max_examples=settings().max_examples // 8)
@given(
    st.sampled_from([box_plan, xml_plan]),
    st.lists(st.lists(ACTIONS, min_size=1, max_size=3), min_size=2, max_size=3),
)
def test_random_branches_lose_no_tick_record_or_human_line(plan, branches):
    with scratch() as project:
        project.write("PLAN.md", plan(4)).start_repository()
        done, ids, words = set(), set(), []
        for number, actions in enumerate(branches):
            with project.branch(f"b{number}"):
                for step, (action, task) in enumerate(actions):
                    if action in ("success", "failure"):
                        project.apply(task, action, evidence=f"{number}")
                        done |= {str(task)} if action == "success" else set()
                    else:
                        words.append(word := f"word{number}{step}")
                        project.write("PLAN.md", edited(project.read(), action, task, word))
                ids |= {record["id"] for record in project.records()}
        for number in range(len(branches)):
            is_conflict = "CONFLICT" in project.git("merge", "--no-edit", f"b{number}", code=None)
            assert (
                project.git("diff", "--name-only", "--diff-filter=U") == "PLAN.md\n" * is_conflict
            )
            if is_conflict:  # As a person would who keeps both sides.
                assert (
                    sum(any(a not in ("success", "failure") for a, _ in own) for own in branches)
                    > 1
                )
                lines = project.read().splitlines(True)
                project.write(
                    "PLAN.md",
                    "".join(line for line in lines if line[:3] not in ("<<<", "===", ">>>")),
                )
                project.commit("--no-verify")
        assert {task.id for task in project.api().tasks() if task.done} == done
        assert {record["id"] for record in project.records()} == ids
        assert all(word in project.read() for word in words)


def edited(text, action, task, word):
    lines = text.splitlines(True)
    at = next(n for n, line in enumerate(lines) if f"Task {task}:" in line)
    if action == "reword":
        lines[at] = lines[at].replace("Build", f"Build {word}")
    elif action == "add" and "<task" not in text:
        lines.insert(at + 1, f"- [ ] Also {word}\n")
    else:
        lines.insert(at + 1, f"  <!-- {word} -->\n")
    return "".join(lines)


def test_ticks_stay_with_their_task_when_tasks_with_the_same_steps_swap(empty):
    def plan(*titles):
        return "".join(
            f"### Task {n}: {title}\n\n- [ ] Test\n\n" for n, title in enumerate(titles, 1)
        )

    empty.write("PLAN.md", plan("A", "B")).start_repository()
    diverge(empty, lambda p: p.write("PLAN.md", plan("B", "A")), lambda p: p.apply("A"))
    empty.git("merge", "--no-edit", "theirs")
    assert [task.title for task in empty.api().tasks() if task.done] == ["A", "Test"]


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p.replace("Phase 1", "Phase 1: Start"),
        lambda p: p.write("specs/a/tasks.md", "- [ ] A"),
    ],
)
def test_totals_are_exact_when_a_stage_gets_another_name(empty, change):
    empty.write(
        "PLAN.md", "## Phase 1\n\nText.\n\n- [ ] Task 1: B\n- [ ] Task 2: C\n"
    ).start_repository()
    diverge(empty, lambda p: [change(p), p.apply(1)], lambda p: p.apply(2))
    empty.git("merge", "--no-edit", "theirs")
    assert "Tasks done: 2/" in empty.read("STATE.md")
    assert empty.api().check(strict=True) == []


def test_a_note_in_the_appended_list_stays_below_its_task(empty):
    empty.write("PLAN.md", xml_plan(3)).apply(1)
    note = ("- [ ] Task 2: Build part 2\n", "- [ ] Task 2: Build part 2\n  Reviewed\n")
    diverge(empty.start_repository(), lambda p: p.apply(3), lambda p: p.replace(*note))
    empty.git("merge", "--no-edit", "theirs")
    assert note[1] + "- [x] Task 3" in empty.read()
