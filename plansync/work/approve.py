"""`plansync approve`: landing a change that was held for review."""

from contextlib import suppress

from msgspec.structs import replace

from plansync.agents.agent import Usage
from plansync.commands.workspace import Workspace
from plansync.core import files
from plansync.core.errors import Busy
from plansync.state.lookup import find_task
from plansync.work.check import Rejected
from plansync.work.committing import Landed
from plansync.work.corrections import Correction, Refused, correction_of, landing_place, runs_of
from plansync.work.landing import Lander
from plansync.work.run import (
    Conflict,
    Overtaken,
    Reworded,
)
from plansync.work.scheduler import Carried, Scheduler
from plansync.work.store import Attempt, Stage, Store


def approve(workspace: Workspace, name: str, plan: str | None) -> Correction:
    snapshot = workspace.snapshot_with_plans()
    task = find_task(snapshot, name, snapshot.plans.chosen_by(plan))
    ref = snapshot.ref(task)
    block = snapshot.records.history_of(task).block
    if not (block and block.awaits_review) or task.is_done:
        raise Refused(f"{ref} has no change that waits for review.", code="not-in-review")
    turn_down = f"Have it redone with `plansync reopen {ref}`."
    for run in runs_of(workspace):
        if held := next((each for each in Store(run).all() if each.id == block.id), None):
            break
    else:
        raise Refused(f"The change for {ref} is not kept in this clone. {turn_down}", code="gone")

    with landing_place(run) as (session, scheduler, lander):
        try:
            landed = _land(held, Store(run), scheduler, lander)
        except Conflict as conflict:
            message = f"It conflicts with what has landed since, in {conflict}. {turn_down}"
            raise Refused(message, code="conflict") from None
        except Rejected as rejected:
            raise Refused(f"It cannot land: {rejected} {turn_down}", code="check-failed") from None
        except Reworded:
            raise Refused(f"Its task was reworded since. {turn_down}", code="reworded") from None
        Store(run).note_landing(held)
        tasks = [job.task for _, job in landed.work]
        message = "\n".join(f"Approved {each.ref}: {each.title}" for each in tasks)
        return correction_of(run, session, message, [each.ref for each in tasks], landed.commit)


def _land(held: Attempt, store: Store, scheduler: Scheduler, lander: Lander) -> Landed:
    lander.latest()
    job = scheduler.job_at(held.address)
    if job is None:
        raise Overtaken("It was finished, skipped or removed meanwhile.")
    kept = {attempt.id: attempt for attempt in store.all()}
    for attempt in filter(None, map(kept.get, held.lands_with)):
        if its_job := scheduler.job_at(attempt.address):
            carried = Carried(replace(attempt, doubt="", edits_tests=False), its_job, Rejected(""))
            scheduler.carry([*scheduler.carried, carried])
    # The record that held it has its cost and its time.
    spent = {*Usage.__struct_fields__, "duration_ms"}
    metadata = {
        name: value
        for name, value in held.reported.get("metadata", {}).items()
        if name not in spent
    }
    approved = replace(
        held,
        id=files.unique(),
        stage=Stage.FINISHED,
        reported=held.reported | {"metadata": metadata},
        doubt="",
        review="A person approved it.",
        only_adds_tests=False,
        edits_tests=False,
    )
    landed = None
    try:
        landed = lander.land_in_turn(approved, job)
    finally:
        with suppress(Busy):  # Other clones are told next time.
            scheduler.give_back(job.executor, landed.news if isinstance(landed, Landed) else [])
    if isinstance(landed, Carried):
        raise landed.failure
    return landed
