"""Whether two branches hold some of the same work, as they do after a squash merge."""

import re

from plansync.errors import PlansyncError
from plansync.git import parents
from plansync.git.repository import Repository
from plansync.history.days import base_name
from plansync.storage.layout import Layout

_SUCCESS = re.compile(r"(?P<task>.*)-(?:success|done)(?:-[0-9a-f]{8})?\.yaml")


def may_overlap(layout: Layout) -> bool:
    """For the merge that git is making now. False where it does not tell which that is."""
    repository = Repository.around(layout.root)
    try:
        merging = repository and parents.while_merging(repository)
        if not (repository and merging):
            return False
        ours = _work_since(merging.base, merging.ours, repository, layout)
        theirs = _work_since(merging.base, merging.theirs, repository, layout)
    except PlansyncError:
        return True
    return not ours.isdisjoint(theirs)


def _work_since(base: str | None, commit: str, repository: Repository, layout: Layout) -> set[str]:
    """Each new record's content, and the name of each task that was finished."""
    work = set()
    for path, change in repository.changes_between(base, commit).items():
        if change.new and path.startswith(f"{layout.executions}/") and path.endswith(".yaml"):
            work.add(change.new)
            if success := _SUCCESS.fullmatch(base_name(path)):
                work.add(success["task"])
    return work
