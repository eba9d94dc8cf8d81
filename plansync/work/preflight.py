"""What must be so before a run starts. Each of these raises `UsageError`."""

from collections.abc import Iterator

from plansync.core.errors import StorageError, UsageError
from plansync.core.git import require_a_recent_git
from plansync.work.agent import AgentCommand
from plansync.work.environment import Environment
from plansync.work.own_changes import uncommitted_changes
from plansync.work.run import Run, some_of
from plansync.work.scheduler import Scheduler


def require_a_usable_repository(run: Run) -> None:
    git = run.git
    layout = run.layout
    require_a_recent_git()
    if git.commit("HEAD") is None:
        raise UsageError("This repository has no commit yet. Commit the plan first.")
    if git.ignored([f"{layout.day(run.clock.today())}/a.yaml"]):
        message = f"git ignores {layout.logs}/, so no record could land."
        raise UsageError(f"{message} Add the line !/{layout.logs}/ to .gitignore, or set logs_dir.")
    try:
        git.run("var", "GIT_COMMITTER_IDENT")
    except StorageError:
        raise UsageError("git cannot commit here. Set its user.name and user.email.") from None


def check_the_checkout(run: Run) -> Iterator[str]:
    """Gives warnings."""
    if not run.lands_in_the_checkout:
        return
    with run.workspace(run.layout.root) as workspace:
        snapshot = workspace.snapshot()
        only = snapshot.plans.chosen_by(run.settings.plan)
        plans = [only] if only else snapshot.plans
        paths = [plan.path for plan in plans]
        run.known_plans.update(snapshot.plans.ids)
    own = {path.removeprefix(run.git.prefix) for path in uncommitted_changes(run).own}
    known = {*run.git.files(under=paths), *own}
    uncommitted = [path for path in paths if path not in known]
    if uncommitted == paths:
        raise UsageError(f"{paths[0]} is not committed, so no agent would see it. Commit it first.")
    if edited := sorted(run.git.changes("HEAD", staged=False).keys() - own):
        yield f"Agents do not see your uncommitted changes to {some_of(edited)}."
    if uncommitted:
        yield f"These plans are not committed, and are left out: {', '.join(uncommitted)}."


def require_a_committed_plan(scheduler: Scheduler, run: Run) -> None:
    try:
        with scheduler.view() as snapshot:
            snapshot.plans.require_any()
    except UsageError as error:
        message = f"The branch {run.branch} lacks the plan. Commit it there first."
        raise UsageError(message, code="no-plan") from error


def require_a_check_that_sees_the_change(run: Run, environment: Environment) -> None:
    for check in run.project_checks:
        if environment.names_the_checkout(check if isinstance(check, str) else " ".join(check)):
            raise UsageError(
                f"[verify] command names {run.checkout.top}, so it would check your checkout and "
                "not the change. Use a relative path, or $PLANSYNC_CHECKOUT if you mean that.",
                code="check-names-the-checkout",
            )


def notes_on_the_settings(run: Run, command: AgentCommand) -> Iterator[str]:
    if not run.project_checks:
        yield "There is no [verify] command, so this takes the agents' word."
    elif run.has_the_usual_check:
        yield f"There is no [verify] command, so the check is `{run.project_checks[0]}`."
    if command.agent:
        yield f"{command.title} {command.agent.permissions()}."
