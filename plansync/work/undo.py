"""`plansync undo`: reverting what `work` has landed, and reopening its tasks."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from plansync.commands import steering
from plansync.commands.workspace import Workspace
from plansync.core.errors import Busy
from plansync.plans.model import Task
from plansync.records.rows import Row, TaskAddress
from plansync.reports.commits import commits_of
from plansync.reports.story import rows_about, whole_record
from plansync.state.lookup import find_task
from plansync.state.snapshot import Snapshot
from plansync.work.check import Rejected
from plansync.work.corrections import Correction, Refused, correction_of, landing_place, runs_of
from plansync.work.entries import commit_on, differences
from plansync.work.landing import Lander
from plansync.work.message import TRAILER, as_words
from plansync.work.run import (
    Conflict,
    Run,
    some_of,
)


class _Tick(Struct, frozen=True):
    ref: str
    title: str
    address: TaskAddress
    row: Row
    commit: str
    files: Sequence[str]


def undo(
    workspace: Workspace, names: Sequence[str], plan: str | None, note: str | None
) -> Correction:
    snapshot = workspace.snapshot_with_plans()
    only = snapshot.plans.chosen_by(plan)
    tasks = dict.fromkeys(find_task(snapshot, name, only) for name in names)
    ticks = [_tick_of(task, snapshot, workspace) for task in tasks]
    refs = [tick.ref for tick in ticks]
    run = next((run for run in runs_of(workspace) if _has_all(run, ticks)), None)
    if run is None:
        raise Refused("No branch that `work` lands on has all of these.", code="not-landed")

    with landing_place(run) as (session, scheduler, lander):
        while True:
            tip = lander.latest()
            _stage_the_reverts(run, lander, tip, ticks)
            with lander.committer.recording() as (transaction, news):
                undone = {tick.ref: tick.commit for tick in ticks}
                request = steering.Request(refs, None, note, undone=undone)
                transaction.also_changed += steering.reopen_within(transaction, request).changed
            commit = lander.tree.commit(_message(run, ticks, note))
            if lander.advance(tip, commit, news):
                break
        with suppress(Busy):
            scheduler.give_back(f"{run.name}-0", news)
        message = "\n".join(f"Undid {tick.ref}: {tick.title}" for tick in ticks)
        return correction_of(run, session, message, refs, commit)


def _tick_of(task: Task, snapshot: Snapshot, workspace: Workspace) -> _Tick:
    ref = snapshot.ref(task)
    rows = rows_about(task, snapshot)
    row = rows[-1] if rows and rows[-1].is_tick else None
    commit = commits_of(workspace.layout, [row]).get(row.id) if row else None
    record = row and whole_record(workspace, row, commit)
    if not (row and commit and record and record.kept):
        message = f"{ref} is not done by a commit of `plansync work`."
        advice = "Revert its code yourself, and use `plansync reopen`." if task.is_done else ""
        raise Refused(f"{message} {advice}".strip(), code="not-landed")
    address = snapshot.records.address(task)
    return _Tick(ref, snapshot.title(task), address, row, commit, record.files)


def _has_all(run: Run, ticks: list[_Tick]) -> bool:
    git = run.git
    tip = git.commit(f"{run.own_refs}/landed") or git.commit(f"refs/heads/{run.branch}")
    return bool(tip and all(git.is_ancestor(tick.commit, tip) for tick in ticks))


def _stage_the_reverts(run: Run, lander: Lander, tip: str, ticks: list[_Tick]) -> None:
    """They are checked. Raises `Refused`."""
    tree = lander.tree.tree
    tree.reset(tip)
    commits = {tick.commit for tick in ticks}
    oldest_first = sorted(
        commits, key=lambda commit: int(run.git.text("rev-list", "--count", commit))
    )
    for commit in reversed(oldest_first):
        named = sum(tick.commit == commit for tick in ticks)
        if len(_tasks_in(run, "-1", commit)) > named:
            others = _in_the_way(run, ticks, "-1", commit)
            message = f"It landed in one commit with {some_of(others)}. Name those too."
            raise Refused(message, code="in-the-way")
        changed = differences(run.git, f"{commit}^", commit)
        code = {path: changed[path].old for path in _code_among(run, [*changed], commit, ticks)}
        try:
            tree.take(commit_on(run.git, run.folder, commit, code))
        except Conflict as conflict:
            paths = [f":(literal){path}" for path in code]
            later = _in_the_way(run, ticks, f"{commit}..{tip}", "--", *paths)
            raise _refusal(f"Later changes to {conflict} are in the way.", later) from None
    try:
        with lander.tree.checker.set_up(tree):
            lander.tree.check(run.project_checks, {}, own=())
    except Rejected as rejected:
        later = _in_the_way(run, ticks, f"{oldest_first[0]}..{tip}")
        raise _refusal(f"Without it, {rejected}", later) from None


def _code_among(run: Run, paths: list[str], commit: str, ticks: list[_Tick]) -> list[str]:
    """A record of 0.2.0 lists no files."""
    if listed := {path for tick in ticks if tick.commit == commit for path in tick.files}:
        return [path for path in paths if path in listed]

    def is_bookkeeping(name: str) -> bool:
        is_a_plan = run.is_a_plan(name)
        return is_a_plan or name == run.layout.state_file or run.layout.is_a_log(name)

    return [path for path in paths if not is_bookkeeping(path.removeprefix(run.git.prefix))]


def _tasks_in(run: Run, *revisions: str) -> list[str]:
    """The refs of those that landed in these commits, newest first."""
    lines = run.git.text("log", "--format=%B", *revisions).splitlines()
    return [line.removeprefix(f"{TRAILER}: ") for line in lines if line.startswith(f"{TRAILER}: ")]


def _in_the_way(run: Run, ticks: list[_Tick], *revisions: str) -> list[str]:
    named = {tick.ref for tick in ticks}
    return [ref for ref in dict.fromkeys(_tasks_in(run, *revisions)) if ref not in named]


def _refusal(cause: str, later: list[str]) -> Refused:
    advice = f"These landed later, and may need undoing with it: {some_of(later)}." if later else ""
    return Refused(f"Nothing was undone. {cause} {advice}".strip(), code="in-the-way")


def _message(run: Run, ticks: list[_Tick], note: str | None) -> str:
    subject = run.settings.commit_subject.replace(
        "{title}", f"Undo {some_of([tick.title for tick in ticks])}"
    )
    reverted = [
        f"This reverts the code of {commit}."
        for commit in dict.fromkeys(tick.commit for tick in ticks)
    ]
    return "\n\n".join(
        filter(None, [subject, as_words(run.scrubber.text(note or "")), "\n".join(reverted)])
    )
