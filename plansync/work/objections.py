"""Holding a claimed success against what really changed."""

import os
import posixpath
from collections.abc import Iterator

from msgspec.structs import replace

from plansync.results.model import Result
from plansync.work.change import CodeChange
from plansync.work.job import Job
from plansync.work.run import Run, some_of
from plansync.work.store import Attempt
from plansync.work.worktrees import Worktree


class Claim:
    def __init__(
        self, run: Run, tree: Worktree, result: Result, change: CodeChange, started: float
    ) -> None:
        self._run = run
        self._tree = tree
        self._result = result
        self._change = change
        self._started = started
        self._git = run.git_in(tree.top, tree.top)
        self._plans_added_to = [run.git.prefix + task.plan for task in change.added_tasks]
        changed = [*change.entries, *self._plans_added_to]
        self._unchanged = [
            name for name in result.files_modified if not self._files_under(name, changed)
        ]

    def objections(self, job: Job) -> Iterator[str]:
        """Each follows "Success was claimed, but"."""
        change = self._change
        if change.outside_git:
            yield (
                f"git cannot take in {some_of(change.outside_git)}. Nothing lands from a "
                "submodule, from a folder with a .git of its own, or from outside a sparse checkout"
            )
        if change.with_secrets:
            yield (
                f"there is a secret in {some_of(change.with_secrets)}. "
                "Read it from the environment, or have git ignore the file"
            )
        if change.settings:
            yield f"it edited {some_of(change.settings)}, which only a person may change"
        if lost := self._declared_among([*change.from_setup]):
            yield f"its edit to {some_of(lost)} cannot land, because git does not track that"
        if change.with_ticks:
            yield f"it made {some_of(change.with_ticks)}, a plan with ticks. Only plansync ticks"
        if links := [path for path in change.entries if self._leads_to_this_machine(path)]:
            yield f"{some_of(links)} links into the checkout or a worktree"
        if ignored := self._listed_and_ignored():
            yield f"git ignores {some_of(ignored)}, which it lists. Add it with `git add -f`"
        if strayed := [name for name in self._unchanged if self._was_edited_in_the_checkout(name)]:
            yield f"it edited {some_of(strayed)} in the user's checkout, and not in its worktree"
        if self._result.files_modified and self._unchanged == self._result.files_modified:
            yield f"none of the files it lists has changed: {some_of(self._unchanged)}"
        if not (change.entries or change.added_tasks):
            if named := [path for path in change.bookkeeping if _is_named(path, job)]:
                yield f"its only edit was to {some_of(named)}, which is not an agent's to change"
            if not self._result.evidence.strip():
                yield "it changed no file, and gave no evidence"

    def with_remarks(self, attempt: Attempt, about_denials: str) -> Attempt:
        change = self._change
        if not self._unchanged:
            kept = [note for note in attempt.warnings if note.code != "missing-file"]
            attempt = replace(attempt, warnings=kept)
        if not (change.entries or change.added_tasks):
            message = f"The success changed no file. {about_denials}"
            attempt = attempt.warning("no-change", message.strip())
        # `plansync add` leaves its traces in the plan and the logs.
        if dropped := [*change.from_setup, *(() if change.added_tasks else change.bookkeeping)]:
            message = f"The agent's edits to these were dropped: {some_of(dropped)}."
            attempt = attempt.warning("edits-dropped", message)

        declared = set(self._declared_among([*change.entries]))
        undeclared = [path for path in change.entries if path not in declared]
        if self._result.files_modified and undeclared:
            message = f"It also changed files that it did not list: {some_of(undeclared)}."
            attempt = attempt.warning("undeclared-files", message)
        return replace(attempt, undeclared=undeclared)

    def _declared_among(self, paths: list[str]) -> list[str]:
        listed = self._result.files_modified
        return [path for name in listed for path in self._files_under(name, paths)]

    def _paths_for(self, name: str) -> list[str]:
        """A name may start at the project, at the repository or at `/`."""
        name = name.replace("\\", "/")
        for top in (self._tree.top, self._run.checkout.top):
            name = name.removeprefix(top.replace(os.sep, "/") + "/")
        return [posixpath.normpath(prefix + name) for prefix in (self._run.git.prefix, "")]

    def _files_under(self, name: str, paths: list[str]) -> list[str]:
        places = self._paths_for(name)
        folders = tuple(f"{place}/" for place in places)
        return [
            path for path in paths if "." in places or path in places or path.startswith(folders)
        ]

    def _listed_and_ignored(self) -> list[str]:
        paths = {path for name in self._unchanged for path in self._paths_for(name)}
        written = [path for path in paths if self._was_written(self._tree.top, path)]
        return sorted(self._git.ignored(written)) if written else []

    def _was_edited_in_the_checkout(self, name: str) -> bool:
        path = self._paths_for(name)[0]
        in_project = path.removeprefix(self._run.git.prefix)
        layout = self._run.layout
        if (
            in_project == layout.state_file
            or layout.is_a_log(in_project)
            or self._run.is_a_plan(in_project)
        ):
            return False
        top = self._run.checkout.top
        if not self._was_written(top, path):
            return False
        # Another worker's landing writes to the checkout too, but leaves it clean.
        status = ("status", "--porcelain", "--", f":(literal){path}")
        return bool(self._run.git_in(top, top).text(*status))

    def _was_written(self, top: str, path: str) -> bool:
        file = os.path.join(top, path)
        is_inside = not (os.path.isabs(path) or path.startswith(".."))
        return is_inside and os.path.lexists(file) and os.lstat(file).st_ctime >= self._started

    def _leads_to_this_machine(self, path: str) -> bool:
        if not self._change.entries[path].is_a_link:
            return False
        link = os.path.join(self._tree.top, path)
        destination = os.path.join(os.path.realpath(link), "")
        is_relative = not (os.path.islink(link) and os.path.isabs(os.readlink(link)))
        if is_relative and destination.startswith(os.path.join(self._tree.top, "")):
            return False
        places = (self._run.checkout.top, os.path.dirname(self._tree.top))
        return destination.startswith(tuple(os.path.join(place, "") for place in places))


def _is_named(path: str, job: Job) -> bool:
    return posixpath.basename(path) in job.task.text
