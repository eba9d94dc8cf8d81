"""A project at one moment: its plans, joined with their records and claims."""

from plansync.core.secrets import Scrubber
from plansync.core.settings import Settings
from plansync.plans.model import Task
from plansync.records.history import History
from plansync.state.claims import Claims
from plansync.state.committed import Committed
from plansync.state.order import Schedule
from plansync.state.peers import Peers
from plansync.state.plan_files import Plans
from plansync.state.plan_records import PlanRecords
from plansync.state.progress import Progress
from plansync.state.task_records import TaskRecords
from plansync.state.verdicts import Verdicts


class Snapshot:
    """It only reads. Each part builds on those above it, and works an answer out on first use.

    Without `peers`, it knows just this checkout's plans and records, as STATE.md must.
    """

    crowd = 0  # About how many clones are claiming at once, if that matters.

    def __init__(
        self,
        plans: Plans,
        history: History,
        peers: Peers | None,
        *,
        committed: Committed,
        config: Settings,
        scrubber: Scrubber,
        now: float,
    ) -> None:
        self.plans = plans
        self.history = history
        self.committed = committed
        self.config = config
        self.scrubber = scrubber
        self.now = now

        self.plan_records = PlanRecords(plans, history)
        self.records = TaskRecords(self.plan_records, history, peers, scrubber)
        self.verdicts = Verdicts(plans, self.records, heeds_local_files=peers is not None)
        self.progress = Progress(plans, self.records, self.verdicts, config.max_attempts)
        self.claims = Claims(plans, self.records, peers, now, config.claim_minutes)
        self.schedule = Schedule(
            plans, self.records, self.verdicts, self.progress, self.claims, config.order
        )

    def ref(self, task: Task) -> str:
        return self.plans.ref(task)

    def title(self, task: Task) -> str:
        """Without secrets."""
        return self.scrubber.keys(task.title)

    def phase(self, task: Task) -> str | None:
        """Without secrets."""
        return task.phase and self.scrubber.keys(task.phase)

    @property
    def last_sequence(self) -> int:
        """The highest sequence that is known in any worktree."""
        shared = [shared.row.sequence for shared in self.records.shared]
        claimed_after = [claim.after for claim in self.claims.all]
        return max([self.history.last_sequence, *shared, *claimed_after])
