"""The edits that branches have left to the default one, with `branch_writes = "records"`.

Until a settlement makes them, every command reads the plans as if they were made.
"""

import shlex
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from plansync.core.errors import InvalidInput, Note
from plansync.core.text import one_line
from plansync.plans.model import Identity, Plan, Task
from plansync.plans.progress import with_tasks_held
from plansync.records.rows import Row, RowStatus, Settled, SettledAs
from plansync.state.snapshot import Snapshot
from plansync.state.task_edits import TaskEdit, Verb
from plansync.state.task_records import TaskHistory

UNMADE = "due-tick-stranded"

_GIVE_UP = "`plansync sync --drop-due` on the default branch gives it up"
_COMMANDS: dict[RowStatus, str] = {RowStatus.REOPEN: "reopen", RowStatus.SKIP: "skip"}


_WAS_REWORDED = "has a merged result for other words. Use `done` if it still holds, or `reopen`"


class Unmade(Struct, frozen=True):
    """A due edit that cannot be made. It stays due, and is reported until someone decides."""

    row: Row
    plan: str
    warning: Note

    @property
    def dropped(self) -> Settled:
        return _entry_for(self.row, SettledAs.DROPPED)


class Due:
    def __init__(self, snapshot: Snapshot) -> None:
        """`snapshot` has the plans as they are written."""
        self._snapshot = snapshot
        self._due = snapshot.history.due
        self.edits: list[TaskEdit] = []
        self.edited: dict[str, Plan] = {}  # By path.
        self.settled: list[Settled] = []
        self.unmade: list[Unmade] = []
        self.not_undone: list[Note] = []
        for entry in self._due.reverted:
            self._undo(entry)
        self._in_doubt: list[Task] = []
        for row in self._due.rows:
            self._make(row)
        for task in self._in_doubt:  # Its code may be merged, so it must not be done again.
            plan = self.edited.get(task.plan.path, task.plan)
            if same := plan.find(task.identity):
                self.edited[plan.path] = with_tasks_held(plan, [same.index], _WAS_REWORDED)

    def _make(self, row: Row) -> None:
        assert row.task
        plan = self._snapshot.plan_records.plan_with(row.plan_key)
        task = self._snapshot.records.task_of(row)
        is_sure = task is not None and row.version.heading == task.plan.outline.heading
        task = task or _with_id(plan, row.task.id)
        if task is None:
            self._leave_unmade(row, "its task is no longer there")
            return
        if not (is_sure or self._was_decided_again(row, task)):
            self._leave_unmade(row, "its task or its plan's heading has been reworded", task)
            self._in_doubt += [task] if row.is_tick else []
            return
        try:
            if is_sure and not self._is_overtaken(row, task):
                self._apply(task, list(self._edits_of(row, task)))
        except InvalidInput as error:
            self._leave_unmade(row, str(error).rstrip("."), task)
            return
        entry = _entry_for(row, SettledAs.MADE)
        if is_sure:
            entry = replace(entry, address=self._snapshot.records.address(task))
        self.settled.append(entry)

    def _is_overtaken(self, row: Row, task: Task) -> bool:
        """Whether a later decision about the task is in the plan already."""
        return not all(map(self._due.includes, self._later_decisions(row, task)))

    def _was_decided_again(self, row: Row, task: Task) -> bool:
        is_ticked_anyway = row.is_tick and task.is_done
        return is_ticked_anyway or bool(self._later_decisions(row, task))

    def _later_decisions(self, row: Row, task: Task) -> list[Row]:
        rows = self._snapshot.records.rows(task)
        if task.heading:
            rows += self._snapshot.records.rows(task.heading)
        decisions = [
            other for other in rows if other.ends_the_task or other.status is RowStatus.REOPEN
        ]
        if restart := self._snapshot.plan_records.last_restart(task.plan):
            decisions.append(restart)
        return [other for other in decisions if other.sequence > row.sequence]

    def _edits_of(self, row: Row, task: Task) -> Iterator[TaskEdit]:
        address = self._snapshot.records.address(task)
        verbs = row.due.split()
        if Verb.UNSKIP in verbs:
            yield TaskEdit(Verb.UNSKIP, address)
        if Verb.TICK in verbs:
            yield self._tick(task, row)
        if Verb.UNTICK in verbs:
            earlier = [
                other
                for other in self._snapshot.records.rows(task)
                if other.sequence < row.sequence
            ]
            steps = " ".join(success.steps for success in TaskHistory.of(earlier).successes)
            yield TaskEdit(Verb.UNTICK, address, only_steps=self._parts(task, steps))
        if Verb.SKIP in verbs:
            yield self._skip(task, row)

    def _undo(self, entry: Settled) -> None:
        """Bring a task back to what its remaining records say."""
        if self._snapshot.history.days.is_loose(entry.file):
            return  # It is only unreadable, which is reported.
        if task := self._snapshot.records.locate(entry.address):
            try:
                self._apply(task, list(self._edits_to_undo(entry, task)))
            except InvalidInput:
                return
        else:
            self.not_undone.append(_not_undone(entry))
        self.settled.append(replace(entry, fate=SettledAs.UNDONE))

    def _edits_to_undo(self, entry: Settled, task: Task) -> Iterator[TaskEdit]:
        address = self._snapshot.records.address(task)
        history = self._snapshot.records.history_of(task)
        if entry.status is RowStatus.SKIP:
            if not history.skip:
                yield TaskEdit(Verb.UNSKIP, address)
        elif entry.status is RowStatus.REOPEN:
            if history.successes:
                yield self._tick(task, history.successes[0])
            elif history.skip:
                yield self._skip(task, history.skip)
        elif not history.successes and not self._is_ticked_by_hand(task):
            yield TaskEdit(Verb.UNTICK, address, only_steps=self._parts(task, entry.steps))

    def _is_ticked_by_hand(self, task: Task) -> bool:
        is_dated = any(part.completion_dates for part in (task, *task.steps))
        return self._snapshot.config.date_suffix and not is_dated

    def _tick(self, task: Task, row: Row) -> TaskEdit:
        """With the record's own date. Steps that were added since stay open."""
        date = row.logged_on if self._snapshot.config.date_suffix else None
        return TaskEdit(
            Verb.TICK, self._snapshot.records.address(task), date, self._parts(task, row.steps)
        )

    def _skip(self, task: Task, row: Row) -> TaskEdit:
        return TaskEdit(
            Verb.SKIP, self._snapshot.records.address(task), row.logged_on, note=row.reason
        )

    def _parts(self, task: Task, step_keys: str) -> tuple[Identity, ...]:
        parts = [part for part in task.steps or task.sub_boxes if part.is_among(step_keys)]
        return tuple(map(self._snapshot.records.identity, parts))

    def _apply(self, task: Task, edits: list[TaskEdit]) -> None:
        path = task.plan.path
        plan = self.edited.get(path, task.plan)
        for edit in edits:
            plan = edit.apply_to(plan) or plan
        self.edited[path] = plan
        self.edits += edits

    def _leave_unmade(self, row: Row, cause: str, task: Task | None = None) -> None:
        assert row.task
        subject = f'The {row.status} of "{one_line(row.task.title, 80)}" ({row.logged_on})'
        fix = f"Put the task back. Or, once its box is as it should be, {_GIVE_UP}."
        if task:
            verb = _COMMANDS.get(row.status, "done")
            command = f"plansync {verb} {shlex.quote(self._snapshot.ref(task))}"
            fix = f"If it still holds, run `{command}`. If not, {_GIVE_UP}."
        path = task.plan.path if task else row.plan
        warning = Note(UNMADE, f"{subject} is not in {path}: {cause}.", fix=fix)
        self.unmade.append(Unmade(row, path, warning))


def _with_id(plan: Plan | None, task_id: str | None) -> Task | None:
    """The task that a person is asked about, once a record's own has gone."""
    tasks = plan.by_id.get(task_id.lower(), []) if plan and task_id else []
    return tasks[0] if len(tasks) == 1 else None


def _not_undone(entry: Settled) -> Note:
    title = one_line(entry.address.task.title, 80)
    return Note(
        "reverted-task-gone",
        f'The {entry.status} of "{title}" was reverted, but {entry.address.plan} lacks that task.',
        fix="If it is there in other words, set it right with `plansync reopen` or `done`.",
    )


def _entry_for(row: Row, fate: SettledAs) -> Settled:
    assert row.address
    return Settled(row.id, fate, row.file, row.status, row.address, row.steps)
