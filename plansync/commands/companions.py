"""Working out how the frameworks' own files must change to agree with the plans."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from plansync import frameworks
from plansync.commands.journal import Rewrite
from plansync.core.errors import Note
from plansync.core.text import encode, markdown, one_line
from plansync.frameworks.companions import CompanionEdits, Memo, PlanWork, WorkedTask
from plansync.plans.marks import without_skip
from plansync.plans.model import Plan, Task
from plansync.records import memos
from plansync.records.memos import Memos
from plansync.records.record import Record
from plansync.state.idle import IN_WORDS
from plansync.state.snapshot import Snapshot
from plansync.storage.layout import Layout

_MAX_NAME_LENGTH = 200
_MAX_EVIDENCE_LENGTH = 500


class Update(Struct, frozen=True):
    rewrites: list[Rewrite]  # Of the frameworks' files.
    memo_rewrites: list[Rewrite]
    warnings: list[Note]


def update_for(plans: Iterable[Plan], snapshot: Snapshot, layout: Layout, now: datetime) -> Update:
    """Nothing is written."""
    sources = _Sources(snapshot, Memos(layout), now)
    edits = CompanionEdits(snapshot.plans.files, sources, now)
    live_plans = snapshot.progress.live_plans
    for plan in plans:
        framework = frameworks.owner_of(plan.path)
        if framework.companions and plan in live_plans:
            fellows = [other.facts for other in live_plans if framework.owns(other.path)]
            framework.update(plan.facts, fellows, edits)

    rewrites = [_rewrite(path, text, snapshot) for path, text in edits.new_texts().items()]
    warnings = [
        Note("companion-left-alone", f"{path} may be behind: {problem}.", fix="Update it by hand.")
        for path, problem in edits.left_alone.items()
    ]
    return Update(rewrites, _memo_rewrites(edits, sources.memos, layout), warnings)


def hint_while_off(plan: Plan, snapshot: Snapshot, layout: Layout, now: datetime) -> list[Note]:
    """For a plan that has just been finished."""
    rewrites = update_for([plan], snapshot, layout, now).rewrites
    if not rewrites:
        return []
    paths = ", ".join(rewrite.path for rewrite in rewrites)
    name = frameworks.owner_of(plan.path).name
    message = f"{name} will not see that this plan is finished, since it goes by {paths}."
    fix = "`plansync init --companions` lets plansync keep such files up to date."
    return [Note("companions-off", message, fix=fix)]


def _rewrite(path: str, text: str | None, snapshot: Snapshot) -> Rewrite:
    before = snapshot.plans.files.data.get(path)
    if text is None:
        return Rewrite(path, before, after=None)
    return Rewrite(path, before, encode(text, like=before or b""))


def _memo_rewrites(edits: CompanionEdits, known: Memos, layout: Layout) -> list[Rewrite]:
    contents: dict[str, bytes | None] = dict.fromkeys(map(known.path_of, edits.spent_memos))
    contents.update({known.path_of(memo): memos.encode(memo) for memo in edits.new_memos})
    return [Rewrite(path, layout.read(path), contents[path]) for path in sorted(contents)]


class _Sources:
    """See `frameworks.edits.Sources`."""

    def __init__(self, snapshot: Snapshot, known: Memos, now: datetime) -> None:
        self._snapshot = snapshot
        self._today = now.date().isoformat()
        self.memos = known

    def memo_for(self, file: str, field: str, value: str) -> Memo | None:
        return self.memos.about(file, field, value)

    def work_on(self, plan_path: str) -> PlanWork:
        snapshot = self._snapshot
        plan = snapshot.plans.named(plan_path)
        tasks = [task for task in plan.tasks if task.is_counted or task.is_dropped]
        records = {task: self._last_success(task) for task in tasks if not task.is_step}
        results = [record.result for record in records.values() if record]
        files = dict.fromkeys(file for result in results for file in result.files_modified)
        counters = [totals.counters for totals in snapshot.records.totals_of(plan)]
        timed = [part.duration_ms for part in counters if part.timed]
        return PlanWork(
            tasks=[self._worked(task, record) for task, record in records.items()],
            files=[one_line(file, _MAX_NAME_LENGTH) for file in files],
            duration_ms=sum(timed) if timed else None,
            day=max((record.day for record in records.values() if record), default=self._today),
        )

    def _last_success(self, task: Task) -> Record | None:
        successes = self._snapshot.records.history_of(task).successes
        if not (task.is_done and successes):
            return None
        return self._snapshot.history.days.record(successes[-1])

    def _worked(self, task: Task, record: Record | None) -> WorkedTask:
        name = markdown(self._snapshot.scrubber.keys(without_skip(task.name)), _MAX_NAME_LENGTH)
        title = markdown(self._snapshot.title(task), _MAX_NAME_LENGTH)
        if not task.is_done:
            return WorkedTask(name, title, IN_WORDS[task.left_out], evidence="")
        if record is None:
            return WorkedTask(name, title, "done", evidence="")
        evidence = record.result.evidence or record.note
        return WorkedTask(
            name, title, f"done {record.day}", markdown(evidence, _MAX_EVIDENCE_LENGTH)
        )
