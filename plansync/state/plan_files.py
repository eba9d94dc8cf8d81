"""Parsing each version of a plan only once."""

import copy
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from plansync import frameworks
from plansync.core import files
from plansync.core.checkout import branch_of
from plansync.core.errors import (
    InvalidInput,
    Note,
    PlansyncError,
    StorageError,
    UsageError,
    explain,
)
from plansync.core.settings import Settings, Words
from plansync.core.text import decode, digest, nearest, one_line
from plansync.frameworks.files import Files, Value, file_name_of, folder_of
from plansync.plans import discover
from plansync.plans.discover import FolderEntry, plan_ids, with_number
from plansync.plans.model import Plan, Task
from plansync.plans.task_list import MAX_PLAN_WITH_TICKS
from plansync.storage.cache import Cache
from plansync.storage.layout import PRIVATE, Layout

BASE_VERSION = "-base"  # What a commit is compared with.


class PlanCache:
    """Entries are checked against the plan's content and the words, so no edit can go unnoticed."""

    def __init__(self, cache: Cache, words: Words) -> None:
        self._words = words
        self._words_hash = digest(repr(words))
        self._cache = cache
        self._in_memory: dict[str, Plan] = {}
        self._unsaved: dict[str, Plan] = {}

    def parse(self, path: str, data: bytes, version: str = "") -> Plan:
        """`version` names a copy other than the one on disk, which gets an entry of its own."""
        plan = self._look_up(path, data, version="")
        if plan is None and version:
            plan = self._look_up(path, data, version)
        if plan is None:
            from plansync.plans.parse import parse

            plan = parse(path, data, self._words)
            self.remember(plan, version)
        return plan

    def remember(self, plan: Plan, version: str = "") -> None:
        name = _entry_name(plan.path, version)
        self._in_memory[name] = plan
        self._unsaved[name] = plan

    def save(self) -> None:
        for name, plan in self._unsaved.items():
            if name == _entry_name(plan.path, ""):
                # The version that this replaces is often the committed one, which the hook needs.
                self._cache.rename(name, _entry_name(plan.path, BASE_VERSION))
            self._cache.put(name, self._content_hash(plan.data) + plan.pack())
        self._unsaved.clear()

    def _look_up(self, path: str, data: bytes, version: str) -> Plan | None:
        name = _entry_name(path, version)
        plan = self._in_memory.get(name)
        if plan and plan.data == data:
            return plan
        stored = self._cache.get(name)
        content_hash = self._content_hash(data)
        if stored is None or not stored.startswith(content_hash):
            return None
        packed = stored.removeprefix(content_hash)
        self._in_memory[name] = Plan.unpack(path, data, packed, self._words)
        return self._in_memory[name]

    def _content_hash(self, data: bytes) -> bytes:
        return (digest(data, 32) + self._words_hash).encode()


def _entry_name(path: str, version: str) -> str:
    return f"plans/{digest(path)}{version}"


# Listing a project's folders, each only once.


class Folders:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._entries: dict[str, list[FolderEntry]] = {}
        self._links: set[str] = set()

    def entries(self, folder: str) -> list[FolderEntry]:
        if folder not in self._entries:
            self._entries[folder] = self._scan(folder)
        return self._entries[folder]

    def forget(self, folder: str) -> None:
        self._entries.pop(folder, None)

    def passes_a_link(self, path: str) -> bool:
        """Whether a path that was found in these listings is a link, or leads through one."""
        return any(f"{path}/".startswith(f"{link}/") for link in self._links)

    def _scan(self, folder: str) -> list[FolderEntry]:
        try:
            with os.scandir(self._layout.absolute(folder)) as scanning:
                listing = list(scanning)
        except OSError:
            return []
        self._links.update(folder + entry.name for entry in listing if entry.is_symlink())
        usual = [entry for entry in listing if not _is_special(entry)]
        return [FolderEntry(entry.name, entry.is_dir(follow_symlinks=False)) for entry in usual]


def _is_special(entry: os.DirEntry[str]) -> bool:
    """A named pipe or a device, which is no plan whatever its name."""
    is_usual = entry.is_symlink() or entry.is_dir() or entry.is_file()
    return not is_usual


# The files that frameworks keep beside their plans, as the frameworks' modules see them.

T = TypeVar("T")

UNREADABLE_COMPANION = "unreadable-companion"
_MAX_BYTES = 10 * 1024 * 1024


