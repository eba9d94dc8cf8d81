"""What each of the board's screens shows."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby

from plansync.api import Project
from plansync.board.night import night_of
from plansync.commands.workspace import Workspace
from plansync.core import files
from plansync.core.data import JsonObject
from plansync.core.errors import PlansyncError
from plansync.core.text import digest
from plansync.records.state_block import Share
from plansync.reports.last_run import going_runs
from plansync.reports.needs import needs_in
from plansync.reports.page import templates
from plansync.reports.recent import recent
from plansync.reports.story import story_of
from plansync.state.lookup import find_task
from plansync.state.progress import State
from plansync.state.snapshot import Snapshot
from plansync.state.views import TaskView, view_of
from plansync.storage.layout import KEPT_BY_WORK

_KINDS_OF_LINE = {"+": "added", "-": "removed", "@": "hunk"}
_SINCE = "24h"
_MOST_NEEDS_IN_FULL = 30
_LINES_OF_LIVE_OUTPUT = 14
_SECONDS_BETWEEN_FULL_LOOKS = 30  # For what no watched file shows, such as a new plan.


class Screens:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._templates = templates("plansync.board")
        self._templates.globals.update(lines_of_a_diff=_lines_of_a_diff)
        self._watched: list[str] = []

    def version(self) -> str:
        """It changes when a screen may have. Only files' times are read, so asking costs little."""
        times = [int(time.time() / _SECONDS_BETWEEN_FULL_LOOKS)]
        for path in self._watched:
            with suppress(OSError):
                times.append(os.stat(path).st_mtime_ns)
        return digest(repr(times))

    def page(self, query: Mapping[str, str]) -> str:
        screen = "task" if "task" in query else query.get("screen", "")
        fill = {"plan": _plan, "night": _night, "task": _task}.get(screen, _home)
        facts: JsonObject = {"name": os.path.basename(self._project.root), "problem": None}
        facts["version"] = self.version()  # First, so that no change is missed.
        try:
            with self._project.workspace() as workspace:
                snapshot = workspace.snapshot_with_plans()
                self._watched = list(_files_that_tell(workspace, snapshot))
                facts |= {
                    "progress": Share.sum(map(snapshot.progress.of, snapshot.progress.live_plans)),
                    "needs": needs_in(snapshot),
                    "runs": list(going_runs(workspace.layout).values()),
                }
                facts |= fill(workspace, snapshot, facts | {"task": query.get("task")})
        except PlansyncError as error:
            return self._templates.get_template("board.html").render(facts, problem=str(error))
        return self._templates.get_template(f"{fill.__name__.lstrip('_')}.html").render(facts)


def _files_that_tell(workspace: Workspace, snapshot: Snapshot) -> Iterator[str]:
    """A folder's time changes when a file in it is added or replaced."""
    layout = workspace.layout
    paths = [layout.executions, layout.day(workspace.clock.today()), KEPT_BY_WORK]
    yield from map(layout.absolute, [*paths, *(plan.path for plan in snapshot.plans)])
    yield from (workspace.worktrees.folder, workspace.worktrees.from_runs)


def _home(workspace: Workspace, snapshot: Snapshot, facts: JsonObject) -> JsonObject:
    needs = facts["needs"][:_MOST_NEEDS_IN_FULL]
    return {
        "stories": [
            story_of(workspace, snapshot, task, with_diff=need.state == State.REVIEW)
            for need in needs
            for task in [find_task(snapshot, need.task, None)]
        ],
        "outputs": {
            at.output: _end_of(workspace, at.output) for run in facts["runs"] for at in run.workers
        },
        "recent": recent(workspace, snapshot, _SINCE),
    }


def _plan(workspace: Workspace, snapshot: Snapshot, facts: JsonObject) -> JsonObject:
    plans: dict[str, list[tuple[str | None, list[TaskView]]]] = defaultdict(list)
    for plan in snapshot.progress.live_plans:
        tasks = [task for task in plan.tasks if task.is_counted or task.is_skipped]
        views = (view_of(snapshot, task) for task in tasks)
        for phase, of_phase in groupby(views, lambda view: view.phase):
            plans[plan.path].append((phase, list(of_phase)))
    return {"plans": plans}


def _night(workspace: Workspace, snapshot: Snapshot, facts: JsonObject) -> JsonObject:
    return {"night": night_of(workspace, snapshot)}


def _task(workspace: Workspace, snapshot: Snapshot, facts: JsonObject) -> JsonObject:
    story = story_of(workspace, snapshot, find_task(snapshot, facts["task"], None), with_diff=True)
    return {"story": story, "output": story.at_work and _end_of(workspace, story.at_work.output)}


def _end_of(workspace: Workspace, output: str) -> str:
    text = (files.read(workspace.layout.absolute(output)) or b"").decode("utf-8", "replace")
    return "\n".join(text.rstrip().splitlines()[-_LINES_OF_LIVE_OUTPUT:])


def _lines_of_a_diff(diff: str) -> list[tuple[str, str]]:
    """Each with its kind. Of a file's header, only what tells something is kept."""
    lines = []
    is_in_a_header = False
    for line in diff.rstrip("\n").split("\n"):
        if line.startswith("diff --git "):
            is_in_a_header = True
            lines.append(("file", line.rpartition(" b/")[2]))
            continue
        is_in_a_header = is_in_a_header and not line.startswith("@@")
        if not (is_in_a_header and line.startswith(("index ", "--- ", "+++ "))):
            lines.append((_KINDS_OF_LINE.get(line[:1], ""), line))
    return lines
