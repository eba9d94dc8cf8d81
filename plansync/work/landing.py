"""Landing attempts, one at a time, in a worktree that no agent has touched: the *gate*.

A success is put on the latest commit and checked there. One commit then gets its code, its tick and
its record. For anything else, only the record lands.
"""

import random
import textwrap
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from plansync.engine import recording
from plansync.engine.add import NewTask, add_within
from plansync.engine.receipts import Receipt
from plansync.engine.submission import Submission
from plansync.engine.targets import Names
from plansync.engine.transaction import Transaction
from plansync.engine.verify import Command, checks_for
from plansync.engine.writing import open_transaction
from plansync.errors import InvalidInput, NoMatch
from plansync.history.records import Verification
from plansync.history.rows import TaskAddress
from plansync.results.checked import Checked
from plansync.results.model import Result, ResultStatus
from plansync.schedule.peers import SharedRecord
from plansync.schedule.views import assignment_of
from plansync.text import one_line, printable
from plansync.work.attempts import variables_for
from plansync.work.branch import Branch
from plansync.work.change import AddedTask
from plansync.work.desk import Desk, Job, require_open
from plansync.work.gate import Gate, Rejected
from plansync.work.keeping import Attempt
from plansync.work.site import Site
from plansync.work.stops import Moved, NeedsAPerson, Reworded
from plansync.work.wording import wording_of

_LONGEST_PAUSE_SECONDS = 3
_LINE_WIDTH = 72
_MAX_BODY = 2000


class Landed(NamedTuple):
    receipt: Receipt
    commit: str
    reason: str  # Of a failure or a block.
    news: list[SharedRecord]