class ProjectFiles:
    """See `frameworks.framework.Files`. A plan is read from `plans`, and not from the disk."""

    def __init__(self, layout: Layout, folders: Folders, plans: Mapping[str, Plan]) -> None:
        self._layout = layout
        self._folders = folders
        self._plans = plans
        self._made: dict[tuple[object, str], Any] = {}
        self.data: dict[str, bytes] = {}  # Of the files that were read, by path.
        self.problems: dict[str, str] = {}  # By path.

    @cached_property
    def branch(self) -> str | None:
        return branch_of(self._layout.root)

    def names(self, folder: str) -> list[str]:
        return [entry.name for entry in self._folders.entries(folder)]

    def text(self, path: str) -> str | None:
        return self.once(self._read, path)

    def fields(self, path: str) -> dict[str, list[Value]]:
        return self.once(_fields_in, path)

    def once(self, read: Callable[[str, Files], T], path: str) -> T:
        if (read, path) not in self._made:
            self._made[read, path] = read(path, self)
        made: T = self._made[read, path]
        return made

    def warn(self, path: str, problem: str) -> None:
        self.problems.setdefault(path, problem)

    @property
    def warnings(self) -> list[Note]:
        return [
            Note(UNREADABLE_COMPANION, f"{path} was not understood: {problem}.", fix="Mend it.")
            for path, problem in self.problems.items()
        ]

    def forget(self, path: str) -> None:
        """Take in a change to a file."""
        self._made = {key: made for key, made in self._made.items() if key[1] != path}
        self._folders.forget(folder_of(path))

    def _read(self, path: str, _: Files) -> str | None:
        if file_name_of(path) not in self.names(folder_of(path)):
            return None
        try:
            self.data[path] = self._data_of(path)
            return decode(self.data[path], "it")
        except InvalidInput as error:
            self.warn(path, str(error).rstrip("."))
        except OSError as error:
            self.warn(path, f"it cannot be read ({error.strerror})")
        return None

    def _data_of(self, path: str) -> bytes:
        if path in self._plans:
            return self._plans[path].data
        if self._folders.passes_a_link(path) and not self._layout.is_inside(path):
            raise InvalidInput("it links outside the project")
        data = files.read(self._layout.absolute(path), _MAX_BYTES)
        if data is None:
            raise InvalidInput("it is no file")
        if len(data) > _MAX_BYTES:
            raise InvalidInput("it is larger than 10 MiB")
        return data


def _fields_in(path: str, project_files: Files) -> dict[str, list[Value]]:
    return frameworks.fields_in(path, project_files.text(path) or "")


# The project's plans as they are on disk now. Every file is read; only its parse is cached.

_MAX_IDS_IN_A_HINT = 10


