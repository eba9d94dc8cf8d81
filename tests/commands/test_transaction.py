"""One commit of several records, and of edits to several files."""

from datetime import datetime

import pytest

from plansync.commands.decide import about_task, tick, untick
from plansync.commands.journal import Rewrite
from plansync.commands.transaction import again_if_edited
from plansync.commands.writing import open_transaction
from plansync.core import files
from plansync.records.record import Record, RecordType
from tests.faults import copies, every_fault, needs_fork
from tests.support import DATED, DAY, NOW, box_plan, codes

pytestmark = [needs_fork, pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]

OTHER_PLAN = "docs/plans/other.md"
USERS_FILES = ("PLAN.md", OTHER_PLAN, "ROADMAP.md", "notes/new.md", "old.md")


@pytest.fixture
def several(project):
    project.write(OTHER_PLAN, "- [x] Dig\n- [x] Sow\n")
    project.write("ROADMAP.md", "Two done.\n").write("old.md", "Old.\n")
    project.api().sync()
    return project


@again_if_edited
def commit_everything(transaction):
    """Reopen two tasks and tick a third, and change, create and remove a file."""
    snapshot = transaction.snapshot()
    read = transaction.workspace.layout.read
    tasks = snapshot.plans.get(OTHER_PLAN).tasks
    now = datetime.fromisoformat(NOW)
    records = [about_task(Record.new(RecordType.REOPEN, now), task, snapshot) for task in tasks]
    edits = [untick(task, snapshot) for task in tasks]
    edits += [
        tick(snapshot.plans.get("PLAN.md").tasks[0], DAY, snapshot),
        Rewrite("ROADMAP.md", read("ROADMAP.md"), b"One done.\n"),
        Rewrite("notes/new.md", None, b"New.\n"),
        Rewrite("old.md", read("old.md"), None),
    ]
    return transaction.commit(records, edits)


def commit(project):
    with project.api().workspace() as workspace, open_transaction(workspace) as transaction:
        return commit_everything(transaction)


def state_of(project):
    present = project.files()
    return [present.get(path) for path in USERS_FILES], len(project.records())


COMMITTED = (
    [
        box_plan(4)
        .replace("[ ] Task 1: Build part 1", f"[x] Task 1: Build part 1{DATED}")
        .encode(),
        b"- [ ] Dig\n- [ ] Sow\n",
        b"One done.\n",
        b"New.\n",
        None,
    ],
    2,
)


def is_mid_commit(project):
    return (project / ".plansync/journal/intent.json").exists()


def edit_before_install(monkeypatch, when, edit):
    """Call `edit` once, just before plansync replaces the file called `when`."""
    install = files.install
    pending = [edit]

    def install_after_edit(staged, target, *rest, **options):
        if target.endswith(when) and pending:
            pending.pop()()
        install(staged, target, *rest, **options)

    monkeypatch.setattr(files, "install", install_after_edit)


def test_a_commit_writes_everything_and_says_what(several):
    written = commit(several)
    assert state_of(several) == COMMITTED
    assert sorted(written.changed) == sorted([*USERS_FILES, *written.records])
    assert all((several / path).exists() for path in written.records)
    assert "Tasks done: 1/6" in several.read("STATE.md")
    assert not is_mid_commit(several)


@pytest.mark.sweep
@pytest.mark.parametrize("how", ["SIGKILL", "error", "full"])
def test_a_fault_at_any_write_leaves_all_of_it_or_none(several, how):
    untouched = state_of(several)
    outcomes = []
    for hit in every_fault(copies(several), commit, how):
        hit.api().sync()
        outcomes.append(state_of(hit))
        assert state_of(hit) in (untouched, COMMITTED)
        assert hit.api().check(strict=True) == []
    assert untouched in outcomes
    assert COMMITTED in outcomes


def crashed_after_the_first_file(project):
    crashes = every_fault(copies(project), commit)
    return next(hit for hit in crashes if "[ ] Dig" in hit.read(OTHER_PLAN))


@pytest.mark.sweep
@pytest.mark.parametrize("how", ["SIGKILL", "error"])
def test_its_recovery_can_be_interrupted_at_any_write(several, how):
    crashed = crashed_after_the_first_file(several)
    assert state_of(crashed) != COMMITTED
    for hit in every_fault(copies(crashed), lambda project: project.api().sync(), how):
        hit.api().sync()
        assert state_of(hit) == COMMITTED


def test_recovery_keeps_what_people_wrote_after_the_crash(several):
    crashed = crashed_after_the_first_file(several)
    crashed.replace("# Plan\n", "# Plan\n\nA remark.\n")
    crashed.write("ROADMAP.md", "Mine.\n").write("old.md", "Still needed.\n")
    warnings = crashed.api().sync().warnings
    assert "A remark." in crashed.read()
    assert DATED in crashed.read()
    assert crashed.read("ROADMAP.md") == "Mine.\n"
    assert crashed.read("old.md") == "Still needed.\n"
    assert "ROADMAP.md has changed meanwhile" in warnings[1].message
    assert len(crashed.records()) == 2


def test_an_edit_before_the_first_file_is_replaced_starts_the_commit_again(several, monkeypatch):
    edit_before_install(
        monkeypatch, OTHER_PLAN, lambda: several.write(OTHER_PLAN, "- [x] Dig\n- [x] Reap\n")
    )
    commit(several)
    assert several.read(OTHER_PLAN) == "- [ ] Dig\n- [ ] Reap\n"
    assert [record["task"]["title"] for record in several.records()] == ["Dig", "Reap"]


def test_an_edit_after_that_is_kept_and_the_commit_goes_on(several, monkeypatch):
    def edit():
        several.replace("# Plan\n", "# Plan\n\nA remark.\n")
        several.write("ROADMAP.md", "Mine.\n")

    edit_before_install(monkeypatch, "PLAN.md", edit)
    written = commit(several)
    assert "A remark." in several.read()
    assert DATED in several.read()
    assert several.read("ROADMAP.md") == "Mine.\n"
    assert codes(written.warnings) == ["recovered"]
    assert len(several.records()) == 2


@pytest.mark.sweep
@pytest.mark.parametrize("how", ["SIGKILL", "error"])
def test_sync_restores_the_ticks_of_all_plans_or_of_none(project, how):
    project.write(OTHER_PLAN, "- [ ] Dig\n")
    project.apply(1)
    project.apply("Dig")
    project.write("PLAN.md", box_plan(4)).write(OTHER_PLAN, "- [ ] Dig\n")
    for hit in every_fault(copies(project), lambda own: own.api().sync(restore=True), how):
        hit.api().sync()
        assert (DATED in hit.read()) == (DATED in hit.read(OTHER_PLAN))


def test_the_journal_of_a_newer_version_is_left_alone(project):
    project.write(".plansync/journal/intent.json", {"format": 4})
    receipt = project.apply(1)
    assert receipt.exit_code == 74
    assert "A newer plansync" in receipt.errors[0].message
    assert is_mid_commit(project)
