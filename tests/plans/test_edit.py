import tomllib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from plansync.errors import InvalidInput
from plansync.plans import edit
from plansync.plans.parse import parse
from tests.support import DATED, DAY, FIXTURES, xml_plan

CASES = tomllib.loads((FIXTURES / "plans/ticks.toml").read_text("utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_a_success_makes_this_edit(empty, name):
    case = CASES[name]
    receipt = empty.write("PLAN.md", case["before"]).apply(case["task"])
    assert receipt.outcome == "recorded", receipt.errors
    assert empty.read() == case["after"].replace("@", DATED)


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_plan_keeps_its_encoding(empty, codec):
    empty.write("PLAN.md", "# Menü\r\n- [ ] Café\r\n".encode(codec)).apply("Café")
    assert (empty / "PLAN.md").read_bytes() == f"# Menü\r\n- [x] Café{DATED}\r\n".encode(codec)


def test_a_task_added_later_joins_the_list(empty):
    empty.write("PLAN.md", xml_plan(1)).apply(1)
    empty.replace("</tasks>", "<task><name>Task 2: Extra</name></task>\n</tasks>")
    empty.apply("Extra")
    assert f"- [x] Task 1: Build part 1{DATED}\n- [x] Task 2: Extra{DATED}\n<!--" in empty.read()
    assert empty.read().count("## Task progress") == 1


def test_the_date_can_be_turned_off(project):
    project.write("plansync.toml", "date_suffix = false").apply(1)
    assert "- [x] Task 1: Build part 1\n" in project.read()


WORDS = st.text("abcXYZ éß漢🙂`*_[]()<>:#|\\&-", min_size=1, max_size=12)
ASIDES = st.sampled_from(
    ["", "\n## Notes\n", "\n```\n- [ ] sample\n```\n", "\n<!-- - [ ] old -->\n", "\nText.\n"]
)


@given(
    items=st.lists(
        st.tuples(st.sampled_from(["-", "*", "+", "1."]), WORDS, ASIDES), min_size=1, max_size=6
    ),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
    trailing=st.sampled_from(["", "  ", "\t"]),
    data=st.data(),
)
def test_a_tick_changes_only_its_own_bytes(items, newline, mark, trailing, data):
    def text(ticked):
        lines = (
            f"{bullet} [{'x' if n == ticked else ' '}] T{n:03} a{words}z"
            f"{DATED * (n == ticked)}{trailing}\n{aside}"
            for n, (bullet, words, aside) in enumerate(items)
        )
        return (mark + "".join(lines).replace("\n", newline)).encode()

    chosen = data.draw(st.integers(0, len(items) - 1))
    plan = parse("PLAN.md", text(None))
    assert [task.id for task in plan.tasks] == [f"T{n:03}" for n in range(len(items))]
    ticked = edit.tick(plan.tasks[chosen], DAY)
    assert ticked.data == text(chosen)
    assert edit.tick(ticked.tasks[chosen], "2030-01-01").data == ticked.data
    assert edit.untick(ticked.tasks[chosen]).data == plan.data


PIECES = st.sampled_from(
    [
        *(
            "- [ ] ",
            "- [x] ",
            "1. [] ",
            "### Task 1: ",
            "## Phase 2",
            "T001 ",
            "Step 1: ",
            "a",
            "b c",
            "[P] ",
        ),
        *(
            "\n",
            "\n",
            "\n\n",
            "\r\n",
            "  ",
            "    ",
            "\t",
            "> ",
            "```",
            "~~~",
            "---",
            "<!--",
            "-->",
            "`",
            "**",
        ),
        *(
            "<task>",
            "</task>",
            "<name>",
            "</name>",
            "<tasks>",
            DATED,
            "(depends on T001)",
            "\\",
            "\x00",
            "é",
        ),
        *("<!-- plansync:tasks -->\n", "<!-- /plansync:tasks -->\n"),
    ]
)


@given(st.lists(PIECES, max_size=40).map("".join))
@example("- [ ] A\n-<!--")
@example("- [ ]*\n")
@example("<task><name><name><task>")
def test_any_plan_reads_back_as_edited_or_is_left_alone(text):
    check_every_tick(text.encode())


def check_every_tick(data):
    try:
        plan = parse("PLAN.md", data)
        edits = [edit.tick(plan.tasks[index], DAY) for index in range(min(len(plan.tasks), 8))]
    except InvalidInput:
        return
    for index, edited in enumerate(edits):
        again = parse("PLAN.md", edited.data)
        assert again.tasks[index].is_done
        assert [(t.key, t.is_done, t.ref_tail) for t in again.tasks] == [
            (t.key, t.is_done, t.ref_tail) for t in edited.tasks
        ]