class Plans:
    """Iterates in plan order, retired plans included."""

    def __init__(
        self,
        layout: Layout,
        config: Settings,
        cache: PlanCache,
        *,
        adopted: Iterable[str],
        start: str,
    ) -> None:
        """`adopted` are plans that no pattern finds. A user's paths may be relative to `start`."""
        self._layout = layout
        self._cache = cache
        self._start = start
        self._folders = Folders(layout)
        self._by_path: dict[str, Plan] = {}
        self._as_written: dict[str, Plan] = {}  # Where `_by_path` has another version.
        self.files = ProjectFiles(layout, self._folders, self._by_path)
        self.unreadable: dict[str, PlansyncError] = {}

        paths = discover.find(self._folders.entries, config)
        self._discovered = set(paths)
        adopted = [path for path in adopted if self.is_adopted(path) and self._is_own_file(path)]
        self._nearby = set(discover.find_nearby(self._folders.entries, config, self._subfolder))
        self._config = config
        if not (paths or self._nearby):
            common = discover.find_by_common_names(self._folders.entries, config)
            if set(adopted) <= set(common):
                adopted = common
        if others := {*adopted, *self._nearby} - self._discovered:
            paths = discover.find(self._folders.entries, config, also=others)

        # Where a link and its target are both plans, the target stands for both.
        self._by_real_path: dict[str, str] = {}
        self._by_folded_path: dict[str, str] = {}
        for path in sorted(paths, key=self._may_be_a_link):
            if not self._in_another_case(path):
                self._by_folded_path[path.casefold()] = path
                self._by_real_path.setdefault(self._real_path(path), path)
        distinct = set(self._by_real_path.values()) - {layout.state_file}
        for path in paths:
            if path in distinct:
                self._load(path)
        self._ids = plan_ids(self._by_path)

    def __iter__(self) -> Iterator[Plan]:
        return iter(list(self._by_path.values()))

    def __len__(self) -> int:
        return len(self._by_path)

    def get(self, path: str) -> Plan | None:
        return self._by_path.get(path) or self._by_path.get(self._in_another_case(path) or "")

    @property
    def ids(self) -> dict[str, str]:
        """By path."""
        return self._ids

    def id_of(self, plan: Plan) -> str:
        return self._ids[plan.path]

    def ref(self, task: Task) -> str:
        return f"{self.id_of(task.plan)}#{task.ref_tail}"

    def is_adopted(self, path: str) -> bool:
        return path not in self._discovered

    def is_nearby(self, plan: Plan) -> bool:
        """Whether a plan belongs to the subfolder that the command was run in."""
        return plan.path in self._nearby

    def seen_from_the_root(self, adopted: Iterable[str]) -> "Plans":
        """Without those of the subfolder's plans that have no record yet."""
        only_nearby = self._nearby - self._discovered - set(adopted)
        if not only_nearby:
            return self
        return self.replaced_by(plan for plan in self if plan.path not in only_nearby)

    def only(self, plan: Plan) -> "Plans":
        """It keeps its id."""
        one = self.replaced_by([plan])
        one._ids = {plan.path: self.id_of(plan)}
        return one

    def overlooked(self) -> list[str]:
        """The files that are named like plans, and are not read."""
        common = discover.find_by_common_names(self._folders.entries, self._config)
        read = {*self._by_path, *self.unreadable, self._layout.state_file}
        return [
            path
            for path in common
            if path not in read and self._real_path(path) not in self._by_real_path
        ]

    def line_that_adds(self, paths: list[str]) -> str:
        return (
            f"extra_plans = {json.dumps([*self._config.extra_plans, *paths], ensure_ascii=False)}"
        )

    def patterns_that_find_nothing(self) -> list[str]:
        return discover.patterns_that_find_nothing(self._folders.entries, self._config)

    def require_any(self) -> None:
        if self._by_path:
            return
        self.require_all_readable()
        unused = [
            f"{json.dumps(each)} finds no markdown file. "
            for each in self.patterns_that_find_nothing()
        ]
        raise UsageError(
            f"No plan found in {self._layout.root}. {''.join(unused)}"
            "Create PLAN.md with lines like `- [ ] Task 1: …`, "
            "or name one that you have: `plansync adopt FILE`.",
            code="no-plan",
        )

    def require_all_readable(self) -> None:
        for error in self.unreadable.values():
            raise error

    def chosen_by(self, plan_flag: str | None) -> Plan | None:
        """The plan that `--plan` names. Without the flag any will do, but there must be one."""
        if plan_flag:
            return self.named(plan_flag)
        self.require_any()
        return None

    def named(self, name: str) -> Plan:
        """The plan with this id or path. A path need not be one that the patterns find."""
        wanted = name.strip().replace("\\", "/")
        plan = (
            self._nearby_file(wanted)
            or self._with_id_or_path(wanted)
            or self._in_file(wanted)
            or self._ending_in(wanted)
            or self._with_number(wanted)
        )
        if plan is None:
            message = f'No plan is called "{one_line(name, 80)}". {self._hint(wanted)}'
            raise UsageError(message, code="no-plan", field="plan")
        return plan

    def load(self, path: str) -> None:
        """Add the plan at a path that was stored earlier, if that file is still there."""
        if not self.get(path) and self._is_own_file(path):
            self.named(path)

    def reload(self, path: str) -> None:
        """Take in a change to a file."""
        self.files.forget(path)
        if path in self._by_path and not self._load(path):
            del self._by_path[path]

    def replaced_by(self, plans: Iterable[Plan]) -> "Plans":
        """A copy that holds other versions of the plans, such as those that are staged."""
        other = copy.copy(self)
        other._by_path = {plan.path: plan for plan in plans}
        other._ids = plan_ids(other._by_path)
        other.files = ProjectFiles(self._layout, self._folders, other._by_path)
        other.unreadable = {}
        other._as_written = {}
        return other

    def with_versions(self, edited: dict[str, Plan]) -> "Plans":
        """A copy that holds these plans as their records have them, and remembers the files."""
        other = self._replacing(edited)
        other._as_written = {path: self._by_path[path] for path in edited} | self._as_written
        return other

    def as_written(self) -> "Plans":
        if not self._as_written:
            return self
        return self._replacing(self._as_written)

    def _replacing(self, by_path: dict[str, Plan]) -> "Plans":
        other = self.replaced_by(by_path.get(plan.path, plan) for plan in self)
        other.unreadable = self.unreadable
        return other

    def _nearby_file(self, wanted: str) -> Plan | None:
        """In a subfolder with its own PLAN.md, that name means the subfolder's."""
        path = f"{self._subfolder}/{wanted.removeprefix('./')}"
        if path not in self._nearby:
            return None
        return self.get(path)

    def _with_id_or_path(self, wanted: str) -> Plan | None:
        may_be_an_id = not discover.is_markdown(wanted)
        for plan in self:
            if wanted == plan.path or (may_be_an_id and wanted.lower() == self.id_of(plan)):
                return plan
        return None

    def _in_file(self, wanted: str) -> Plan | None:
        if not wanted.isprintable():
            return None
        for folder in (self._layout.root, self._start):
            file = os.path.join(folder, wanted)
            if os.path.isfile(file):
                return self._adopt(os.path.realpath(file), wanted)
        return None

    def _ending_in(self, wanted: str) -> Plan | None:
        """The one plan whose path, or whose folder's path, ends in `wanted`."""
        ending = "/" + wanted.lower().removeprefix("./").rstrip("/")
        fitting = []
        for plan in self:
            path = f"/{plan.path.lower()}"
            folder, _, _ = path.rpartition("/")
            if path.endswith(ending) or folder.endswith(ending):
                fitting.append(plan)
        if len(fitting) != 1:
            return None
        return fitting[0]

    def _with_number(self, wanted: str) -> Plan | None:
        """Numbers start afresh after plans are archived, so a plan that is not comes first."""
        numbered = with_number(wanted, self)
        current = [plan for plan in numbered if not discover.path_before_archiving(plan.path)]
        fitting = current or numbered
        if len(fitting) != 1:
            return None
        return fitting[0]

    def _hint(self, wanted: str) -> str:
        ids = [self.id_of(plan) for plan in self]
        if guess := nearest(wanted, ids):
            return f'Did you mean "{guess}"?'
        return f"The plans are: {', '.join(ids[:_MAX_IDS_IN_A_HINT]) or 'none'}."

    def _adopt(self, real_path: str, name: str) -> Plan:
        path = self._by_real_path.get(real_path) or self._layout.relative(real_path)
        path = self._in_another_case(path) or path
        self.require_may_be_a_plan(path, name)
        if path not in self._by_path:
            if not self._load(path):
                raise self.unreadable.get(path) or UsageError(f"{path} has gone.", code="no-plan")
            self._ids = plan_ids(self._by_path)
        return self._by_path[path]

    def require_may_be_a_plan(self, path: str, name: str) -> None:
        """`name` is the path as the user gave it."""
        real_path = os.path.realpath(self._layout.absolute(path))
        reserved_folders = (".git/", f"{PRIVATE}/", f"{self._layout.logs.lower()}/")
        is_allowed = (
            files.is_inside(self._layout.root, real_path)
            and discover.is_markdown(real_path)
            and not path.lower().startswith(reserved_folders)
            and path != self._layout.state_file
        )
        if not is_allowed:
            rule = "it must be a markdown file of your own inside the project"
            message = f"{one_line(name, 80)} cannot be a plan: {rule}."
            raise UsageError(message, code="no-plan", field="plan")

    def _in_another_case(self, path: str) -> str | None:
        """A known plan that is the same file, as `PLAN.md` and `plan.md` are on macOS."""
        known = self._by_folded_path.get(path.casefold())
        if known is None or known == path:
            return None
        with suppress(OSError):
            if os.path.samefile(self._layout.absolute(known), self._layout.absolute(path)):
                return known
        return None

    @property
    def _subfolder(self) -> str:
        """Where the command was run, relative to the root. Empty at the root itself."""
        if not files.is_inside(self._layout.root, self._start):
            return ""
        return self._layout.relative(self._start)

    def _load(self, path: str) -> bool:
        """Returns whether the file is there and could be read."""
        try:
            data = self._read(path)
            if data is not None:
                self._by_path[path] = self._cache.parse(path, data)
                return True
        except (InvalidInput, UsageError) as error:
            self.unreadable[path] = error
        except OSError as error:
            self.unreadable[path] = StorageError(explain(error))
        return False

    def _read(self, path: str) -> bytes | None:
        file = self._layout.absolute(path)
        if not self._may_be_a_link(path) or self._is_own_file(path):
            return files.read(file, MAX_PLAN_WITH_TICKS)
        if os.path.isfile(file):
            raise UsageError(f"{path} links outside the project, where plansync does not write.")
        return None

    def _may_be_a_link(self, path: str) -> bool:
        """Resolving every path would be slow, and the listings have shown most links already."""
        return self.is_adopted(path) or self._folders.passes_a_link(path)

    def _real_path(self, path: str) -> str:
        if self._may_be_a_link(path):
            return os.path.realpath(self._layout.absolute(path))
        return os.path.normpath(self._layout.absolute(path))

    def _is_own_file(self, path: str) -> bool:
        if "\0" in path:
            return False
        return os.path.isfile(self._layout.absolute(path)) and self._layout.is_inside(path)