class Lander:
    def __init__(self, site: Site, branch: Branch, desk: Desk, gate: Gate) -> None:
        self._site = site
        self._branch = branch
        self._desk = desk
        self._gate = gate
        self._lock = threading.Lock()
        # The last commit that was offered to the branch. A push may fail after it has got through.
        self._offered: dict[str, Landed] = {}

    def land(self, attempt: Attempt, job: Job, on_turn: Callable[[], None]) -> Landed:
        """Raises one of `stops` if it does not land. It can then be called again."""
        with self._lock:
            on_turn()
            while True:
                self._site.raise_if_stopping()
                tip = self._desk.catch_up()
                offered = self._offered.pop(attempt.id, None)
                if offered and self._site.git.is_ancestor(offered.commit, tip):
                    return offered
                landed = self._commit_on(tip, attempt, job)
                self._desk.confirm(job)
                self._site.raise_if_stopping()
                self._offered[attempt.id] = landed
                with suppress(Moved):
                    self._branch.advance(tip, landed.commit)
                    self._desk.move_to(landed.commit)
                    return self._offered.pop(attempt.id)
                if self._site.settings.push:  # So that those who lost do not all meet again.
                    self._site.stopping.wait(random.uniform(0, _LONGEST_PAUSE_SECONDS))

    def _commit_on(self, tip: str, attempt: Attempt, job: Job) -> Landed:
        self._gate.reset(tip)
        with self._site.workspace(self._gate.root) as workspace:
            snapshot = workspace.snapshot()
            task = require_open(snapshot, job.address)
            checks = checks_for(task, snapshot)
            wording = wording_of(assignment_of(snapshot, task))
        if attempt.result.status is not ResultStatus.SUCCESS:
            return self._commit_setback(attempt, job, verification=None)
        if wording != attempt.wording:
            raise Reworded
        try:
            return self._commit_success(attempt, job, checks)
        except Rejected as rejected:
            self._gate.reset(tip)
            failure = attempt.result.as_failure(f"Success was claimed, but {rejected}")
            return self._commit_setback(
                attempt._replace(result=failure), job, rejected.verification
            )

    def _commit_success(self, attempt: Attempt, job: Job, checks: list[Command]) -> Landed:
        gate = self._gate
        variables = variables_for(job)
        gate.take(attempt.commit)
        verification = gate.check(checks, variables)
        receipt, news = self._record(attempt, job, verification, kept={})
        subject = self._site.settings.commit_subject.replace("{title}", _subject(job))
        message = f"{subject}\n\n{_body(attempt.result)}"
        commit, was_changed_by_a_hook = gate.commit_with_hooks(_signed(message, job))
        if was_changed_by_a_hook:
            gate.reset(commit)
            gate.check(checks, variables)
        return Landed(receipt, commit, "", news)

    def _commit_setback(
        self, attempt: Attempt, job: Job, verification: Verification | None
    ) -> Landed:
        kept = {"change": attempt.patch_file} if attempt.commit else {}
        receipt, news = self._record(attempt._replace(added_tasks=[]), job, verification, kept)
        word = "block" if attempt.result.status is ResultStatus.BLOCKED else "failure"
        commit = self._gate.commit(_signed(f"Record a {word}: {_subject(job)}", job))
        return Landed(receipt, commit, attempt.result.reason, news)

    def _record(
        self, attempt: Attempt, job: Job, verification: Verification | None, kept: dict[str, str]
    ) -> tuple[Receipt, list[SharedRecord]]:
        """Write the record, and whatever follows from it, and stage that."""
        # An earlier run's attempt may land under another worker's claim.
        result = attempt.result.with_metadata({"executor_id": job.executor})
        submission = Submission(
            id=attempt.id,
            at=self._site.clock.now().isoformat(),
            result=result,
            digest=result.content_digest(),
            result_key=None,
            warnings=attempt.warnings,
            received=attempt.received,
            verification=verification,
            is_whole=True,
            kept=kept | {"output": attempt.output_file},
        )
        with (
            self._site.workspace(self._gate.root) as workspace,
            open_transaction(workspace, tidy=False) as transaction,
        ):
            try:
                names = _names_of(attempt.result, job.address, transaction)
                receipt = recording.record(transaction, submission, names)
            except (NoMatch, InvalidInput) as error:
                raise NeedsAPerson(
                    f"{job.task.ref} cannot be recorded: {error}", code="stuck"
                ) from error
            changed = list(receipt.changed)
            for task in attempt.added_tasks:
                changed += _add(task, transaction)
        self._gate.stage([*changed, *transaction.derived.changed])
        return receipt, transaction.news


def _names_of(result: Result, address: TaskAddress, transaction: Transaction) -> Names:
    snapshot = transaction.snapshot()
    task = require_open(snapshot, address)
    fields = result.fields | {"task_name": snapshot.ref(task), "plan": task.plan.path}
    return Names(Checked(fields, [], []), plan_flag=None)


def _add(added: AddedTask, transaction: Transaction) -> list[str]:
    """Returns the files that changed. The task keeps its id, unless another has taken that."""
    snapshot = transaction.snapshot()
    if snapshot.plans.get(added.plan) is None:
        return []
    refs = []
    for neighbour in (added.after, added.under):
        task = snapshot.locate(TaskAddress(added.plan, neighbour)) if neighbour else None
        refs.append(snapshot.ref(task) if task else None)
    after, under = refs
    for title in (added.name, added.title):
        with suppress(InvalidInput, NoMatch):
            return add_within(transaction, NewTask(title, after, under, added.plan)).changed
    return []


def _subject(job: Job) -> str:
    return printable(one_line(job.task.title, _LINE_WIDTH))


def _body(result: Result) -> str:
    """Hooks such as commitlint refuse long lines, and the agent could do nothing about that."""
    lines = result.evidence.strip()[:_MAX_BODY].splitlines()
    return "\n".join(textwrap.fill(line, _LINE_WIDTH, break_on_hyphens=False) for line in lines)


def _signed(message: str, job: Job) -> str:
    return f"{printable(message).strip()}\n\nPlansync-Task: {job.task.ref}\n"
