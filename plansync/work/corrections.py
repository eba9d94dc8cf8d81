"""What `approve` and `undo` share: a landing that a person asks for, during a run or after it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from plansync.commands.workspace import Workspace
from plansync.core.checkout import branch_of
from plansync.core.errors import PlansyncError
from plansync.reports.last_run import RunNote, last_runs, note_on_unmerged_work
from plansync.work.landing import Lander
from plansync.work.run import (
    Interrupted,
    Overtaken,
    Postponed,
    Red,
    Run,
)
from plansync.work.scheduler import Scheduler
from plansync.work.session import Session

_SECONDS_FOR_ANOTHER_CORRECTION = 3600


class Refused(PlansyncError):
    """Nothing has changed."""

    exit_code = 3


class Correction(Struct, frozen=True):
    message: str
    tasks: Sequence[str]
    branch: str
    commit: str
    unmerged: RunNote | None  # If the checkout does not have the commit yet.

    def __str__(self) -> str:
        lines = [self.message, f"It is commit {self.commit[:7]}, for {self.branch}."]
        if self.unmerged:
            lines += [f"{self.unmerged.message} When you are ready:", f"  {self.unmerged.command}"]
        return "\n".join(lines)


def runs_of(workspace: Workspace) -> Iterator[Run]:
    """One for each branch that `work` has landed on. The one that is checked out is first."""
    root = workspace.layout.root
    pushes = {run.branch: run.push for run in last_runs(workspace.layout).values()}
    for branch in dict.fromkeys([branch_of(root), workspace.config.work.branch, *pushes]):
        if branch:
            yield Run(
                root,
                {"branch": branch, "push": pushes.get(branch), "pull_requests": False},
                workspace.clock,
            )


@contextmanager
def landing_place(run: Run) -> Iterator[tuple[Session, Scheduler, Lander]]:
    session = Session(run, "correction")
    try:
        with session.opened(_SECONDS_FOR_ANOTHER_CORRECTION):
            scheduler, lander = session.landing_place()
            with lander.turn():
                yield session, scheduler, lander
    except Red as red:
        raise Refused(f"{run.branch} is red without any change: {red}", code="red") from None
    except (Overtaken, Postponed) as error:
        raise Refused(str(error), code="overtaken") from None
    except Interrupted:
        raise KeyboardInterrupt from None


def correction_of(
    run: Run, session: Session, message: str, refs: list[str], commit: str
) -> Correction:
    unmerged = session.local.finish() or note_on_unmerged_work(run.layout, run.branch)
    return Correction(message, refs, run.branch, commit, unmerged)
