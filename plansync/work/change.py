"""What an agent has changed in its worktree, less what is not an agent's to change."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from plansync import frameworks
from plansync.core import files
from plansync.core.data import read_json, write_json
from plansync.core.errors import InvalidInput
from plansync.core.git import NOTHING_FOUND
from plansync.core.secrets import Scrubber
from plansync.core.secrets.known import is_an_env_file
from plansync.core.secrets.shapes import REDACTED
from plansync.core.settings import SETTINGS_FILE
from plansync.plans import discover
from plansync.plans.model import Plan, Task
from plansync.plans.parse import parse
from plansync.records.state_block import without_block
from plansync.storage.layout import PRIVATE
from plansync.work.capture import Capture
from plansync.work.entries import Difference, Entry, commit_on, differences
from plansync.work.job import Job
from plansync.work.run import Run
from plansync.work.store import AddedTask
from plansync.work.worktrees import Worktree

_MAX_ADDED_TASKS = 100
_LFS_POINTER = b"version https://git-lfs."
_MOST_READ_FROM_LFS = 10_000_000
# What running the tests leaves behind, in a project whose `.gitignore` lacks it.
_LITTER = re.compile(r"(?:^|/)(?:__pycache__/|node_modules/|\.DS_Store$)")
_START_FILE = "plansync-start"


class _Start(Struct, frozen=True):
    """A worktree as its agent found it."""

    base: str
    tree: str
    untracked: frozenset[str]
    left_behind: frozenset[str]


class CodeChange(Struct, frozen=True):
    """Paths are from the top of the repository."""

    commit: str | None = None  # Its difference from its parent is the change.
    entries: dict[str, Entry] = {}
    added_tasks: Sequence[AddedTask] = ()
    messages: Sequence[str] = ()

    # What is left out of it.
    bookkeeping: Sequence[str] = ()  # Such as ticks, which plansync makes itself.
    settings: Sequence[str] = ()  # plansync's own.
    from_setup: Sequence[str] = ()
    outside_git: Sequence[str] = ()  # No commit of this repository can hold these.
    with_secrets: Sequence[str] = ()
    with_ticks: Sequence[str] = ()  # New plans.


def note_the_start(run: Run, tree: Worktree, base: str) -> None:
    """Call this once the worktree is set up. What is there then is no part of the change."""
    capture = Capture(run, tree)
    untracked = frozenset(capture.untracked())
    taken_in = capture.take_in_all()
    left_behind = capture.left_behind() if untracked or run.settings.setup else ()
    start = _Start(base, taken_in, untracked, frozenset(left_behind))
    files.write(os.path.join(tree.git_dir, _START_FILE), write_json(start), tree.git_dir)


class ChangeReader:
    def __init__(self, run: Run, tree: Worktree, job: Job | None) -> None:
        self._run = run
        self._tree = tree
        self._plans = job.plans if job else {}
        self._verdicts = job.verdicts if job else {}
        self._start = read_json(files.read(os.path.join(tree.git_dir, _START_FILE)), _Start)
        self._capture = Capture(run, tree)
        self._git = self._capture.git
        self._prefix = run.git.prefix
        self._end = ""

    def change(self) -> CodeChange:
        start = self._start
        changed, outside_git = self._read()
        in_project = [path for path in changed if path.startswith(self._prefix)]
        bookkeeping, settings = self._forbidden_among(in_project)
        from_setup = sorted(changed.keys() & start.untracked)
        litter = [path for path in changed if _LITTER.search(path) and not changed[path].old.exists]
        for path in bookkeeping + settings + from_setup + litter:
            changed.pop(path, None)

        redacted = self._without_secrets(changed)
        entries = {path: difference.new for path, difference in changed.items()} | redacted
        folder = self._tree.git_dir
        messages = self._capture.messages_since(start.base)
        return CodeChange(
            commit=commit_on(self._git, folder, start.base, entries) if entries else None,
            entries=entries,
            added_tasks=[task for path in bookkeeping for task in self._added_to(path)][
                :_MAX_ADDED_TASKS
            ],
            messages=[self._run.scrubber.text(message) for message in messages],
            bookkeeping=bookkeeping,
            settings=settings,
            from_setup=from_setup,
            outside_git=outside_git,
            with_secrets=list(redacted),
            with_ticks=[path for path in in_project if path in entries and self._has_ticks(path)],
        )

    def _read(self) -> tuple[dict[str, Difference], list[str]]:
        capture = self._capture
        capture.take_in_forced_files(self._start.base)
        self._end = capture.take_in_all()
        changed = differences(self._git, self._start.tree, self._end)
        nested = {path for path in changed if capture.is_only_here(path, changed[path].new)}
        outside_git = sorted((capture.left_behind() - self._start.left_behind) | nested)
        if outside_git:
            self._end = capture.take_in_as_plain_folders(outside_git)
            changed = differences(self._git, self._start.tree, self._end)
        return changed, outside_git

    def _forbidden_among(self, paths: list[str]) -> tuple[list[str], list[str]]:
        """What plansync keeps itself, and its settings."""
        layout = self._run.layout
        names = {path.removeprefix(self._prefix) for path in paths}
        own = {name for name in names if layout.is_a_log(name) or name.startswith(f"{PRIVATE}/")}
        own |= names & self._plans.keys()
        if layout.state_file in names and self._is_only_in_the_block(layout.state_file):
            own.add(layout.state_file)
        if any(name.endswith((".md", ".yaml")) for name in names - own):
            own |= names & set(self._files_with_a_new_verdict())
        settings = [self._prefix + SETTINGS_FILE] if SETTINGS_FILE in names else []
        return sorted(self._prefix + name for name in own), settings

    def _is_only_in_the_block(self, name: str) -> bool:
        before = self._content(self._prefix + name, self._start.tree).decode("utf-8", "replace")
        after = self._content(self._prefix + name, self._end).decode("utf-8", "replace")
        return without_block(before).strip() == without_block(after).strip()

    def _files_with_a_new_verdict(self) -> Iterator[str]:
        """A summary of its own would mark all of a plan's tasks done, with no check."""
        if not any(frameworks.owner_of(path).companions for path in self._verdicts):
            return
        with self._run.workspace(self._tree.root) as workspace:
            snapshot = workspace.snapshot()
            for path, before in self._verdicts.items():
                plan = snapshot.plans.get(path)
                after = snapshot.verdicts.of(plan) if plan else None
                if (before and before.ruling) != (after and after.ruling):
                    yield from (verdict.file for verdict in (before, after) if verdict)

    def _has_ticks(self, path: str) -> bool:
        """Whether it has become a plan with ticks that no check has earned."""
        name = path.removeprefix(self._prefix)
        plan = self._plan_at(path) if discover.is_plan(name, self._run.config) else None
        before = self._plan_at(path, self._start.tree) if plan else None
        ticked = {task.identity for task in before.tasks if task.is_done} if before else set()
        return bool(plan and any(t.is_done and t.identity not in ticked for t in plan.tasks))

    def _added_to(self, path: str) -> list[AddedTask]:
        before = self._plans.get(path.removeprefix(self._prefix))
        after = self._plan_at(path) if before else None
        return (
            [_as_added(task, self._run.scrubber) for task in _new_tasks(before, after)]
            if before and after
            else []
        )

    def _plan_at(self, path: str, version: str | None = None) -> Plan | None:
        content = self._content(path, version or self._end)
        with suppress(InvalidInput):
            return parse(path.removeprefix(self._prefix), content, self._run.config.words)
        return None

    def _content(self, path: str, version: str) -> bytes:
        (data,) = self._git.blobs([f"{version}:{path}"])
        return data or b""

    def _without_secrets(self, changed: dict[str, Difference]) -> dict[str, Entry]:
        """For each file that brings a new secret, the same file without it."""
        entries = {path: change.new for path, change in changed.items() if change.new.is_a_file}
        contents = self._git.blobs([entry.object_id for entry in entries.values()])
        redacted = {}
        for (path, entry), content in zip(entries.items(), contents, strict=True):
            if content and content.startswith(_LFS_POINTER):
                content = files.read(os.path.join(self._tree.top, path), limit=_MOST_READ_FROM_LFS)
            text = (content or b"").decode("utf-8", "surrogateescape")
            found = self._run.scrubber.found_in(text, is_an_env_file=is_an_env_file(path))
            if secrets := [secret for secret in found if not self._is_committed(secret)]:
                for secret in secrets:
                    text = text.replace(secret, REDACTED)
                stored = self._git.run(
                    "hash-object", "-w", "--stdin", feed=text.encode("utf-8", "surrogateescape")
                )
                redacted[path] = replace(entry, object_id=stored.decode().strip())
        return redacted

    def _is_committed(self, secret: str) -> bool:
        """Then it is a test's fake, or has leaked already. Of a long key, one line is enough."""
        line = max(secret.splitlines(), key=len).encode("utf-8", "surrogateescape")
        grep = ("grep", "-l", "-F", "-f", "-", self._start.base)
        return bool(self._git.run(*grep, feed=line, allow=[NOTHING_FOUND]))


def _new_tasks(before: Plan, after: Plan) -> list[Task]:
    """One that stands in the place of a task that has gone is only that task in other words."""
    gone = before.tasks_missing_from(after)
    places = {_place_of(task, after) for task in gone}
    new = [task for task in after.tasks_missing_from(before) if not task.not_work]
    return [task for task in new if _place_of(task, before) not in places]


def _place_of(task: Task, other_version: Plan) -> str:
    """Its id, or else the title of the nearest task above it that both versions have."""
    above = reversed(task.plan.tasks[: task.index])
    return task.id or next((kept.key for kept in above if other_version.find(kept.identity)), "")


def _as_added(task: Task, scrubber: Scrubber) -> AddedTask:
    earlier = [other for other in task.plan.tasks[: task.index] if other.parent is task.parent]
    after = earlier[-1].identity if earlier else None
    under = task.parent.identity if task.parent and not earlier else None
    return AddedTask(
        task.plan.path, scrubber.text(task.name), scrubber.text(task.title), after, under
    )
