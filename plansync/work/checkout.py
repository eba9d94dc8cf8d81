"""Bringing a person's checkout forward, while they may be working in it.

`git merge` refuses a plan with an uncommitted note in it, and writes in place, so that a full disk
leaves half a file. Here every file is made whole first, and then renamed into place. A move that is
cut short can simply be made again.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from plansync.core import files
from plansync.core.checkout import branch_of, checkout_of
from plansync.core.errors import StorageError
from plansync.merge import driver
from plansync.merge.conflicts import Versions
from plansync.storage.layout import Layout
from plansync.work.entries import Difference, Entry, differences, with_an_index
from plansync.work.run import NO_HOOKS, Run, some_of

_OUR_LOCK = b"plansync work is moving this checkout\n"
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "SQUASH_MSG")
_MARKER_SIZE = 7


class InTheWay(Exception):
    def __init__(self, cause: str, *, is_brief: bool = False) -> None:
        super().__init__(cause)
        self.is_brief = is_brief


class Checkout:
    """The worktree of the user's that has the branch. Paths are from its top."""

    def __init__(self, run: Run, top: str) -> None:
        self._run = run
        self._top = top
        self._git = run.git_in(top, top)
        checkout = checkout_of(top)
        assert checkout
        self._git_dir = checkout.git_dir
        self.layout = Layout(os.path.normpath(os.path.join(top, run.git.prefix)), run.config)
        self._scratch = os.path.join(self.layout.private, "moving")
        self._note = os.path.join(run.folder, "moving")
        self.has_merged = False  # An uncommitted edit to one of plansync's files.

    def move(self, old: str, new: str) -> None:
        """The files, the index and the branch. Raises `InTheWay`."""
        if any(os.path.exists(os.path.join(self._git_dir, mark)) for mark in _UNFINISHED):
            raise InTheWay("a merge is not finished")
        with self._index_locked():
            if branch_of(self._top) != self._run.branch or self._git.commit("HEAD") != old:
                raise InTheWay("it has just changed", is_brief=True)
            start, _, end = (files.read(self._note) or b"").decode().partition(" ")
            if start == old and end != new and self._git.is_ancestor(end, new):
                self._move(old, end)  # Some of its files may have arrived.
                old = end
            self._move(old, new)

    def clear_our_lock(self) -> None:
        """Only one move is made at a time, so such a lock is from one that was killed."""
        lock = os.path.join(self._git_dir, "index.lock")
        if files.read(lock, limit=len(_OUR_LOCK)) == _OUR_LOCK:
            files.discard(lock)

    @contextmanager
    def _index_locked(self) -> Iterator[None]:
        lock = os.path.join(self._git_dir, "index.lock")
        ours = f"{lock}-{self._run.name}"
        self.clear_our_lock()
        files.write(ours, _OUR_LOCK, self._git_dir)
        try:
            _create_as_a_copy(lock, ours)
        except FileExistsError:
            raise InTheWay(f"{lock} exists", is_brief=True) from None
        finally:
            files.discard(ours)
        try:
            yield
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
            files.discard(lock)

    def _move(self, old: str, new: str) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
        self.layout.prepare()
        os.makedirs(self._scratch)
        index = self._index_after(old, new)
        changed = differences(self._git, old, new)
        seen = {path: _signature(self._on_disk(path)) for path in changed}
        changed = self._unpack(changed, seen)

        files.write(self._note, f"{old} {new}".encode(), self._run.folder)
        # What goes makes room for what comes. No tick arrives before its code.
        for path in sorted(changed, key=lambda p: (self._is_own(p), changed[p].new.exists)):
            if _signature(self._on_disk(path)) != seen[path] and os.path.isfile(
                self._on_disk(path)
            ):
                raise InTheWay(f"{path} is being edited", is_brief=True)
            self._put_in_place(path, changed[path].new)
        refresh = ("update-index", "-q", "--unmerged", "--refresh")
        self._git.with_variables(GIT_INDEX_FILE=index).run(*NO_HOOKS, *refresh, allow=[1])
        _flush(index)
        files.rename(index, os.path.join(self._git_dir, "index"))
        branch = f"refs/heads/{self._run.branch}"
        self._git.run(*NO_HOOKS, "update-ref", "-m", "plansync work", branch, new, old)
        files.discard(self._note)

    def _index_after(self, old: str, new: str) -> str:
        """Whatever the person has staged stays so."""
        index = os.path.join(self._git_dir, "index-of-plansync")
        files.discard(f"{index}.lock")
        shutil.copy2(os.path.join(self._git_dir, "index"), index)
        try:
            apart = self._git.with_variables(GIT_INDEX_FILE=index)
            apart.run(*NO_HOOKS, "read-tree", "-m", "-i", old, new)
        except StorageError:
            files.discard(index)
            staged = self._git.changes(old, staged=True).keys()
            if both := sorted(staged & self._git.changes_between(old, new).keys()):
                raise InTheWay(f"{some_of(both)} has staged changes") from None
            raise
        return index

    def _unpack(
        self, changed: dict[str, Difference], seen: Mapping[str, object]
    ) -> dict[str, Difference]:
        """Into the scratch folder. Returns those that have yet to arrive."""
        edited = self._differing({path: changed[path].old for path in changed}, changed)
        still_edited = self._differing({path: changed[path].new for path in edited}, changed)
        absent = [path for path in still_edited if seen[path] is None]
        done = (edited - still_edited) | self._outside_a_sparse_checkout(absent)
        changed = {path: changed[path] for path in changed if path not in done}
        if others := sorted(path for path in still_edited - done if not self._is_own(path)):
            raise InTheWay(f"{some_of(others)} has changes that are not committed")

        arriving = {path: changed[path].new for path in changed if changed[path].new.exists}
        with with_an_index(self._git, self._run.folder, None, arriving) as apart:
            apart.run(*NO_HOOKS, "checkout-index", "-a", f"--prefix={self._scratch}/")
        for path in still_edited - done:
            self._merge_into_the_scratch_folder(path, changed[path])
        for path, entry in arriving.items():
            if entry.is_a_file:
                _flush(os.path.join(self._scratch, path))
        return changed

    def _differing(
        self, entries: Mapping[str, Entry], changed: Mapping[str, Difference]
    ) -> set[str]:
        """Those that are not so on the disk. The real index may have been told to overlook some."""
        known = {path: entry for path, entry in entries.items() if entry.exists}
        differing = {path for path in entries.keys() - known if self._is_taken(path, changed)}
        if known:
            with with_an_index(self._git, self._run.folder, None, known) as apart:
                diff = ("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules")
                differing.update(apart.text(*NO_HOOKS, *diff).split("\0")[:-1])
        return differing

    def _is_taken(self, path: str, changed: Mapping[str, Difference]) -> bool:
        """Whether something of the person's stands where nothing should, or in a folder's place."""
        place = self._on_disk(path)
        if os.path.isdir(place) and not os.path.islink(place):
            if changed[path].old.is_a_repository or not changed[path].new.exists:
                return False
            inside = (os.path.join(top, name) for top, _, names in os.walk(place) for name in names)
            return not set(inside) <= set(map(self._on_disk, changed))
        while path and not os.path.lexists(self._on_disk(path)):
            path = path.rpartition("/")[0]
        found = self._on_disk(path)
        is_a_folder = os.path.isdir(found) and not os.path.islink(found)
        return found == place or not (is_a_folder or not path or path in changed)

    def _outside_a_sparse_checkout(self, paths: list[str]) -> set[str]:
        listed = self._git.files("-t", under=paths)
        return {line[2:] for line in listed if line.startswith("S ")}

    def _is_own(self, path: str) -> bool:
        name = path.removeprefix(self._run.git.prefix)
        layout = self.layout
        is_a_plan = self._run.is_a_plan(name)
        return is_a_plan or name == layout.state_file or layout.is_a_log(name)

    def _merge_into_the_scratch_folder(self, path: str, difference: Difference) -> None:
        unpacked = os.path.join(self._scratch, path)
        ours = files.read(self._on_disk(path))
        theirs = files.read(unpacked)
        if ours is None or theirs is None or not difference.new.is_a_file:
            raise InTheWay(f"{path} has changes that are not committed")
        base = b""
        if difference.old.exists:  # With the line endings that it has on the disk.
            base = self._git.run(
                "cat-file", "--filters", f"--path={path}", difference.old.object_id
            )
        name = path.removeprefix(self._run.git.prefix)
        merged = driver.merge(self.layout, name, Versions(base, ours, theirs), _MARKER_SIZE)
        if not merged.is_clean:
            raise InTheWay(f"{path} has changes that conflict with what has landed")
        files.write(unpacked, merged.content, self._scratch)
        self.has_merged = True

    def _put_in_place(self, path: str, entry: Entry) -> None:
        place = self._on_disk(path)
        is_a_folder = os.path.isdir(place) and not os.path.islink(place)
        if entry.is_a_repository:
            os.makedirs(place, exist_ok=True)
        elif entry.exists:
            files.make_folder(os.path.dirname(place))
            if is_a_folder:
                os.rmdir(place)
            files.rename(os.path.join(self._scratch, path), place)
        else:
            if not is_a_folder:
                files.remove_file(place)
            with suppress(OSError):
                os.removedirs(place if is_a_folder else os.path.dirname(place))

    def _on_disk(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._top, path))


def _create_as_a_copy(path: str, source: str) -> None:
    """A link is there whole or not at all. Some disks have none."""
    try:
        os.link(source, path)
    except (PermissionError, NotImplementedError):
        files.create(path, files.read(source) or b"")


def _signature(path: str) -> tuple[int, ...] | None:
    with suppress(OSError):
        stat = os.lstat(path)
        return stat.st_ino, stat.st_size, stat.st_mtime_ns
    return None


def _flush(path: str) -> None:
    with open(path, "rb+") as file:
        os.fsync(file.fileno())
