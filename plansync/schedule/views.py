"""Tasks as users and programs see them."""

from typing import NamedTuple

from plansync.errors import NoMatch, Note
from plansync.history.records import Record
from plansync.plans import match
from plansync.plans.model import Identity, Plan
from plansync.plans.names import parse_name
from plansync.results.result import reason
from plansync.schedule.board import Board
from plansync.schedule.order import Schedule
from plansync.scrub import Scrubber
from plansync.text import count, one_line, readable

_ATTEMPTS_SHOWN, _CANDIDATES_SHOWN = 3, 20


class TaskView(NamedTuple):
    ref: str
    id: str | None
    title: str
    plan: str
    line: int
    kind: str
    done: bool
    state: str
    phase: str | None

    @property
    def name(self) -> str:
        """The id and title together, as a result may give them."""
        if not self.id or not parse_name(self.title).title:
            return self.title
        label = "Step" if "#step-" in self.ref else "Phase" if "#phase-" in self.ref else "Task"
        return (
            f"{label} {self.id}: {self.title}" if self.id.isdigit() else f"{self.id} {self.title}"
        )


class Attempt(NamedTuple):
    attempt: int
    at: str
    error: str
    output: str | None
    record: str


class Feedback(NamedTuple):
    """What a retry needs: the latest error and output, and the last three attempts."""

    error: str
    output: str | None
    attempts: list[Attempt]


class Assignment(NamedTuple):
    """A task with all that an executor needs to start on it."""

    ref: str
    id: str | None
    title: str
    plan: str
    line: int
    kind: str
    done: bool
    state: str
    phase: str | None
    text: str
    attempt: int
    failures: list[Attempt]
    part_of: list[str]  # The tasks around this one, outermost first.
    claimed_by: str | None = None
    claim_expires: str | None = None


class Next(NamedTuple):
    """A task, or the reason why there is none: `complete`, `waiting`, `stuck` or `empty`."""

    task: Assignment | None
    reason: str | None
    message: str | None
    warnings: list[Note]


def output_of(record: Record) -> str:
    verification = (record.get("result") or {}).get("verification") or {}
    return str(
        (record.get("verify") or {}).get("output") or verification.get("output_summary") or ""
    )


