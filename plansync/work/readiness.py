"""What must be so before a run starts. Each of these raises `UsageError`."""

from collections.abc import Iterator

from plansync.errors import StorageError, UsageError
from plansync.git.repository import require_a_recent_git
from plansync.work import own_changes
from plansync.work.desk import Desk
from plansync.work.site import Site

_MAX_NAMED = 5


def require_a_usable_repository(site: Site) -> None:
    git = site.git
    layout = site.layout
    require_a_recent_git()
    if git.commit("HEAD") is None:
        raise UsageError("This repository has no commit yet. Commit the plan first.")
    if git.ignored([f"{layout.day(site.clock.today())}/a.yaml"]):
        message = f"git ignores {layout.logs}/, so no record could land."
        raise UsageError(f"{message} Add the line !/{layout.logs}/ to .gitignore, or set logs_dir.")
    try:
        git.run("var", "GIT_COMMITTER_IDENT")
    except StorageError:
        raise UsageError("git cannot commit here. Set its user.name and user.email.") from None


def check_the_checkout(site: Site) -> Iterator[str]:
    """Gives warnings."""
    if not site.lands_in_the_checkout:
        return
    with site.workspace(site.layout.root) as workspace:
        snapshot = workspace.snapshot()
        only = snapshot.plans.chosen_by(site.settings.plan)
        plans = [only] if only else snapshot.plans
        paths = [plan.path for plan in plans]
    changes = own_changes.uncommitted(site)
    known = {
        *site.git.files(under=paths),
        *(path.removeprefix(site.git.prefix) for path in changes.own),
    }
    uncommitted = [path for path in paths if path not in known]
    if uncommitted == paths:
        raise UsageError(f"{paths[0]} is not committed, so no agent would see it. Commit it first.")
    if changes.others:
        raise UsageError(
            f"These have changes that are not committed: {', '.join(changes.others[:_MAX_NAMED])}. "
            "Commit or stash them, or land elsewhere with --branch NAME.",
            code="uncommitted",
        )
    if uncommitted:
        yield f"These plans are not committed, and are left out: {', '.join(uncommitted)}."


def require_a_committed_plan(desk: Desk, site: Site) -> None:
    try:
        with desk.view() as snapshot:
            snapshot.plans.require_any()
    except UsageError as error:
        message = f"The branch {site.branch} lacks the plan. Commit it there first."
        raise UsageError(message, code="no-plan") from error