class Viewer:
    def __init__(self, board: Board, scrubber: Scrubber, executions: str) -> None:
        self.board, self.schedule = board, Schedule(board)
        self.scrubber, self._executions = scrubber, executions

    def ref(self, plan: Plan, index: int) -> str:
        return f"{self.board.catalog.places[plan.path].id}#{plan.tasks[index].ref_tail}"

    def title(self, plan: Plan, index: int) -> str:
        return self.scrubber.keys(plan.tasks[index].title)

    def identity(self, plan: Plan, index: int) -> Identity:
        """A task's identity in the form that is safe to store."""
        return plan.tasks[index].identity._replace(title=self.title(plan, index))

    def task(self, plan: Plan, index: int) -> TaskView:
        task, state = plan.tasks[index], self.schedule.state(plan, index)
        phase = task.phase and self.scrubber.keys(task.phase)
        ref, title = self.ref(plan, index), self.title(plan, index)
        return TaskView(
            ref,
            task.id,
            title,
            plan.path,
            task.line + 1,
            task.kind.value,
            state == "done",
            state,
            phase,
        )

    def tasks(self, only: Plan | None, *, open_only: bool) -> list[TaskView]:
        """Every task that a result can name, in the live plans or in `only`."""
        plans = [only] if only else self.board.live
        views = (self.task(plan, index) for plan in plans for index in range(len(plan.tasks)))
        return [view for view in views if not (open_only and view.done)]

    def first_ready(self, only: Plan | None = None) -> TaskView | None:
        return next((self.task(*hit) for hit in self.schedule.offered(only)), None)

    def assignment(self, plan: Plan, index: int) -> Assignment:
        task = plan.tasks[index]
        text = task.text
        attempt = self.board.standing(plan, index).attempts + 1
        around: list[str] = []
        while task.parent_index is not None:
            task = plan.tasks[task.parent_index]
            around.insert(0, self.scrubber.keys(task.name))
        view, failures = self.task(plan, index), self.attempts(plan, index)
        return Assignment(*view, self.scrubber.keys(text), attempt, failures, around)

    def lost_tick(self, plan: Plan, index: int) -> list[Note]:
        """A warning if a task that is about to be offered has succeeded before."""
        if not (successes := self.board.standing(plan, index).successes):
            return []
        message = f"{self.ref(plan, index)} succeeded on {successes[0].day}, but is open."
        return [Note("lost-tick", message, fix="`plansync check` tells whether it lost its tick.")]

    def attempts(self, plan: Plan, index: int) -> list[Attempt]:
        remote = {note.row.id: note for note in self.board.remote(plan).get(index, ())}
        found = []
        for row in self.board.standing(plan, index).failures[-_ATTEMPTS_SHOWN:]:
            if record := self.board.ledger.days.record(row):
                error, output = reason(record["result"]), output_of(record)
            else:
                error, output = remote[row.id][2:] if row.id in remote else (row.reason, "")
            found.append(
                Attempt(
                    row.attempt, row.at, error, output or None, f"{self._executions}/{row.file}"
                )
            )
        return found

    def feedback(self, plan: Plan, index: int) -> Feedback | None:
        attempts = self.attempts(plan, index)
        return Feedback(attempts[-1].error, attempts[-1].output, attempts) if attempts else None

    def find(
        self, name: str, only: Plan | None = None, *, suggest: bool = True
    ) -> tuple[Plan, int, bool]:
        """The one task with this name, and whether it matched only loosely."""
        catalog, query = self.board.catalog, match.Query(name)
        catalog.require_plans()
        groups = [[only]] if only else [self.board.live, self.board.retired]
        hits, loose = match.find(
            query, groups, {path: place.id for path, place in catalog.places.items()}
        )
        if len(hits) == 1:
            return hits[0].plan, hits[0].index, loose
        quoted = f'"{one_line(self.scrubber.text(name), 120)}"'
        if hits:
            candidates = [self.task(hit.plan, hit.index) for hit in hits[:_CANDIDATES_SHOWN]]
            raise NoMatch(f"{len(hits)} tasks match {quoted}.", candidates, code="ambiguous")
        if catalog.unreadable and not only:
            raise next(iter(catalog.unreadable.values()))
        plans = [plan for group in groups for plan in group]
        message = f"No task matches {quoted} in {plans[0].path if len(plans) == 1 else f'{len(plans)} plans'}."
        message += "".join(
            f" {plan.path} is not UTF-8; save it as UTF-8."
            for plan in plans[:20]
            if _is_legacy(plan)
        )
        raise NoMatch(
            message,
            [
                self.task(hit.plan, hit.index)
                for hit in match.suggest(query, plans if suggest else [])
            ],
        )

    def why_none(self, only: Plan | None) -> tuple[str, str]:
        """The reason that no task is ready, and a sentence about it."""
        board = self.board
        plans = [plan for plan in board.live if only in (None, plan)]
        done, total = (sum(board.progress(plan)[side] for plan in plans) for side in (0, 1))
        if board.catalog.unreadable and not only and done == total:
            return "stuck", "A plan cannot be read, so it may hold open tasks."
        if done == total:
            return (
                ("complete", _completion(plans, total)) if total else ("empty", _emptiness(board))
            )
        slots = [
            (plan, index, slot)
            for plan in board.live
            for index, slot in self.schedule.slots(plan).items()
        ]
        for plan, index, _ in slots:
            if worktree := board.finished_elsewhere(plan, index):
                return (
                    "waiting",
                    f"{self.ref(plan, index)} is finished in the worktree {worktree}; merge it here.",
                )
        if claimed := [
            self.ref(plan, index) for plan, index, slot in slots if slot.state == "claimed"
        ]:
            return "waiting", f"Other executors hold {', '.join(claimed[:5])}. Ask again later."
        if other := self.first_ready():
            return "waiting", f"This plan waits for others; {other.ref} is ready."
        held = [
            f"{self.ref(p, i)} ({slot.state})"
            for p, i, slot in slots
            if slot.state in ("escalated", "blocked", "needs_person")
        ]
        if held:
            more = f" and {len(held) - 1} more" if len(held) > 1 else ""
            return "stuck", f"A person is needed for {held[0]}{more}."
        return "stuck", "The open tasks depend on each other. `plansync check` shows the cycle."


def _completion(plans: list[Plan], total: int) -> str:
    left = sum(
        task.kind == "box" and not (task.is_done or task.is_counted)
        for plan in plans
        for task in plan.tasks
    )
    aside = f" Open but not counted: {left} (optional, or under a ticked parent); see `plansync tasks --open`."
    return f"Done: all of {count(total, 'task')}." + aside * bool(left)


def _emptiness(board: Board) -> str:
    retired = f" `plansync metrics --level plan` lists {count(len(board.retired), 'closed or archived plan')}."
    return "No live plan has any tasks." + retired * bool(board.retired)


def _is_legacy(plan: Plan) -> bool:
    return not plan.data.isascii() and any(readable(line) != line for line in plan.lines)
